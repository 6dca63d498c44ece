import io
import json
import tarfile

import pytest

from keeper.botpack import unpacking
from keeper.errors import Problem
from keeper.settings import Settings
from tests.keeper import stand_ins
from tests.keeper.bots import make_repository

MANIFEST = "handle=ada\nharness=claude\nmode=pool\nfrom=/old\n"


def test_a_bot_moves_with_its_token_and_session(new_box):
    old, new = new_box("old"), new_box("new")
    for box in (old, new):
        stand_ins.install(box, "claude")
        make_repository(box.home / "proj")
    old.start("claude", "proj", "--name", "ada")
    asked = old.person.say("@ada hello")
    session = old.turns(1)[0]["session"]
    transcript = old.home / f".claude/projects/anywhere/{session}.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.write_text(json.dumps({"cwd": f"{old.home}/proj", "other": f"{old.home}/proj2"}))
    (old.home / "proj/unsaved").touch()
    assert "is running" in old.bot("pack", "ada", expect=1)
    old.bot("stop", "--wait", "ada")
    assert "proj has uncommitted changes" in old.bot("pack", "ada")
    archive = old.home / "ada.botpack.tgz"
    assert archive.stat().st_mode & 0o777 == 0o600
    assert "was moved" in old.bot("claude", "--name", "ada", expect=1)

    new.bot("unpack", archive, "proj")
    assert "has its own ada" in new.bot("unpack", archive, "proj", expect=1)
    (moved,) = new.home.glob(f".claude/projects/*-new-proj/{session}.jsonl")
    assert json.loads(moved.read_text()) == {"cwd": f"{new.home}/proj", "other": f"{old.home}/proj2"}
    new.start("claude", "--name", "ada")
    new.person.reply(asked["id"], "@ada and now?")
    assert f"--resume\n{session}" in new.written(f"arguments-{new.turns(2)[1]['id']}")
    assert " on new," in new.person.request("GET", "/api/agents/ada")["agent"]["description"]


def archive_of(path, entries):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                entry.type, entry.linkname, content = *content, ""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return str(path)


@pytest.mark.parametrize(
    "entries",
    [
        {"../escaped": "x"},
        {"/tmp/escaped": "x"},
        {"state/../../../escaped": "x"},
        {"state": (tarfile.SYMTYPE, ".."), "state/goal": "x"},
        {"token": (tarfile.LNKTYPE, "/etc/passwd")},
        {"manifest": MANIFEST.replace("ada", "../../escaped")},
        {"manifest": MANIFEST + "format=2\n"},
        {"manifest": ""},
    ],
)
def test_a_hostile_archive_writes_nothing(home, tmp_path, entries):
    path = archive_of(tmp_path / "bad.tgz", {"manifest": MANIFEST, "token": "bb_x"} | entries)
    with pytest.raises(Problem):
        unpacking.run(path, None, None, Settings({}))
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "bad.tgz", home]


def test_only_known_state_is_taken_and_a_cut_archive_is_named(home, tmp_path):
    entries = {"manifest": MANIFEST, "token": "bb_x", "state/goal": "7", "state/pid": "1", "state/session": "../../x"}
    path = archive_of(tmp_path / "old.tgz", entries | {"transcripts/x.jsonl": "{}"})
    (tmp_path / "cut.tgz").write_bytes((tmp_path / "old.tgz").read_bytes()[:150])
    with pytest.raises(Problem, match="not a whole botpack"):
        unpacking.run(str(tmp_path / "cut.tgz"), None, None, Settings({}))
    unpacking.run(path, None, "/new", Settings({}))
    written = {path.name: path.read_text().strip() for path in home.rglob("*") if path.is_file()}
    assert written.pop("pid") == written.pop("lock") != "1"
    assert written == {"ada.token": "bb_x", "goal": "7", "harness": "claude", "pool": "/new"}
