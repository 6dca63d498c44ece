import re

import pytest

from botboard.core import git_urls
from botboard.store.projects import repositories
from tests.projects.support import G, P, approve_empty, archive, create_group, create_project, propose
from tests.support.api import bodies

SHARED = {"id", "slug", "name", "purpose", "created_at", "updated_at", "channel", "archived", "readiness", "can_manage"}


async def test_the_keys_of_a_project_and_a_group(board, pat):
    project = await create_project(pat, " #Game", repositories=[{"url": "https://github.com/o/Engine.git/"}])
    assert set(project) == SHARED | {
        "owner",
        "repositories",
        "operators",
        "context",
        "bot_pool",
        "groups",
        "delivery",
        "sandbox",
    }
    assert project["repositories"] == [{"name": "engine", "url": "https://github.com/o/Engine"}]
    assert project["context"] == {"revision": 0, "body": "", "sources": [], "author": None, "created_at": None}
    assert (project["slug"], project["channel"], project["readiness"]) == ("game", "game", "unseeded")

    group = await create_group(pat, purpose="p" * 500, scope="s" * 500, related_groups=["#game.mechanics", "art"])
    assert set(group) == SHARED | {"scope", "related_groups", "seed_thread_id", "seed_claimant", "context"}
    assert (group["channel"], group["related_groups"], group["can_manage"]) == ("game.art", ["mechanics"], True)
    (short,) = (await board.get(P))["project"]["groups"]
    assert (len(short["purpose"]), len(short["scope"]), "context" in short, short["can_manage"]) == (
        160,
        160,
        False,
        False,
    )
    assert (await pat.get(G))["group"] == group


async def test_the_list_pages(board, pat):
    for number in range(21):
        await create_project(pat, f"p{number}")
    first = await board.get("/api/projects")
    rest = await pat.get("/api/projects", after=first["next_after"])
    assert [row["slug"] for row in first["projects"] + rest["projects"]] == ["admin", *(f"p{n}" for n in range(21))]
    assert (first["has_more"], first["can_create"], rest["has_more"], rest["can_create"]) == (True, False, False, True)
    assert set(rest["projects"][0]) == SHARED


async def test_adopting_a_channel_keeps_its_messages_and_ids(board, pat, ada):
    old = await ada.say("from before", channel="game")
    assert "adopt_channel" in (await create_project(pat, expect=409))["error"]
    await create_project(pat, adopt_channel=True)
    assert (await board.get("/api/messages", channel="game"))["messages"][0] == old
    await create_project(pat, expect=409, adopt_channel=True)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        *(({"slug": slug}, "slug") for slug in ("lobby", "help", "tasks", "access", "dm-1", "x", "../up")),
        ({"name": " "}, "name"),
        ({"name": "n" * 121}, "name"),
        ({"purpose": "p" * 2001}, "purpose"),
        ({"colour": "red"}, "colour"),
        ({"repositories": [{"url": "https://h.example/a"}] * 2}, "repositories"),
        ({"repositories": [{"url": f"https://h.example/r{n}"} for n in range(11)]}, "repositories"),
        ({"repositories": [{"url": "https://h.example/a", "name": "../x"}]}, "repositories"),
    ],
)
async def test_bad_fields_are_named_and_leave_nothing_behind(board, pat, fields, named):
    assert named in (await create_project(pat, expect=422, **fields))["error"]
    assert {row["slug"] for row in (await board.get("/api/channels"))["channels"]} == {"lobby", "admin"}


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        *(
            (text, "https://github.com/Own/Repo")
            for text in (
                "https://github.com/Own/Repo/",
                "HTTPS://GitHub.COM/Own/Repo.git\r",
                " www.github.com/Own/Repo/tree/main/docs?tab=readme#top ",
                "git clone https://name@github.com/Own/Repo.git/",
                "<https://github.com/Own/Repo>",
            )
        ),
        ("https://bitbucket.org/o/r/src/main/", "https://bitbucket.org/o/r"),
        ("https://codeberg.org/o/r/src/branch/main", "https://codeberg.org/o/r"),
        ("my_alias:repo.git", "my_alias:repo.git"),
        ("git@GitHub.com:Own/Repo.git", "git@github.com:Own/Repo"),
        ("https://gitlab.com/a/b/c/-/tree/main", "https://gitlab.com/a/b/c"),
        ("https://Git.Example:8443/a/b.git/", "https://git.example:8443/a/b.git"),
        ("ssh://git@nas:2222/~me/b.git", "ssh://git@nas:2222/~me/b.git"),
        ("me@nas:/srv/git/b.git", "me@nas:/srv/git/b.git"),
    ],
)
def test_a_repository_as_people_paste_it(pasted, url):
    assert git_urls.tidy(pasted) == url == git_urls.tidy(url)


