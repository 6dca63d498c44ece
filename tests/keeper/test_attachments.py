import pytest

from tests.keeper.bots import git, make_repository
from tests.support.files import PNG


@pytest.mark.slow
def test_a_bot_gets_its_threads_files_outside_its_checkout_and_only_for_the_turn(box):
    checkout = make_repository(box.home / "repo")
    (box.home / "shot.png").write_bytes(PNG)
    (box.home / "log").write_text("it broke")
    root = box.person.say("a screenshot", files=[box.home / "shot.png"])["id"]
    box.server.client("stranger").reply(root, "mine", files=[box.home / "log"])
    box.start_script('cp -r "$BOT_ATTACHMENTS" "$HOME/seen"', checkout, "--only-from", "pat")
    log = box.person.upload(box.home / "log", "../$(touch x) AGENTS.md")
    box.person.reply(root, "@ada look", attachments=[log["id"]])
    (turn,) = box.turns(1)
    seen = {path.name: path.read_bytes() for path in (box.home / "seen").iterdir()}
    assert {name[9:]: content for name, content in seen.items()} == {"shot.png": PNG, "_touch_x_AGENTS.md": b"it broke"}
    folder = box.folder("ada") / "attachments"
    assert all(f": {folder / name}\n" in box.prompt(turn) for name in seen)
    assert (turn["outcome"], folder.exists(), git(checkout, "status", "--porcelain")) == ("ok", False, "")
