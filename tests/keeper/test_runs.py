"""What a real launcher shows of a run, how it ends one, and what it keeps."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys

import psutil
import pytest

from botboard.core import supervised
from tests.keeper import stand_ins
from tests.keeper.bots import is_alive
from tests.support.process import BOTBOARD, wait_until

HOLD = 'echo $$ > "$HOME/running-$BOT_TURN"; until [ -e "$HOME/go" ]; do sleep 0.02; done'
SESSION = """printf '{"type":"botboard.result","session":"%s"}\\n' "${BOT_SESSION:-s$BOT_TURN}\""""


def events(box, turn=1):
    found = box.person.request("GET", f"/api/turns/{turn}/events", {"limit": 1000})["events"]
    return [(event["kind"], event["text"]) for event in found]


def fake_cli(box, cli, script):
    (stand_ins.install(box, cli) / cli).write_text(
        f'#!/bin/sh\necho "$@" > "$HOME/arguments-$BOT_TURN"\ncat > "$HOME/prompt-$BOT_TURN"\n{script}'
    )


def printing(*lines):
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(line))}\n" for line in lines)


def claude_says(block, tokens=100):
    message = {"id": str(block), "content": [block], "usage": {"input_tokens": tokens, "output_tokens": 10}}
    return {"type": "assistant", "session_id": "good", "message": message}


@pytest.mark.slow
def test_a_run_is_shown_as_it_goes_and_stopped_from_the_command_line(box):
    box.config.mkdir(parents=True)
    (box.config / "fleet.env").write_text("GH_TOKEN=s3cret-value\n")
    box.start_script(
        f'[ "$BOT_TURN" = 1 ] || exec echo "Fine, $BOT_MODEL."; echo "purging $GH_TOKEN"; {HOLD}', "--model", "big"
    )
    asked = box.person.say("@ada purge")
    pid = box.written("running-1")
    wait_until(lambda: ("text", "purging [secret]") in events(box))
    assert events(box)[0][0] == "prompt" and "| @ada purge" in events(box)[0][1]
    assert "purging [secret]" in box.bot("logs", "ada") and "turn 1: purging [secret]" in box.bot("ps")
    admin = {"BOT_BOARD_URL": box.server.url, "BOT_BOARD_TOKEN": box.person.token}
    assert "turn 1 of ada is being stopped" in box.bot("stop", "ada", program=BOTBOARD, **admin)
    assert (box.turns(1)[0]["outcome"], is_alive(pid), box.standby("ada")["state"]) == ("stopped", False, "waiting")
    box.bot("retry", asked["id"], program=BOTBOARD, **admin)
    assert box.turns(2)[1]["outcome"] == "ok"
    assert box.person.thread(asked["id"])[-1]["body"].endswith("\n\nFine, big.")


@pytest.mark.slow
def test_a_flood_keeps_its_start_and_its_end_and_a_box_can_keep_its_events(box):
    box.start_script("seq 60000")
    box.start_script("echo private", name="bob", BOT_EVENTS="usage")
    box.person.say("@ada count")
    box.turns(1)
    found, page = [], {"has_more": True, "cursor": ""}
    while page["has_more"]:
        page = box.person.request("GET", "/api/turns/1/events", {"cursor": page["cursor"], "limit": 1000})
        found += [event["text"] for event in page["events"]]
    assert (found[1], found[-1], "left out" in " ".join(found), len(found) < 10_000) == ("1", "60000", True, True)
    asked = box.person.say("@bob hello")
    box.turns(2)
    assert (events(box, 2), len(box.person.thread(asked["id"])), "private" in box.bot("logs", "bob")) == ([], 1, True)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "is_whole"), [("{", True), (" {", True), ("log", False)])
def test_only_a_line_of_json_is_held_whole_beyond_two_megabytes(home, start, is_whole):
    lines, command = [], [sys.executable, "-c", f"print({start!r} + 'x' * 3_000_000 + 'end')"]
    supervised.run(command, home, {"HOME": str(home), "PATH": os.defpath}, lambda: False, on_line=lines.append)
    (line,) = lines
    assert line.startswith(start) and line.endswith("end")
    assert len(line) > 3_000_000 if is_whole else len(line) < 2_200_000


@pytest.mark.slow
def test_a_cli_that_reports_success_and_never_exits_is_run_once(box):
    fake_cli(box, "claude", printing({"type": "result", "result": "Invoice sent."}) + HOLD)
    box.start("claude", "--name", "ada")
    asked = box.person.say("@ada send it")
    assert (box.turns(1)[0]["outcome"], is_alive(box.written("running-1"))) == ("ok", False)
    assert [message["body"][-13:] for message in box.person.thread(asked["id"])[1:]] == ["Invoice sent."]


