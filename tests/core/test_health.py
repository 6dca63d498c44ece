import shutil
import sqlite3
from contextlib import closing

import pytest

from botboard.core.database import health
from botboard.forges import watcher
from botboard.store.delivery import pull_requests
from tests.support.api import Caller, eventually
from tests.support.process import BOTBOARD, run

RELEASED_KEYS = {
    *("ok", "version", "botboard", "now"),
    *("agents", "boards", "channels", "conversations", "messages", "active", "cursor"),
}


@pytest.fixture(autouse=True)
def examined_when_the_test_says(monkeypatch):
    """That it also happens by itself is tested on a real disk, in test_durability.py."""
    monkeypatch.setattr(health, "EXAMINE_EVERY_SECONDS", 3600)


async def signs(board):
    """What each place that speaks of health says."""
    reply = await board.http.get("/healthz")
    said, metrics = await reply.json(), await (await board.http.get("/metrics")).text()
    assert said.keys() >= RELEASED_KEYS
    assert (reply.status, "botboard_healthy 1.0" in metrics) == ((200, True) if said["ok"] else (503, False))
    kinds = [found["kind"] for found in said["problems"] + said["warnings"]]
    assert [line.split('"')[1] for line in metrics.splitlines() if "_health{" in line and line.endswith("1.0")] == kinds
    for path in ("/c/lobby", "/signin"):
        html = await (await board.http.get(path)).text()
        banner = html[html.index('id="health"') :].partition("</div>")[0]
        assert [kind for kind in health.Kind.__args__ if f'data-key="{kind}"' in banner] == kinds
    return said["ok"], kinds


async def limit_pages(board, more):
    await board.runtime.db.write(lambda db: db.value(f"PRAGMA max_page_count = {db.value('PRAGMA page_count') + more}"))


async def fill(board, author):
    await limit_pages(board, 0)
    while (await author.send("POST", "/api/messages", {"body": "x" * 15_000})).status == 201:
        pass


def damage(path, table):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


async def test_a_full_disk_is_told_everywhere_until_there_is_room_with_no_write_of_anyone(board, ada):
    assert await signs(board) == (True, [])
    await fill(board, ada)
    # A small write that still fits is no sign of room.
    await board.runtime.db.write(lambda db: db.execute("UPDATE agents SET last_seen_at = 1"))
    await board.runtime.examine_health()
    assert await signs(board) == (False, ["disk_full"])
    status = await ada.get("/api/status")
    assert (status["ok"], [item["key"] for item in status["attention"]]) == (False, ["health:disk_full"])
    assert "disk is full" in (await (await board.http.post("/live/overview", json={})).json())["html"]
    await limit_pages(board, 10_000)
    await board.runtime.examine_health()
    assert await signs(board) == (True, [])


async def test_little_room_is_a_warning(start_board):
    board = await start_board(low_disk_megabytes=10_000_000)
    assert await signs(board) == (True, ["disk_low"])
    (item,) = (await (await board.join("ada")).get("/api/attention"))["items"]
    assert item["text"] == "The board's disk has less than 10,000,000 MB free."


async def test_a_file_that_is_moved_away_is_told_and_takes_no_write_until_it_is_back(board, ada, tmp_path):
    (tmp_path / "board.db").rename(tmp_path / "elsewhere")
    assert "is gone" in (await ada.call("POST", "/api/messages", {"body": "hello"}, expect=503))["error"]
    assert await signs(board) == (False, ["file_gone"])
    (tmp_path / "elsewhere").rename(tmp_path / "board.db")
    await board.runtime.examine_health()
    assert await signs(board) == (True, [])
    assert (await ada.say("hello"))["id"] == 1


def test_a_start_without_the_file_keeps_the_last_writes_of_the_old_one(start_server, home):
    server = start_server()
    server.client("ada").say("the last word")
    server.db.rename(home / "moved.db")
    server.stop()
    start_server().stop()
    (kept,) = server.db.parent.glob("*-wal.orphaned-*")
    kept.rename(home / "moved.db-wal")
    assert [own["body"] for own in start_server(db=home / "moved.db").client().read(since=0)] == ["the last word"]


@pytest.mark.parametrize(
    ("table", "method", "path"),
    [("messages", "POST", "/api/messages"), ("findings", "GET", "/api/findings/1"), ("channels", "GET", "/healthz")],
)
async def test_damage_is_told_across_a_restart_until_the_file_is_whole(start_board, tmp_path, table, method, path):
    board, file = await start_board(), tmp_path / "board.db"
    ada = await board.join("ada")
    await board.http.close()
    whole = file.read_bytes()
    damage(file, table)
    board = await start_board()
    refused = await Caller(board.http, ada.token).send(method, path, {"body": "hello"})
    assert (refused.status, "is damaged" in (await refused.json())["error"]) == (503, True)
    assert await signs(board) == (False, ["damaged"])
    await board.http.close()

    board = await start_board()
    await eventually(lambda: board.runtime.db.health._check_damage_at)
    assert await signs(board) == (False, ["damaged"])
    await board.http.close()

    file.write_bytes(whole)
    board = await start_board()
    await eventually(lambda: not board.runtime.db.health.problems)
    assert await signs(board) == (True, [])


def test_damage_that_stops_the_start_is_told_in_words(home, migrated):
    damage(shutil.copy(migrated, home / "board.db"), "secrets")
    result = run(home, BOTBOARD, "serve", "--port=0", "--db=board.db")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert result.stderr.splitlines()[-1].startswith("botboard: The board's database is damaged")


async def test_forges_are_looked_for_again_soon_after_a_read_that_failed(start_board, monkeypatch, caplog):
    monkeypatch.setattr(watcher, "RETRY_SECONDS", 0.01)
    queries, answers = iter(["SELECT * FROM unreadable"]), []
    monkeypatch.setattr(pull_requests, "forges", lambda db: answers.append(db.value(next(queries, "SELECT 1"))) or {})
    await start_board()
    await eventually(lambda: answers)
    assert not [record for record in caplog.records if record.exc_info]
