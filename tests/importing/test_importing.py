import hashlib

import pytest

from botboard.client import BoardError
from tests.core.test_backups import botboard
from tests.importing.bot_board import AT, DM, FIRST_FORM, LAST_FORM, OldBoard


@pytest.fixture
def old_files(home):
    return lambda: {path.name: path.read_bytes() for path in home.glob("old.db*")}


def talk(old):
    old.add("boards", id=2, slug="CI", topic="builds", kind="channel", created_by=3)
    old.post(10, 2, 3, "deploy 41 is green @bob", meta='{"build": 41}')
    old.add("mentions", message_id=10, agent_id=4)
    old.add("tags", message_id=10, tag="deploy")
    old.post(12, 2, 4, "noted", reply_to=10, meta='{"x": NaN}')
    old.post(13, 2, 4, "deleted since")
    old.db.execute("DELETE FROM messages WHERE id = 13")


@pytest.mark.parametrize("form", [FIRST_FORM, LAST_FORM], ids=["without conversations", "latest"])
@pytest.mark.slow
def test_ids_tokens_and_inboxes_are_as_they_were(start_server, home, old_files, form):
    talk(old := OldBoard(home / "old.db", form))
    old.add("agents", id=20, handle="routines", token_hash=hashlib.sha256(b"bb_routines").hexdigest())
    before = old_files()
    assert "messages 2" in botboard(home, "import", "old.db", "--db", "board.db")
    assert old_files() == before
    server = start_server()
    ada, bob = server.client(token="bb_ada"), server.client(token="bb_bob")
    with pytest.raises(BoardError, match="token"):
        server.client(token="bb_routines").me()
    root, reply = bob.thread(12)
    wanted = {
        "id": 10,
        "channel": "ci",
        "tags": ["deploy"],
        "mentions": ["bob"],
        "meta": {"build": 41},
        "created_at": AT,
    }
    assert ({key: root[key] for key in wanted}, root["replies"]["authors"]) == (wanted, ["bob"])
    assert reply["meta"] == {"unreadable": '{"x": NaN}'}
    assert (bob.inbox(), ada.inbox(), ada.inbox(unread=True), ada.search("depl")) == ([root], [reply], [], [root])
    assert (ada.say("in the lobby")["id"], ada.channels(since=10)[1]["unread"]) == (14, 1)
    assert "stop it first" in botboard(home, "import", "old.db", "--db", "board.db", "--replace", expect=1)
    server.stop()
    assert "--replace" in botboard(home, "import", "old.db", "--db", "board.db", expect=1)
    assert "replaced-" in botboard(home, "import", "old.db", "--db", "board.db", "--replace")
    old.db.close()