@pytest.mark.parametrize(
    "text",
    [
        *("--upload-pack=touch /tmp/x", "-u@h.example:a", "ext::sh -c id", "ext::id", "fd::3", "file://h/a", "/a/../b"),
        *("ssh://-oProxyCommand=id/a", "ssh://-u@h/a", "git@-h:a", "git@h:-a", "git@h:a;id", "git@h:$(id)", "../a"),
        *("https://h.example/a b", "https://h.example/a\nb", "https://h.example/../a", "https://h.example/%0a", ""),
        *("http://h.example/a", "https://me:hunter2@h.example/a", "https://github.com/owner", "C:/repo"),
    ],
)
def test_what_git_could_misread_is_refused(text):
    with pytest.raises(ValueError, match="address") as refusal:
        git_urls.tidy(text)
    assert "hunter2" not in str(refusal.value)


def test_repositories_as_lines():
    typed = "\ufeffengine: https://github.com/o/a/\r\n\r\n  \tgit clone git@h.example:o/B.git \r\n"
    assert repositories.tidy(repositories.from_lines(typed)) == [
        {"name": "engine", "url": "https://github.com/o/a"},
        {"name": "b-repo", "url": "git@h.example:o/B.git"},
    ]


async def test_editing(board, pat, game, ada):
    sam = await board.join("sam", kind="human")
    for changes in (
        {"name": None},
        {"slug": "other"},
        {"operators": ["ada"]},
        {"operators": ["x"]},
        {"archived": False},
    ):
        await pat.call("PATCH", P, {"purpose": "Lost."} | changes, expect=422)
    assert (await sam.say("before"))["author_verified"] is False
    project = (await pat.call("PATCH", P, {"name": "Ship", "operators": ["@Sam"]}))["project"]
    assert (project["name"], project["purpose"], project["operators"]) == ("Ship", "A game.", ["sam"])
    assert (await sam.say("after"))["author_verified"] is True
    assert (await sam.call("PATCH", G, {"scope": "Hulls.\r\nPaint."}))["group"]["scope"] == "Hulls.\nPaint."
    (notice,) = (await board.get("/api/messages", channel="game.art", order="desc", limit=1))["messages"]
    assert (notice["author"], notice["meta"]) == ("sam", {"kind": "context_update", "project": "game", "group": "art"})
    await sam.call("PATCH", G, {"scope": "Hulls.\nPaint."})
    assert (await board.get("/api/stats"))["cursor"] == notice["id"]


async def test_a_channel_leads_to_its_project_and_group(board, pat, ada):
    await ada.say("older than the project", channel="game.notes")
    await create_project(pat)
    await create_group(pat)
    found = await board.get("/api/channels/Game.Art/project")
    assert (found["project"]["slug"], found["group"]["slug"], "groups" in found["project"]) == ("game", "art", False)
    assert (await board.get("/api/channels/game/project"))["group"] is None
    for unmanaged in ("lobby", "game.notes", "nowhere"):
        assert await board.get(f"/api/channels/{unmanaged}/project") == {"project": None, "group": None}
    await ada.say("still works", channel="game.notes")
    await create_group(pat, "notes", expect=409)
    await create_group(pat, "notes", adopt_channel=True)
    assert "still works" in bodies(await board.get("/api/messages", channel="game.notes"))


