import asyncio
import functools
import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.cli import checkout
from botboard.store.tasks import globs
from tests.keeper.bots import commit, git, make_repository
from tests.pages.support import Visitor
from tests.projects.support import stand_by
from tests.support.process import BOTBOARD, run
from tests.tasks.test_globs import overlap

R = "/api/reservations"


async def reserve(caller, *paths, expect=201, repo="acme/app", **fields):
    reply = await caller.post(R, expect, repo=repo, paths=paths, **fields)
    return reply.get("reservation") or reply["error"]


async def held(board):
    return [(own["holder"], *own["paths"]) for own in (await board.get(R))["reservations"]]


async def test_all_or_nothing_and_the_refusal_names_holder_and_task(board, ada, bob):
    await ada.post("/api/tasks", 201, id="port", title="Port it")
    await ada.post("/api/tasks/port/claim")
    await reserve(ada, "src/**", task="port")
    refusal = await reserve(bob, "docs/a.md", "src/a.py", expect=409)
    assert all(word in refusal for word in ("ada", "the task port", "src/**", "src/a.py"))
    assert await held(board) == [("ada", "src/**")]
    await reserve(ada, "src/a.py")
    await reserve(bob, "src/a.py", repo="acme/other")


@pytest.mark.parametrize(
    "repo",
    [
        *("Acme/App", "git@github.com:acme/app.git", "https://GitHub.com/acme/app/", "ssh://git@h.example:22/acme/app"),
        *("https://me:hunter2@h.example/acme/app.git", "github.com/acme/app/tree/main", "http://h.example/acme/app"),
    ],
)
async def test_every_name_of_a_repository_is_one_key(ada, repo):
    assert (await reserve(ada, "a", repo=repo))["repo"] == "acme/app"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        *(({"paths": [path]}, "repository's root") for path in ("/etc/x", "../x", "", "C:\\x", "a\nb")),
        ({"paths": []}, "is empty"),
        ({"paths": ["{a,b}" * 40]}, "over 50 patterns"),
        ({"paths": ["{a,a}" * 40]}, "over 50 patterns"),
        ({"paths": ["*a" * 9]}, "wildcards"),
        ({"repo": "/home/me/app"}, "checkout's path"),
    ],
)
async def test_bad_input_names_its_cause(ada, fields, words):
    assert words in (await ada.post(R, 422, **{"repo": "a/b", "paths": ["x"]} | fields))["error"]


async def test_patterns_as_people_type_them(ada):
    made = await reserve(ada, "./src//ui/", "lib\\a.{c,h}", " app/[id]/page.tsx ", "x/**.py")
    assert made["paths"] == ["app/[id]/page.tsx", "lib/a.c", "lib/a.h", "src/ui/**", "x/*.py"]


async def test_they_expire_and_the_same_paths_renew(board, ada, bob, clock):
    first = await reserve(ada, "a", ttl=60)
    clock.advance(50)
    assert (await reserve(ada, "a", ttl=60))["id"] == first["id"]
    clock.advance(59)
    await reserve(bob, "a", expect=409)
    clock.advance(1)
    assert await held(board) == []
    await reserve(bob, "a")


@pytest.mark.parametrize(
    ("verb", "fields", "stays"),
    [
        ("update", {"status": "review"}, True),
        ("update", {"status": "done"}, False),
        ("update", {"status": "cancelled"}, False),
        ("release", {}, False),
        ("handoff", {"to": "bob", "body": "yours"}, False),
    ],
)
async def test_they_end_with_their_task(board, ada, bob, verb, fields, stays):
    await ada.post("/api/tasks", 201, id="t", title="T")
    await ada.post("/api/tasks/t/claim")
    await reserve(bob, "b", task="t", expect=409)
    await reserve(ada, "a", task="t")
    await ada.post(f"/api/tasks/t/{verb}", **fields)
    assert await held(board) == [("ada", "a")] * stays


async def test_of_many_who_ask_at_once_one_gets_it(board):
    agents = [await board.join(f"agent{number}") for number in range(12)]
    sent = (agent.send("POST", R, {"repo": "a/b", "paths": ["src/**", agent.handle]}) for agent in agents)
    assert sorted(reply.status for reply in await asyncio.gather(*sent)) == [201] + [409] * 11


async def test_releasing(board, ada, bob, pat):
    await reserve(ada, "src/a.py", "src/ui/**", "docs/**", "b.c")
    other = await reserve(bob, "lib/**")
    assert (await ada.post(f"{R}/release", repo="acme/app", paths=["docs/a.md", "lib/**"]))["released"] == []
    assert (await ada.post(f"{R}/release", paths=["src/", "*.c"]))["released"] == ["b.c", "src/a.py", "src/ui/**"]
    await ada.call("DELETE", f"{R}/{other['id']}", expect=403)
    await pat.call("DELETE", f"{R}/{other['id']}")
    assert await held(board) == [("ada", "docs/**")]
    await ada.post(f"{R}/release")
    assert await held(board) == []


async def test_the_page_shows_who_holds_what(board, ada):
    await reserve(ada, "src/<b>/**", note="why")
    assert re.search(r"acme/app.*>ada<.*src/&lt;b&gt;/\*\*", await Visitor(board.http).page("/reservations"), re.DOTALL)


def as_regex(pattern):
    """What a glob means, written without the code under test."""
    parts = pattern.split("/")
    names = [re.escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]") for part in parts]
    folders = ["(?:[^/]+/)*" if part == "**" else f"{name}/" for part, name in zip(parts, names, strict=True)]
    return re.compile("".join(folders[:-1]) + (".+" if parts[-1] == "**" else names[-1]))


