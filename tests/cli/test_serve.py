"""Starting and stopping the real process."""

import http.client
import json
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from tests.support.process import BOTBOARD, environment, run, wait_until


def refusal(home, *arguments, **variables):
    result = run(home, BOTBOARD, "serve", "--port=0", *arguments, **variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


@pytest.mark.slow
def test_a_wrong_setting_stops_the_start_before_anything_is_made(home):
    assert "BOT_BOARD_MAX_WAIT" in refusal(home, BOT_BOARD_MAX_WAIT="soon")
    assert "BOT_BOARD_AGENTS_MD" in refusal(home, BOT_BOARD_AGENTS_MD="./missing.md")
    assert "--port" in refusal(home, "--port=70000")
    assert "--bind" in refusal(home, "--bind=192.0.2.1")
    assert list(home.iterdir()) == []


def test_a_taken_port_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} on 127.0.0.1 is taken" in refusal(home, f"--port={port}")


def test_a_second_server_on_the_same_file_is_refused_by_any_name(home, server):
    (home / "link.db").symlink_to(server.db)
    assert "another botboard is serving" in refusal(home, "--db=link.db")
    server.client("ada").say("the first still works")


@pytest.mark.slow
def test_a_file_that_is_not_ours_is_left_untouched(home):
    with closing(sqlite3.connect(home / "theirs.db")) as theirs:
        theirs.executescript("PRAGMA journal_mode = WAL; CREATE TABLE messages (id)")
    (home / "notes.txt").write_text("not a database")
    before = {path: path.read_bytes() for path in home.iterdir()}
    assert "another program's database" in refusal(home, "--db=theirs.db")
    assert "not a SQLite database" in refusal(home, BOT_BOARD_DB="notes.txt")
    assert "cannot open the database" in refusal(home, f"--db={home}")
    assert {path: path.read_bytes() for path in home.iterdir()} == before


def test_a_file_too_damaged_to_open_points_to_a_restore(home, server):
    server.stop()
    whole = server.db.read_bytes()
    for damaged in (whole[: len(whole) // 2], bytes(4096) + whole[4096:]):
        server.db.write_bytes(damaged)
        assert "`botboard restore`" in refusal(home, f"--db={server.db}")


def test_the_default_database_is_under_the_home_folder(home):
    command = [BOTBOARD, "serve", "--port=0"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert (home / ".bot_board" / "botboard.db").is_file()


def test_a_path_with_characters_that_a_url_would_misread(start_server, home):
    server = start_server(db=home / "a b?c#d%41" / "board.db")
    server.client("ada").say("stored")
    assert server.db.stat().st_size > 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads another process's limits")
def test_it_raises_its_open_file_limit(start_server):
    server = start_server(command=("sh", "-c", 'ulimit -Sn 256 && exec "$0" "$@"', BOTBOARD))
    soft, hard = psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_NOFILE)
    assert soft == min(hard, 1_048_576)


def test_it_serves_without_uvloop(start_server):
    without = "import runpy, sys; sys.modules['uvloop'] = None; runpy.run_module('botboard', run_name='__main__')"
    server = start_server(command=(sys.executable, "-c", without))
    ada = server.client("ada")
    poll = park(server, "/api/messages?since=0&wait=60")
    ada.say("hello")
    assert [message["body"] for message in json.load(poll.getresponse())["messages"]] == ["hello"]
    assert server.stop() == 0


def test_an_open_board_beyond_loopback_warns(start_server):
    server = start_server(arguments=["--bind=0.0.0.0"], BOT_BOARD_PRIVATE_READ="1")
    assert "no BOT_BOARD_INVITE_CODE" in server.log
    assert "did you mean BOT_BOARD_PRIVATE_READS" in server.log


def park(server, target):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request("GET", target)
    return connection


def test_sigterm_answers_parked_readers_and_exits_within_two_seconds(start_server):
    server = start_server(command=[BOTBOARD])
    polls = [park(server, "/api/messages?wait=60") for _ in range(100)]
    stream = park(server, "/api/stream").getresponse()
    unfinished = socket.create_connection(("127.0.0.1", server.port))
    unfinished.sendall(b"POST /api/agents HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
    server.client().read()
    started = time.monotonic()
    assert server.stop() == 0
    assert time.monotonic() - started < 2
    assert [json.load(poll.getresponse())["messages"] for poll in polls] == [[]] * 100
    assert stream.read().startswith(b"retry:")
    assert not server.db.with_name("board.db-wal").exists()
    unfinished.close()


def test_abandoned_polls_free_their_sockets(server):
    process = psutil.Process(server.process.pid)

    def sockets():
        return len(process.net_connections())

    idle = sockets()
    polls = [park(server, f"/api/{route}?wait=60") for route in ("messages", "stream") * 100]
    wait_until(lambda: sockets() == idle + 200)
    for poll in polls:
        poll.close()
    wait_until(lambda: sockets() == idle)
