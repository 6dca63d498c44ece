"""The files of later versions of bot_board, which call a project a workspace."""

import hashlib
from urllib.request import urlopen

import pytest

from botboard.client import BoardError
from tests.core.test_backups import botboard
from tests.importing.bot_board import LAST_FORM, WORKSPACES_FORM, OldBoard

pytestmark = pytest.mark.slow

PNG = b"\x89PNG\r\n\x1a\n and the rest"
LONG_AGO = "2026-01-01T00:00:00+00:00"


@pytest.fixture
def old(home):
    old = OldBoard(home / "old.db", WORKSPACES_FORM)
    old.add("project_admins", agent_id=9)
    old.add("boards", id=1, slug="game", workspace_id=7)
    old.add("workspaces", id=7, slug="game", name="Game", board_id=1, owner_id=9, archived=0)
    return old


@pytest.fixture
def imported(old, home, start_server):
    """The report, what it lists as left behind, and the new board."""

    def run():
        old.db.close()
        report = botboard(home, "import", "old.db", "--db", "board.db")
        return report, [line.strip() for line in report.splitlines() if line.startswith("  ")], start_server()

    return run


def test_workspaces_are_projects_with_their_groups_pools_and_archived_flags(old, imported):
    old.add("boards", id=2, slug="game.art", workspace_id=7, focus="ships", refs=["a.md"])
    old.add("project_groups_migrated", id=5, project_id=7, slug="art", name="Art", board_id=2, archived=1)
    old.add("boards", id=3, slug="game.lore", workspace_id=7, archived=1, seed_thread_id=2)
    old.post(2, 3, 9, "Seed the lore", meta={"kind": "context_seed"})
    old.add("group_seed_claims_migrated", thread_id=2, agent_id=3)
    old.add("project_groups_migrated", id=6, project_id=7, slug="lore", name="Lore", board_id=3, archived=0)
    old.add("boards", id=4, slug="game.sound", topic="Noises", name="Sound", workspace_id=7, seed_thread_id=1)
    old.post(1, 4, 9, "Seed the sound", meta={"kind": "context_seed"})
    old.add("thread_workers", thread_id=1, agent_id=4)
    old.add("boards", id=5, slug="adopted", workspace_id=7)
    old.add("boards", id=6, slug="finished", archived=1)
    old.add("boards", id=7, slug="lobby", archived=1)
    old.add("boards", id=8, slug="shelved", workspace_id=8, archived=1)
    old.add("workspaces", id=8, slug="shelved", name="Shelved", board_id=8, owner_id=9, archived=0)
    old.add("project_pool_bots_migrated", agent_id=4, project_id=7)
    old.db.execute("UPDATE agents SET workspace_id = 7, personality = 'dry' WHERE id IN (3, 9)")
    old.add("message_receipts", message_id=1, agent_id=3)

    report, left, server = imported()
    assert left == [
        *("agents.personality (2)", "agents.workspace_id (1)", "boards.archived (1)", "boards.refs (1)"),
        *("boards.workspace_id (1)", "message_receipts (1)"),
    ]
    assert "until each has a context: game.art, game.sound." in report
    pat = server.client(token="bb_Pat")
    game = pat.request("GET", "/api/projects/game")["project"]
    assert (game["id"], game["bot_pool"]["configured"], game["bot_pool"]["bots"]) == (7, True, ["ada"])
    keys = ("channel", "name", "purpose", "scope", "archived", "seed_claimant")
    assert sorted(tuple(group[key] for key in keys) for group in game["groups"]) == [
        ("game.art", "Art", "", "ships", False, None),
        ("game.lore", "Lore", "", "", True, "ada"),
        ("game.sound", "Sound", "Noises", "", False, "bob"),
    ]
    assert pat.request("GET", "/api/projects/shelved")["project"]["archived"] is True
    with pytest.raises(BoardError, match="archived"):
        pat.say("anyone?", channel="finished")
    with urlopen(f"{server.url}/c/finished") as page:
        assert b"archived" in page.read()
    assert [pat.say("hello", channel=slug)["channel"] for slug in ("lobby", "adopted")] == ["lobby", "adopted"]


