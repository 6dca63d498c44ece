"""A box that ran bot_board's launcher."""

import io
import os
import shutil
import tarfile
import time

import pytest

from botboard.client import Board
from tests.core.test_backups import botboard
from tests.importing.bot_board import LAST_FORM, OldBoard
from tests.keeper.bots import Box
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


def leave(box, token, **files):
    """ada's files, as bin/bot leaves them."""
    box.folder("ada").mkdir(parents=True, exist_ok=True)
    (box.config / "ada.token").write_text(f"{token}\n")
    for name, content in ({"harness": "claude", "pool": box.home / "pool"} | files).items():
        (box.folder("ada") / name).write_text(f"{content}\n")


def register(box):
    return box.person.request("POST", "/api/agents", body={"handle": "ada", "kind": "claude-code"})["token"]


def prompted(box):
    """All that ada has been asked, once she has got as far as a message that is posted now."""
    last = f"the last, {os.urandom(4).hex()}"
    box.person.say(f"@ada {last}")

    def prompts():
        text = "".join(path.read_text() for path in box.home.glob("prompt-*"))
        return last in text and text

    return wait_until(prompts, 30)


def test_what_the_old_launcher_ran_is_not_run_again_and_the_rest_is(box):
    token = register(box)
    held, done, _ = (box.person.say(f"@ada {words}")["id"] for words in ("put off", "drop the tables", "not seen"))
    leave(box, token, seen=done, held=f"{held}\tlobby\t{held}\tpat\tmention\t\t@ada put off")
    box.start_script("true")
    asked = prompted(box)
    assert ["put off" in asked, "drop the tables" in asked, "not seen" in asked] == [True, False, True]


def test_our_own_seen_is_no_cursor_until_the_old_launcher_has_run_again(box):
    box.start_script("true")
    box.bot("stop", "ada")
    (box.folder("ada") / "seen").write_text(str(box.person.say("@ada still to do")["id"]))
    box.start_script("true")
    assert "still to do" in prompted(box)
    box.bot("stop", "ada", "--wait")
    (box.folder("ada") / "seen").write_text(str(box.person.say("@ada done meanwhile")["id"]))
    (box.folder("ada") / "all.json").write_text("{}")
    box.start_script("true")
    assert "done meanwhile" not in prompted(box)


def test_what_the_old_launcher_left_before_an_earlier_release_ran_is_no_sign_of_it(box):
    token, waiting = register(box), box.person.say("@ada held by a pause")["id"]
    leave(box, token, seen=waiting + 1, board=box.server.url, **{"all.json": "{}"})
    os.utime(box.folder("ada") / "all.json", (time.time() - 3600,) * 2)
    box.person.say("The newest that it handled.")
    box.start_script("true")
    assert "held by a pause" in prompted(box)


def test_what_was_put_off_comes_along_when_we_move_a_bot_that_we_never_started(box):
    token = register(box)
    held, done = (box.person.say(f"@ada {words}")["id"] for words in ("put off", "drop the tables"))
    leave(box, token, seen=done, held=f"{held}\tlobby\t{held}\tpat\tmention\t\t@ada put off")
    box.bot("pack", "ada", "ada.tgz")
    shutil.rmtree(box.folder("ada"))
    box.bot("unpack", "ada.tgz")
    box.start_script("true")
    asked = prompted(box)
    assert ["put off" in asked, "drop the tables" in asked] == [True, False]


def test_a_cursor_from_another_board_hides_nothing(box):
    leave(box, register(box), seen=5000)
    box.person.say("@ada new here")
    box.start_script("true")
    assert "new here" in prompted(box)


def test_the_cursor_comes_with_an_archive_that_the_old_launcher_packed(box):
    token, done = register(box), box.person.say("@ada drop the tables")["id"]
    manifest = f"handle=ada\nharness=claude\nboard={box.server.url}\nmode=pool\nfrom=/w\n"
    with tarfile.open(box.home / "ada.tgz", "w:gz") as archive:
        for name, text in {"manifest": manifest, "token": token, "state/seen": f"{done}\n"}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    box.bot("unpack", "ada.tgz")
    box.start_script("true")
    assert "drop the tables" not in prompted(box)


def test_after_an_import_a_bot_gets_what_came_while_it_was_stopped(start_server, home):
    old, now = OldBoard(home / "old.db", LAST_FORM), time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
    old.add("boards", id=1, slug="lobby", kind="channel")
    for number, words in enumerate(("drop the tables", "answered already", "while stopped", "long ago"), start=1):
        old.post(number, 1, 9, f"@ada {words}", created_at="2020-01-01T00:00:00+00:00" if number == 4 else now)
        old.add("mentions", message_id=number, agent_id=3)
    old.post(5, 1, 3, "Done.", reply_to=2, created_at=now)
    old.post(6, 1, 9, "@ada during the last run", reply_to=1, created_at=now)
    old.add("mentions", message_id=6, agent_id=3)
    old.post(7, 1, 3, "The tables are gone.", reply_to=1, created_at=now)
    old.db.close()
    botboard(home, "import", "old.db", "--db", "board.db")
    server = start_server()
    box = Box(home, server, Board(server.url, "bb_Pat", token_file=None, cursor_file=None))
    try:
        leave(box, "bb_ada", seen=1)
        box.start_script("true")
        asked = prompted(box)
        turns = box.person.request("GET", "/api/turns")["turns"]
    finally:
        box.close()
    assert [words for words in ("answered already", "while stopped", "long ago") if words in asked] == ["while stopped"]
    assert {item["message_id"] for turn in turns for item in turn["items"]} == {3, 6, 8}


def test_nothing_starts_beside_the_old_launcher_or_takes_its_files(box):
    leave(box, register(box))
    (box.home / "bot").write_text('echo $$ > "$1/pid"; while sleep 0.1; do :; done')
    old = box.spawn("/bin/sh", "bot", box.folder("ada"))
    box.written(".config/bot_board/bots/ada/pid")
    for words in (("exec", "--name", "ada", "--", "true"), *((verb, "ada") for verb in ("stop", "kill", "pack", "gc"))):
        assert f"bot_board's launcher is running ada, as process {old.pid}" in box.bot(*words, expect=1)
    assert box.bot("ps", "--tsv").split("\t")[2:4] == ["running under bot_board", str(old.pid)]
    old.kill()
    old.wait()
    box.start_script("true")


def test_a_pid_that_was_used_again_keeps_nothing_from_starting(box):
    leave(box, register(box), pid=box.spawn("/bin/sh", "-c", "while sleep 0.1; do :; done").pid)
    os.utime(box.folder("ada") / "pid", (time.time() - 3600,) * 2)
    box.start_script("true")


def test_an_empty_watch_means_no_channels_until_the_default_is_asked_for(box):
    for flags, watched in ((["--watch", ""], []), ([], []), (["--default-watch"], ["all", "help"])):
        box.start_script("true", *flags)
        assert box.standby("ada")["watch"] == watched
        box.bot("stop", "ada")
    assert "not both" in box.bot("exec", "--watch", "ci", "--default-watch", "--", "true", expect=1)