@pytest.mark.slow
def test_silence_is_a_stall_unless_a_tool_is_running_and_the_session_and_tokens_are_kept(box):
    call = claude_says({"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "make"}})
    answer = {"type": "user", "message": {"content": [{"tool_use_id": "c", "content": "built"}]}}
    first = f"{printing(call)}sleep 1.5\n{printing(answer)}{HOLD}"
    fake_cli(
        box, "claude", f'if [ "$BOT_TURN" = 1 ]; then\n{first}\nfi\n{printing({"type": "result", "result": "Done."})}'
    )
    box.start("claude", "--name", "ada", BOT_STALL="0.7")
    box.person.say("@ada build")
    stalled, again = box.turns(2)
    assert (stalled["outcome"], stalled["input_tokens"], stalled["is_usage_floor"]) == ("stalled", 100, True)
    assert ("tool_result", "built") in events(box)
    assert (again["outcome"], "--resume good" in box.written("arguments-2")) == ("ok", True)


def test_each_piece_of_work_has_its_session_and_a_released_launchers_goes_on(box):
    box.start_script(SESSION)
    (box.folder("ada") / "session").write_text("old")
    conversation, count = box.person.conversation("ada")["slug"], iter(range(1, 99))

    def session_for(**where):
        message = box.person.say("@ada hello", **where)
        return message["id"], box.turns(next(count))[-1]["session"]

    (first, adopted), (second, fresh) = session_for(), session_for()
    assert (adopted, fresh, session_for(reply_to=first)[1], session_for(reply_to=second)[1]) == (
        "old",
        "s2",
        "old",
        "s2",
    )
    assert [session_for(channel=conversation)[1] for _ in range(2)] == ["s5", "s5"]
    assert box.bot("reset", "ada", "--thread", second) == "ada forgot 1 session\n"
    assert (session_for(reply_to=second)[1], session_for(reply_to=first)[1]) == ("s7", "old")
    assert box.bot("reset", "ada") == "ada forgot 3 sessions\n"
    assert session_for(reply_to=first)[1] == "s9"


def test_a_session_that_has_grown_large_is_renewed_with_a_summary(box):
    said = printing(claude_says({"type": "text", "text": "We chose UTC."}, 130_000), {"type": "result"})
    fake_cli(box, "claude", f'echo "$@" >> "$HOME/all"\n{said}')
    box.start("claude", "--name", "ada")
    asked = box.person.say("@ada one")
    box.turns(1)
    box.person.reply(asked["id"], "@ada two")
    renewed = box.turns(2)[1]
    assert ["--resume" in line for line in box.written("all").splitlines()] == [False, True, False]
    assert "from your last session\n| We chose UTC." in box.prompt(renewed) and "a standby bot" in box.prompt(renewed)
    assert (renewed["outcome"], renewed["input_tokens"]) == ("ok", 260_000)


@pytest.mark.parametrize("damage", ["", "\0\0\0", '{"a": [', "[1]", '{"id": 1, "s1": 7, "outcome": []}'])
@pytest.mark.slow
def test_damaged_state_files_cost_no_more_than_what_they_held(box, damage):
    folder = box.folder("ada")
    folder.mkdir(parents=True)
    for name in ("runs", "seen", "report", "totals", "threads", "holding", "doubted", "session", "pool", "harness"):
        (folder / name).write_text(damage)
    box.start_script(SESSION)
    box.person.say("@ada hello")
    assert box.turns(1)[0]["outcome"] == "ok"
    wait_until(lambda: (folder / "runs").read_text() == "1\n")


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")
def test_a_launcher_that_can_write_no_file_says_so_and_goes_on_when_it_can(box):
    launcher = psutil.Process(box.start_script("true").pid)
    unlimited = launcher.rlimit(psutil.RLIMIT_FSIZE)
    launcher.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited[1]))
    box.person.say("@ada hello")
    assert box.turns(1)[0]["outcome"] == "unavailable"
    launcher.rlimit(psutil.RLIMIT_FSIZE, unlimited)
    assert launcher.status() != psutil.STATUS_ZOMBIE
    box.bot("stop", "--wait", "ada")
    box.start("exec", "--name", "ada")
    assert box.turns(2)[1]["outcome"] == "ok"


@pytest.mark.slow
def test_where_processes_cannot_be_listed_the_process_group_is_ended(home):
    blind = "import psutil; psutil.PROCFS_PATH = '/nowhere'; from botboard.core import warden; import os, sys"
    ours, theirs = socket.socketpair()
    script = """(trap '' TERM; exec sleep 99) & echo $!; wait"""
    main = f"{blind}; os._exit(warden.main({theirs.fileno()}, '.', ['sh', '-c', {script!r}]))"
    with (
        ours,
        theirs,
        subprocess.Popen([sys.executable, "-c", main], pass_fds=[theirs.fileno()], stdout=subprocess.PIPE) as warden,
    ):
        child = int(warden.stdout.readline())
        ours.shutdown(socket.SHUT_WR)
        warden.wait(20)
    assert not is_alive(child)


def test_a_secret_is_masked_inside_json_and_a_password_inside_an_address(box):
    box.config.mkdir(parents=True)
    (box.config / "fleet.env").write_text('DB_KEY=pa"ss-w0rd-xyz\n')
    call = {"type": "tool_use", "id": "c", "name": "connect", "input": {"key": 'pa"ss-w0rd-xyz'}}
    said = {"type": "text", "text": "postgres://app:hunter2hunter2@127.0.0.1/x or madeuppgpass"}
    fake_cli(box, "claude", printing(claude_says(call), claude_says(said), {"type": "result"}))
    box.start("claude", "--name", "ada", DATABASE_URL=said["text"].split()[0], PGPASSWORD="madeuppgpass")
    box.person.say("@ada one")
    box.turns(1)
    shown = str(events(box))
    assert (shown.count("[secret]"), re.findall("w0rd|hunter2|madeup", shown)) == (3, [])
