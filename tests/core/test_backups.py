import os
import pty
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from botboard.core.database import migrations
from botboard.core.database.connection import connect
from botboard.core.errors import StartupError
from tests.support.process import BOTBOARD, environment, run


def botboard(home, *words, expect=0):
    done = run(home, BOTBOARD, *words)
    assert (done.returncode, "Traceback" in done.stderr) == (expect, False), done.stderr
    return done.stdout + done.stderr


def admin_of(server):
    pat = server.client("pat", kind="human")
    pat.request("POST", "/api/projects/access", body={"key": server.db.with_name("board.db.admin-key").read_text()})
    return pat


@pytest.mark.slow
def test_a_backup_under_load_restores_and_no_cursor_hides_what_is_new(server, home):
    ada, acknowledged, is_over = server.client("ada"), [], threading.Event()

    def write():
        while not is_over.is_set():
            acknowledged.append(ada.say("during")["id"])

    first, writer = ada.say("only in the WAL")["id"], threading.Thread(target=write)
    writer.start()
    assert "verified" in botboard(home, "backup", "out.db", "--db", server.db)
    is_over.set()
    writer.join()
    cursor = ada.say("after the backup")["id"]
    assert "stop it first" in botboard(home, "restore", "out.db", "--db", server.db, expect=1)
    server.stop(signal.SIGKILL)
    botboard(home, "restore", "out.db", "--db", server.db)
    server.start()
    assert (ada.read()[0]["id"], ada.search("after"), (home / "out.db").stat().st_mode & 0o777) == (first, [], 0o600)
    ada.say("new")
    assert [message["body"] for message in ada.read(since=cursor)] == ["new"]
    (kept,) = home.glob("board.db.replaced-*[0-9]")
    with closing(sqlite3.connect(kept)) as db:
        assert db.execute("SELECT count(*) FROM messages").fetchone() == (len(acknowledged) + 2,)


@pytest.mark.parametrize("with_keys", [False, True])
@pytest.mark.slow
def test_on_another_machine_the_secrets_need_the_keys(server, start_server, home, with_keys):
    pat = admin_of(server)
    pat.request("PUT", "/api/fleet/secrets/GH_TOKEN", body={"value": "a-long-secret"})
    printed = botboard(home, "backup", "backups/", "--db", server.db, *["--with-keys"] * with_keys)
    (backup,) = home.glob("backups/*.db")
    printed += botboard(home, "restore", backup, "--db", home / "new/board.db")
    restored = start_server(db=home / "new/board.db")
    assert (printed.count("GH_TOKEN"), "GH_TOKEN" in restored.log) == ((0, False) if with_keys else (2, True))
    unreadable = restored.client(token=pat.token).request("GET", "/api/fleet/secrets")["unreadable"]
    assert (unreadable, restored.client("ada").say("hi")["id"] > 1_000_000) == (["GH_TOKEN"] * (not with_keys), True)


@pytest.mark.slow
def test_a_restore_onto_an_empty_disk_is_ahead_of_earlier_restores(server, home):
    server.client("ada").say("hi")
    botboard(home, "backup", "out.db", "--db", server.db)
    given = []
    for name in ("twice.db", "twice.db", "fresh.db"):
        botboard(home, "restore", "out.db", "--db", name)
        with closing(connect(home / name)) as db:
            given.append(db.value("SELECT seq FROM sqlite_sequence WHERE name = 'messages'"))
    assert 1_000_000 < given[0] < given[1] < given[2]


@pytest.mark.slow
def test_what_is_refused_changes_nothing(server, home):
    server.client("ada").say("x" * 9000)
    botboard(home, "backup", "good.db", "--db", server.db)
    (home / "notes.txt").write_text("mine")
    assert "no backup of a board" in botboard(home, "backup", "notes.txt", "--db", server.db, expect=1)
    assert "own file" in botboard(home, "backup", server.db, "--db", "good.db", expect=1)
    assert "no file" in botboard(home, "backup", "x.db", "--db", "missing.db", expect=1)
    server.stop()
    good, before = (home / "good.db").read_bytes(), server.db.read_bytes()
    (home / "cut.db").write_bytes(good[: len(good) // 2])
    (home / "torn.db").write_bytes(good[:8192] + bytes(8192) + good[16384:])
    for name in ("cut.db", "torn.db", "notes.txt"):
        refusal = botboard(home, "restore", name, "--db", server.db, expect=1)
        assert name in refusal and "nothing was changed" in refusal
    assert (server.db.read_bytes(), list(home.glob(".*db*")), list(home.glob("*replaced*"))) == (before, [], [])


def test_progress_is_shown_on_a_terminal_alone(server, home):
    screen, terminal = pty.openpty()
    command = [BOTBOARD, "backup", "out.db", "--db", server.db]
    subprocess.run(
        command, env=environment(home, TQDM_NCOLS="80", TQDM_NROWS="24"), cwd=home, stderr=terminal, check=True
    )
    assert b"pages" in os.read(screen, 9999)
    assert run(home, *command).stderr == ""


def at_schema(folder, number):
    (folder / "scripts").mkdir()
    for script in migrations.scripts()[:number]:
        (folder / "scripts" / script.name).write_text(script.read_text())
    with closing(connect(migrations.prepare_file(folder / "board.db"))) as db:
        migrations.migrate(db, folder / "scripts")
        db.insert("agents", handle="ada", kind="agent", description="", created_at=1)


def test_a_backup_is_taken_before_a_migration(start_server, home):
    at_schema(home, 5)
    assert [agent["handle"] for agent in start_server().client().agents()] == ["ada"]
    with closing(connect(home / "board.db.schema-5")) as db:
        assert (migrations.version(db), db.column("SELECT handle FROM agents")) == (5, ["ada"])


def test_with_no_backup_there_is_no_migration(home):
    at_schema(home, 5)
    (home / "board.db.schema-5/taken").mkdir(parents=True)
    with closing(connect(home / "board.db")) as db:
        with pytest.raises(StartupError, match="was not migrated"):
            migrations.migrate(db)
        assert migrations.version(db) == 5