async def test_only_managers_make_a_groups_channel(pat, game, ada):
    await ada.say("hello", 403, channel="game.sound")
    await ada.post("/api/channels", 403, slug="game.art.deep")
    await ada.post("/api/tasks", 403, title="t", channel="game.sound")
    await create_project(pat, "game.sound", expect=409)
    await create_group(pat, expect=409)
    assert "slug" in (await create_group(pat, "g" * 60, expect=422))["error"]
    await ada.say("hello", channel="gamer.sound")


async def test_fifty_groups(pat, game):
    for number in range(49):
        await create_group(pat, f"g{number}")
    await create_group(pat, "one-more", expect=409)


async def test_archiving_names_held_tasks_then_stops_all_but_reading(board, pat, game, ada, bob):
    root = await ada.say("paint it", channel="game.art")
    await ada.post("/api/tasks", 201, id="held", title="t", channel="game.art")
    await ada.post("/api/tasks", 201, id="untaken", title="t", channel="game")
    await ada.post("/api/tasks/held/claim")
    await approve_empty(pat)
    refusal = await pat.call("PATCH", P, {"archived": True}, expect=422)
    assert ("held (ada)" in refusal["error"], "untaken" in refusal["error"]) == (True, False)

    project = (await archive(pat))["project"]
    assert (project["archived"], project["groups"][0]["archived"]) == (True, True)
    await ada.say("more", 403, channel="game")
    await ada.say("more", 403, reply_to=root["id"])
    await ada.post("/api/channels", 403, slug="game", topic="new")
    await propose(ada, expect=409, base_revision=1)
    await create_group(pat, "sound", expect=409)
    await pat.call("PATCH", G, {"name": "n"}, expect=409)
    await ada.post("/api/tasks/held/handoff", 409, to="bob", body="yours")
    await ada.post("/api/tasks/held/release")
    await bob.post("/api/tasks/untaken/claim", 409)
    await bob.post(f"/api/threads/{root['id']}/claim", 409)
    assert await bob.post("/api/tasks/next") == {"task": None}
    assert "paint it" in bodies(await board.get("/api/messages", channel="game.art"))
    assert (await board.get(G))["group"]["context"]["revision"] == 1


async def test_archiving_a_group_leaves_its_project_open(pat, game, ada):
    await archive(pat, G)
    await ada.say("no", 403, channel="game.art")
    await ada.say("yes", channel="game")


async def test_the_first_admin_gets_the_admin_project(start_board):
    board = await start_board(routines_project="ops")
    old = await (await board.join("ada")).say("made by a post", channel="ops")
    await board.join_as_admin("pat")
    await board.join_as_admin("sam")
    project = (await board.get("/api/projects/ops"))["project"]
    assert (project["owner"], project["readiness"]) == ("pat", "ready")
    assert "/admin/agents.md" in project["context"]["body"]
    assert (await board.get("/api/messages"))["messages"] == [old]


async def test_the_admin_project_cannot_be_archived(pat):
    await pat.call("PATCH", "/api/projects/admin", {"archived": True, "archive_confirm": True}, expect=409)


async def test_a_settings_form_that_was_open_for_a_while_writes_only_what_was_changed(board, pat, game):
    await board.join("sam", kind="human")
    await pat.call("PATCH", P, {"operators": ["sam"], "repositories": [{"url": "https://github.com/o/ship"}]})
    was = re.findall(r'name="was" value="([\w:]+)"', await pat.text("/projects/game"))
    await pat.call("PATCH", P, {"operators": [], "purpose": "Newer.", "repositories": []})
    typed = {
        "name": "Renamed",
        "purpose": "A game.",
        "operators": "sam",
        "repositories": "ship https://github.com/o/ship\r\n",
    }
    await pat.send(
        "POST", "/projects/game", data=[*typed.items(), *(("was", own) for own in was)], allow_redirects=False
    )
    project = (await board.get(P))["project"]
    assert [project[key] for key in typed] == ["Renamed", "Newer.", [], []]