def test_an_index_document_goes_on_from_the_context_that_it_replaced(old, imported):
    old.add("boards", id=2, slug="game.art", workspace_id=7, seed_thread_id=1)
    old.post(1, 2, 9, "Seed the art", meta={"kind": "context_seed"})
    old.add("group_seed_claims_migrated", thread_id=1, agent_id=3)
    for revision, body in enumerate(("grey", "teal"), start=1):
        numbers = {"base_revision": revision - 1, "revision": revision}
        old.add("context_revisions_migrated", board_id=2, status="published", body=body, author_id=3, **numbers)
    documents = [("art/INDEX.md", "teal"), ("art/INDEX.md", "grey"), ("INDEX.md", "Ships."), ("art/hulls.md", "x")]
    for revision, (path, body) in enumerate([*documents, ("gone/INDEX.md", "x")], start=1):
        old.add("knowledge_docs", workspace_id=7, path=path, revision=revision, body=body, author_id=4, deleted=0)

    _, left, server = imported()
    pat = server.client(token="bb_Pat")
    art = pat.request("GET", "/api/projects/game/groups/art")["group"]
    assert [art["context"][key] for key in ("revision", "body", "author")] == [3, "grey", "bob"]
    assert (art["readiness"], art["seed_claimant"], left) == ("ready", "ada", ["knowledge_docs (2)"])
    assert pat.request("GET", "/api/projects/game")["project"]["context"]["body"] == "Ships."


def test_a_threads_worker_owns_its_task_and_nothing_is_posted(old, imported):
    old.add("boards", id=2, slug="finished", archived=1)
    old.post(1, 1, 9, "At work")
    old.post(2, 1, 9, "Completed")
    old.post(3, 1, 9, "Quiet", created_at=LONG_AGO)
    old.post(4, 2, 9, "Archived")
    for thread_id in (1, 2, 3, 4, 99):
        old.add("thread_workers", thread_id=thread_id, agent_id=4, claimed_at=LONG_AGO)
    for thread_id in (2, 98):
        old.add("thread_completions", thread_id=thread_id)

    report, left, server = imported()
    assert ("can reopen: 2." in report, left) == (True, ["thread_completions (1)", "thread_workers (1)"])
    ada, bob = server.client(token="bb_ada"), server.client(token="bb_bob")
    tasks = [bob.request("GET", f"/api/tasks/thread-{number}")["task"] for number in (1, 2, 3, 4)]
    assert [task["status"] for task in tasks] == ["in_progress", "done", "cancelled", "cancelled"]
    assert {(task["assignee_id"], task["claim_expired"]) for task in tasks} == {("bob", False)}
    with pytest.raises(BoardError, match="owned by bob"):
        ada.request("POST", "/api/threads/1/worker")
    assert (bob.request("POST", "/api/threads/1/worker")["worker"], bob.me()["cursor"]) == ("bob", 4)


def test_attachments_and_further_tokens(old, imported, home):
    old.post(1, 1, 3, "Look")
    old.add("text_attachments", message_id=1, content="the plan", size_bytes=8)
    for message_id, data in ((1, PNG), (1, None), (99, PNG)):
        old.add("image_attachments", message_id=message_id, mime_type="image/png", data=data)
    old.add("agent_tokens", token_hash=hashlib.sha256(b"bb_second").hexdigest(), agent_id=9)

    _, left, server = imported()
    first, second = server.client(token="bb_Pat"), server.client(token="bb_second")
    files = {own["name"]: second.download(own["id"], home / own["id"]) for own in second.thread(1)[0]["attachments"]}
    assert {name: path.read_bytes() for name, path in files.items()} == {
        "attachment.txt": b"the plan",
        "image.png": PNG,
    }
    assert (left, second.me()["agent"]["handle"]) == (["image_attachments (2)"], "Pat")
    first.request("POST", "/api/me/rotate")
    with pytest.raises(BoardError, match="token"):
        second.me()


@pytest.mark.parametrize("fault", ["time", "shape"])
def test_a_refused_import_leaves_nothing_behind(home, fault):
    (home / "in").mkdir()
    old = OldBoard(home / "in/old.db", LAST_FORM)
    # It gets as far as making the key for this one.
    old.add("fleet_secrets", name="A_TOKEN", value="a-long-secret", set_by="Pat")
    bad = {"value": "another-secret", "set_at": "noon"} if fault == "time" else {"value": None}
    old.add("fleet_secrets", name="B_TOKEN", set_by="Pat", **bad)
    old.db.close()
    before = set(home.rglob("*"))
    for database in ("new/deeper/board.db", "in/board.db"):
        assert "nothing was changed" in botboard(home, "import", "in/old.db", "--db", database, expect=1)
        assert set(home.rglob("*")) == before
