import pytest

from tests.support.process import wait_until


@pytest.mark.slow
def test_gc_takes_ended_sessions_and_only_named_bots(box):
    box.start_script("true", name="box-bot-aaaa")
    box.start_script("true", name="milo")
    box.bot("stop", "milo")
    box.server.client("Box-Proj-7f2a")
    kept = ["keeper-my-box-1234.token", "scout.token", "scout.seen"]
    litter = ["stray.seen", "box-other-beef.token", "box-other-beef.sh", "skills/own/kit@main/x"]
    for name in (*kept, *litter, "Box-Proj-7f2a.token"):
        (box.config / name).parent.mkdir(parents=True, exist_ok=True)
        (box.config / name).touch()

    def left():
        return [name for name in (*kept, *litter, "Box-Proj-7f2a.token") if (box.config / name).exists()]

    assert "does not know" in box.bot("gc", "--dry-run") and len(left()) == 8
    assert ["has not seen" in box.bot("gc", "--dry-run", "--days", days) for days in ("1", "0")] == [False, True]
    box.bot("gc")
    assert left() == [*kept, "Box-Proj-7f2a.token"]
    assert "is running" in box.bot("gc", "milo", "box-bot-aaaa", expect=1)
    assert box.folder("milo").exists()
    box.bot("gc", "milo")
    assert [path.name for path in box.config.glob("bots/*")] == ["box-bot-aaaa"]
    assert not (box.config / "milo.token").exists()

    (box.config / "box-other-beef.token").touch()
    box.start_script("true", BOT_GC_DAYS="0")
    wait_until(lambda: "Box-Proj-7f2a.token" not in left())
    assert left() == [*kept, "box-other-beef.token"]
    assert (box.config / "box-bot-aaaa.token").exists()