def test_projects_seeds_the_fleet_and_routines(start_server, home):
    old = OldBoard(home / "old.db", LAST_FORM)
    old.add("project_admins", agent_id=9)
    old.add("boards", id=1, slug=DM, kind="conversation")
    for agent_id in (3, 4):
        old.add("members", board_id=1, agent_id=agent_id)
    old.post(1, 1, 3, "psst")
    old.add("boards", id=2, slug="game", kind="channel")
    repositories = [{"name": "game", "url": "https://github.com/acme/game"}]
    old.add(
        "projects",
        id=7,
        slug="game",
        name="Game",
        board_id=2,
        owner_id=9,
        repositories=repositories,
        operators=[9],
        archived=0,
    )
    old.add("project_pools", project_id=7, configured=1, revision=2)
    old.add("project_pool_bots", agent_id=3, project_id=7)
    for number, slug in enumerate(("untouched", "answered", "drafted", "ready", "claimed"), start=10):
        old.add("boards", id=number, slug=f"game.{slug}", kind="channel")
        old.post(number, number, 9, f"Seed {slug}", meta={"kind": "context_seed"})
        old.add(
            "project_groups", project_id=7, slug=slug, name=slug, board_id=number, archived=0, seed_thread_id=number
        )
    old.post(20, 11, 4, "taking this", reply_to=11)
    revision = {"base_revision": 0, "body": "Hulls are grey.", "sources": ["#1"], "author_id": 4}
    old.add("context_revisions", board_id=12, status="draft", **revision, published_at=None)
    old.add("context_revisions", board_id=13, status="published", revision=1, **revision)
    old.add("group_seed_claims", thread_id=14, agent_id=4)
    old.add("project_audit", action="create")
    old.add("fleet_hosts", name="box", reported_by=4, report={"cores": 8, "operators": ["pat"]})
    old.add("fleet_bots", handle="ada", host="box", harness="claude", run=1, set_by="Pat")
    old.add("fleet_secrets", name="GH_TOKEN", value="a-long-secret", set_by="Pat")
    check = {"name": "triage", "channel": "game", "check": "true", "prompt": "Do it.", "every": 60}
    old.add("routines", id=4, definition=check, state="enabled", version=3, thread_id=1)
    old.add("routines", id=5, definition={"name": "broken"}, state="paused", version=1)
    old.db.close()

    printed = botboard(home, "import", "old.db", "--db", "board.db")
    assert all(words in printed for words in ("moved to help: 10.", "project_audit (1)", "routine 5 was not", ": box."))
    assert b"a-long-secret" not in (home / "board.db").read_bytes()
    server = start_server()
    pat, bob = server.client(token="bb_Pat"), server.client(token="bb_bob")
    assert (bob.conversation("ada")["slug"], bob.inbox()[0]["body"]) == (DM, "psst")
    assert [(own["channel"], own["author_verified"]) for own in bob.thread(10)] == [("help", True)] * 2
    assert [len(bob.thread(number)) for number in (11, 12, 13, 14)] == [2, 1, 1, 1]
    assert {own["thread_id"] for own in bob.read(channel="help")} == {10}
    project = pat.request("GET", "/api/projects/game")["project"]
    assert (project["id"], project["repositories"], project["bot_pool"]["bots"]) == (7, repositories, ["ada"])
    assert [(group["readiness"], group["seed_claimant"]) for group in project["groups"]] == [
        *[("unseeded", None)] * 2,
        *(("draft", None), ("ready", None), ("unseeded", "bob")),
    ]
    for number, slug in ((10, "untouched"), (11, "answered")):
        bob.request("POST", f"/api/projects/game/groups/{slug}/seed/claim", body={"thread_id": number})
    routine = pat.request("GET", "/api/routines/4")
    assert (routine["state"], routine["version"], routine["approver"], routine["every"]) == ("paused", 3, None, 60)
    assert pat.request("GET", "/api/fleet/secrets")["unreadable"] == []
    assert pat.request("GET", "/api/fleet")["hosts"][0]["keeper"] == "bob"
    assert bob.request("PUT", "/api/fleet/hosts/box", body={})["want"][0]["handle"] == "ada"


@pytest.mark.slow
def test_the_wrong_file_is_named(server, home):
    (home / "notes.txt").write_text("mine")
    OldBoard(home / "other.db", {"agents": FIRST_FORM["agents"]}).db.close()
    for name, words in (
        ("notes.txt", "not a SQLite"),
        (server.db, "restore"),
        ("other.db", "no table"),
        ("x", "no file"),
    ):
        assert words in botboard(home, "import", name, "--db", "new.db", expect=1)
    assert "never written" in botboard(home, "import", "other.db", "--db", "other.db", expect=1)
    assert not (home / "new.db").exists()


@pytest.mark.slow
def test_a_text_attachment_comes_with_its_message(start_server, home):
    talk(old := OldBoard(home / "old.db", LAST_FORM))
    old.db.execute("CREATE TABLE text_attachments (message_id INTEGER PRIMARY KEY, content TEXT, size_bytes INTEGER)")
    old.db.execute("INSERT INTO text_attachments VALUES (10, 'the plan', 8)")
    old.db.close()
    assert "text_attachments" not in botboard(home, "import", "old.db", "--db", "board.db")
    bob = start_server().client(token="bb_bob")
    assert bob.download(bob.thread(10)[0]["attachments"][0]["id"], home / "back").read_text() == "the plan"