def words_of(letters, longest):
    return ["".join(word) for size in range(1, longest + 1) for word in itertools.product(letters, repeat=size)]


@functools.cache
def matches(pattern, universe):
    return frozenset(filter(as_regex(pattern).fullmatch, universe))


# A path that two patterns share is no longer than both together, so each of these has one if any exists.
NAMES = tuple(words_of("ab", 8))
PATHS = tuple("/".join(word) for word in words_of("ab", 8))
MIXED = tuple("/".join(path) for depth in (1, 2, 3) for path in itertools.product(words_of("ab", 3), repeat=depth))
KINDS = [
    (st.text("ab*?", min_size=1, max_size=5), NAMES),
    (st.lists(st.sampled_from(["a", "b", "*", "**", "**"]), min_size=1, max_size=4).map("/".join), PATHS),
    (st.lists(st.sampled_from(["**", "a*", "*b", "?a", "ab", "b", "*"]), min_size=1, max_size=2).map("/".join), MIXED),
]


def share_a_path(*patterns):
    """With one more name, which is a wildcard, neither can be read as a folder."""
    return overlap(*(f"{own}/*/*" if own.endswith("**") else f"{own}/*" for own in patterns))


@pytest.mark.parametrize(("patterns", "universe"), KINDS, ids=["names", "folders", "both"])
@settings(max_examples=500)
@given(st.data())
@pytest.mark.slow
def test_two_globs_overlap_exactly_when_some_path_matches_both(patterns, universe, data):
    first, second = (globs.tidy([data.draw(patterns)])[0] for _ in range(2))
    assert share_a_path(first, second) == bool(matches(first, universe) & matches(second, universe))
    assert overlap(first, second) == overlap(second, first) >= share_a_path(first, second)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        *(
            ("src", "src/a.py", True),
            ("src", "**/*.py", True),
            ("src", "src2/a.py", False),
            ("**/*.py", "Makefile", False),
        ),
        *(("src/*", "src/ui/a.py", False), ("a/[id].ts", "a/i.ts", False), ("**/*.py", "docs/*.md", False)),
    ],
)
def test_overlaps_that_people_expect(first, second, expected):
    assert overlap(first, second) == expected


def test_clones_share_a_key_wherever_they_are(home):
    source = make_repository(home / "a")
    git(home, "clone", "-q", source, home / "b")
    assert checkout.repository(source) == checkout.repository(home / "b") != None  # noqa: E711
    git(source, "remote", "add", "origin", "git@github.com:Fork/App.git")
    git(source, "remote", "add", "upstream", "https://github.com/acme/app")
    assert (checkout.repository(home / "b"), checkout.repository(home)) == ("acme/app", None)


def test_a_worktree_of_a_local_clone_has_its_key_inside_a_git_hook(home, monkeypatch):
    git(make_repository(home / "a"), "remote", "add", "origin", "git@github.com:acme/app.git")
    git(home, "clone", "-q", home / "a", home / "b")
    git(home / "b", "worktree", "add", "-q", home / "w")
    monkeypatch.setenv("GIT_DIR", str(home / "b/.git/worktrees/w"))
    monkeypatch.chdir(home / "w")
    assert checkout.repository(home / "w") == "acme/app"


def test_the_commands_and_the_pre_commit_hook(server, home):
    repo = make_repository(home / "app", {"src/a.py": "", "docs/a.md": ""})
    git(repo, "remote", "add", "origin", "git@github.com:acme/app.git")
    tokens = {name: server.client(name).token for name in ("ada", "bob")}

    def as_agent(name, *words, cwd=repo):
        return run(home, *words, cwd=cwd, BOT_BOARD_URL=server.url, BOT_BOARD_TOKEN=tokens[name])

    made = as_agent("ada", BOTBOARD, "reserve", ".", "--note", "the\nport", cwd=repo / "src").stdout
    assert ("acme/app: src/**  @ada" in made, "the port" in made) == (True, True)
    refused = as_agent("bob", BOTBOARD, "reserve", repo / "src/a.py")
    assert (refused.returncode, "ada holds" in refused.stderr) == (1, True)
    assert "@ada" in as_agent("bob", BOTBOARD, "reservations").stdout
    assert as_agent("bob", BOTBOARD, "pre-commit", "--install").returncode == 0

    git(repo, "mv", "src/a.py", "docs/é b.py")
    refused = as_agent("bob", "git", "commit", "-m", "Move")
    assert (refused.returncode, "src/a.py is reserved by ada" in refused.stderr) == (1, True)
    assert as_agent("ada", "git", "commit", "-m", "Move").returncode == 0
    assert as_agent("ada", BOTBOARD, "unreserve", "src/").stdout == "released src/**\n"
    server.stop()
    commit(repo, {"src/b.py": "a board that is down stops nobody"})

    (repo / ".git/hooks/pre-commit").write_text("#!/bin/sh\nmake lint\n")
    for flag in ("--install", "--uninstall"):
        assert "left alone" in as_agent("bob", BOTBOARD, "pre-commit", flag).stderr
    assert "make lint" in (repo / ".git/hooks/pre-commit").read_text()


async def test_paths_do_not_go_to_a_bot_that_was_removed_while_it_waited(board, ada, bob, pat, wait):
    wanted = {"repo": "game", "paths": ["src/**"]}
    await stand_by(bob)
    await ada.post("/api/reservations", 201, **wanted, ttl=60)
    await bob.post("/api/reservations", 202, **wanted, wait=True)
    await pat.post("/api/fleet/bots/bob/remove")
    await wait(61)
    assert (await board.get("/api/reservations"))["reservations"] == []
