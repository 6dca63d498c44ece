"""Finding tasks by title and by project, and reaching every one of them."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.store.base import Act, agents
from botboard.store.tasks import details, lifecycle, listing
from tests.api.test_mcp import use
from tests.projects.support import P, create_project
from tests.support.process import BOTBOARD, run


async def found(caller, **filters):
    return {task["id"] for task in (await caller.get("/api/tasks", **filters))["tasks"]}


async def test_by_title_and_by_project(pat, game):
    await pat.call("PATCH", P, {"repositories": [{"url": "https://github.com/o/ship"}]})
    await create_project(pat, "other")
    for task_id, title, fields in (
        ("own", "Paint the HULL", {"channel": "game", "labels": ["bug"]}),
        ("grouped", "Überholung of the hull", {"channel": "game.art"}),
        ("tied", "100% of a_b", {"repo": "O/Ship"}),
        ("theirs", "Hull", {"channel": "other", "repo": "o/ship"}),
        ("plain", "Chat", {"channel": "plain"}),
    ):
        await pat.post("/api/tasks", 201, id=task_id, title=title, **fields)
    assert await found(pat, channel="#Game") == {"own", "grouped", "tied"}
    assert [await found(pat, channel=slug) for slug in ("game.art", "plain", "typo")] == [{"grouped"}, {"plain"}, set()]
    assert await found(pat, channel="game", q="hull", label="bug", status="open") == {"own"}
    queries = ("hull  paint", "überHOL", "%", "a_b", "a?b", "plain")
    assert [await found(pat, q=q) for q in queries] == [{"own"}, {"grouped"}, {"tied"}, {"tied"}, set(), {"plain"}]
    await pat.get("/api/tasks", 422, q="x" * 201)
    first = await pat.get("/api/tasks", q="hull", limit=2)
    assert len(await found(pat, q="hull", cursor=first["next_cursor"])) == 1
    await pat.get("/api/tasks", 422, q="paint", cursor=first["next_cursor"])
    listed = await use(pat, "tasks", q="hull", channel="game.art")
    assert ("grouped" in listed, "Paint" in listed) == (True, False)


def test_a_word_matches_as_text_whatever_it_holds(db):
    act = Act(db, agents.the_board(db, 0), 0)
    titles = ["a*b", "[x]", "^a-z", "Äß]", "?\\", "ab", "a%_!"]
    for title in titles:
        details.create(act, None, "", {"title": title})

    @settings(max_examples=150)
    @given(st.text("aAb*[]x^-zäÄß?\\%_!", min_size=1, max_size=2))
    def check(word):
        assert {task.title for task in listing.matching(db, word, 9)} == {
            t for t in titles if word.lower() in t.lower()
        }

    check()


def test_a_cursor_of_the_release_is_for_the_same_filters():
    assert repr(listing.Filters("open").tidy()) == "Filters(status='open', owner='', repo='', label='', run='')"


async def walk(caller, path):
    """The ids on a page, and on each that follows it."""
    ids = []
    while path:
        page = await caller.text(path.partition("#")[0])
        ids += re.findall(r'<a class="(?:title|name)" href="/tasks/([\w-]+)"', page)
        path = (following := re.search(r'rel="next" href="([^"]+)"', page)) and html.unescape(following[1])
    return ids


async def test_every_task_is_reached_by_paging(board, pat, game, monkeypatch):
    monkeypatch.setattr("botboard.pages.task_board.IN_ONE_STATUS", 25)

    def fill(db):
        for number in range(98):
            act = Act(db, agents.actor_named(db, "pat"), 1000 + number // 3)
            details.create(act, f"t{number}", "game", {"title": "Task", "priority": number % 4})
            if number >= 68:
                lifecycle.update(act, f"t{number}", None, "cancelled", "")

    await board.runtime.db.write(fill)
    ids = [f"t{number}" for number in range(98)]
    for path in ("/projects/game", "/tasks?status=open", "/tasks?status=open&channel=game&q=task"):
        assert sorted(await walk(board, path)) == sorted(ids[:68])
    for path in ("/tasks?status=cancelled", "/tasks?status=cancelled&channel=game"):
        ended = await walk(board, path)
        assert (sorted(ended), ended[0], ended[-1]) == (ids[68:], "t96", "t68")
    assert 'href="/tasks?channel=game&amp;status=open">All 68' in await board.text("/tasks?channel=game")
    assert len(await walk(board, "/projects/game?tasks_after=999")) == 8


@pytest.mark.slow
def test_the_commands_search_and_move(server, home):
    token = server.client("ada").token

    def task(*arguments):
        return run(home, BOTBOARD, "task", *arguments, "--url", server.url, BOT_BOARD_TOKEN=token).stdout

    assert "no bot is offered it" in task("create", "Paint the hull", "--id", "paint")
    task("create", "Other", "--id", "other", "--channel", "help")
    assert ("paint" in task("list", "hull"), "other" in task("list", "hull")) == (True, False)
    assert "paint" not in task("list", "--channel", "help")
    task("move", "paint", "help")
    assert "paint" in task("list", "--channel", "help")
    assert "No bot stands by" in task("show", "paint")
