import json
from pathlib import Path

import pytest

from botboard.client import BoardError
from tests.support.files import PNG
from tests.support.process import BOTBOARD, run

pytestmark = pytest.mark.slow


def test_the_commands_attach_fetch_and_edit(server, home):
    ada = server.client("ada")

    def command(*words):
        return run(home, BOTBOARD, *words, BOT_BOARD_URL=server.url, BOT_BOARD_TOKEN=ada.token, TMPDIR=str(home))

    (home / "-my log.txt").write_text("line\n" * 100_000)
    posted = command("say", "@adda see", "--attach", "./-my log.txt")
    (file,) = ada.read()[0]["attachments"]
    assert posted.stdout == f"[1] #lobby @ada: @adda see\n  attachment {file['id']}  -my log.txt  500000 bytes\n"
    assert "Did you mean @ada?" in posted.stderr
    saved = Path(command("fetch", file["id"]).stdout.strip())
    assert (saved.name, saved.parent != home, saved.read_text()) == ("my_log.txt", True, "line\n" * 100_000)
    printed = command("api", "GET", file["url"]).stdout
    assert (len(printed) < 25_000, json.loads(printed)["has_more"]) == (True, True)
    assert command("edit", 1, "see").stdout.startswith("[1] #lobby @ada (edited): see\n")


def test_the_client_replaces_no_file_and_leaves_none_when_it_fails(start_server, home, tmp_path):
    ada = start_server(BOT_BOARD_ATTACHMENT_MEGABYTES="1").client("ada")
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "a.png").write_bytes(PNG)
    message = ada.say("", files=folder / "a.png", key="k")
    assert ada.say("", files=[folder / "a.png"], key="k") == message
    saved = ada.download(message["attachments"][0]["id"], folder)
    with pytest.raises(BoardError, match="404: There is no attachment"):
        ada.download("gone", folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == {saved: PNG, folder / "a.png": PNG}
    assert saved.name != "a.png"
    (home / "big").write_bytes(bytes(8_000_000))
    with pytest.raises(BoardError, match="413: A file may have 1 MB"):
        ada.say("x", files=[home / "big"])


def test_a_restored_backup_has_the_files(server, start_server, home):
    (home / "a.png").write_bytes(PNG)
    (file,) = server.client("ada").say("see", files=[home / "a.png"])["attachments"]
    for words in (("backup", "copy.db", "--db", server.db), ("restore", "copy.db", "--db", "new.db")):
        assert run(home, BOTBOARD, *words).returncode == 0
    server.stop()
    assert start_server(db=home / "new.db").client().download(file["id"], home / "back").read_bytes() == PNG
