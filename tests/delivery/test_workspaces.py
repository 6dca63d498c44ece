"""No bot gets a tree that holds other work, with delivery on or off."""

import shutil
from pathlib import Path

import pytest

from tests.delivery.support import DISPATCH, SCRIPTS, SUBMIT
from tests.keeper.bots import git, make_repository

pytestmark = pytest.mark.slow

BLOCK = """botboard task claim t; echo whole > whole; git add .; git commit -qm Whole
echo half > half; botboard task block t --body Which?"""
LOOK = 'ls -A > "$HOME/seen-$BOT_TASK"'


@pytest.mark.parametrize("mode", ["merge", "off"])
@pytest.mark.parametrize("bots", [("ada",), ("ada", "bob")])
def test_half_an_edit_stays_with_its_task_and_new_work_starts_from_a_fresh_base(shop, mode, bots):
    shop.configure(mode=mode, review="none")
    shop.teach(offer_t=BLOCK, offer=f'{LOOK}; botboard task done "$BOT_TASK"', returned=LOOK, mention=LOOK)
    shop.start(*bots)
    shop.add()
    shop.when("blocked")
    shop.push({"newer": "x"})
    shop.add("typo")
    shop.when("done", "typo")
    assert {"half", "whole", "newer"}.intersection(shop.box.written("seen-typo").split()) == {"newer"}
    shop.post("/t/verdict", verdict="return", body="That one.")
    assert {"half", "whole"} <= set(shop.box.written("seen-t").split())
    assert "behind" in shop.prompt("mention") if mode == "off" else "It lacks 1 commits" in shop.prompt("returned")
    assert len(shop.main("branch", "--format=%(refname)")) == 1 + (mode == "merge")


@pytest.mark.parametrize("mode", ["merge", "off"])
def test_a_handoff_wakes_its_receiver_in_the_work(shop, mode):
    shop.configure(mode=mode)
    shop.teach(
        offer='botboard task claim t; echo half > half; botboard task handoff t --to bob --body "Yours."; sleep 0.5',
        assignment=LOOK,
    )
    shop.start("ada")
    shop.start("bob", BOT_ONLY_FROM="ada")
    shop.add()
    assert "half" in shop.box.written("seen-t").split()


def test_a_bot_on_another_box_goes_on_from_the_pushed_branch(shop, new_box):
    shop.teach(offer=BLOCK)
    shop.start("ada")
    shop.add()
    shop.when("blocked")
    shop.box.bot("stop", "--wait", "ada")
    other = new_box("other")
    shop.teach(other, **SCRIPTS)
    shop.start("bob", box=other)
    shop.post("/t/release")
    shop.when("done")
    assert {"whole", "t.txt"} <= set(shop.main())
    assert "has uncommitted changes" in shop.box.bot("gc") and "it holds no work" in other.bot("gc")


DAMAGE = {
    "a lock": lambda tree, own: (own / "index.lock").touch(),
    "its index": lambda tree, own: (own / "index").write_text("rubbish"),
    "its link": lambda tree, own: (tree / ".git").unlink(),
    "its record": lambda tree, own: tree.with_suffix(".json").write_text("[\0"),
    "git's folder": lambda tree, own: shutil.rmtree(own),
    "the folder": lambda tree, own: shutil.rmtree(tree),
    "the objects": lambda tree, own: [shutil.rmtree(path) for path in own.parent.parent.glob("objects/??")],
    "the repository": lambda tree, own: shutil.rmtree(own.parent.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_workspace_is_repaired_or_set_aside(shop, damage):
    shop.configure(review="none")
    shop.teach(offer=BLOCK, returned=f"echo x > more; {SUBMIT}")
    shop.start("ada")
    shop.add()
    shop.when("blocked")
    tree = Path(shop.runs()[0][3])
    DAMAGE[damage](tree, Path(git(tree, "rev-parse", "--absolute-git-dir")))
    shop.post("/t/return", body="Go on.")
    shop.when("done")
    assert ({"whole", "more"} <= set(shop.main()), len(shop.runs())) == (True, 2)
    kept = "half" in shop.main() or bool(list(tree.parent.glob("aside/*/half")))
    assert kept == (damage != "the folder")


def test_a_workspace_has_submodules_includes_and_setup_and_is_used_again_with_its_ignored_files(shop):
    library = make_repository(shop.box.home / "library", {"code": "x"})
    git(shop.checkout, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "vendor")
    shop.push({".worktreeinclude": ".env\n"})
    (shop.checkout / ".env").write_text("PORT=1")
    shop.configure(
        review="none", setup="mkdir -p deps; echo >> deps/installs; touch made", check="test -e vendor/code -a -e made"
    )
    count = 'wc -l < deps/installs > "$HOME/installs-$BOT_TASK"'
    shop.teach(offer=f'cat .env vendor/code > "$BOT_TASK.txt"; {count}; botboard task submit "$BOT_TASK"')
    shop.box.start_script(DISPATCH, "shop")
    for task_id in ("t", "u", "v"):
        shop.add(task_id)
        shop.when("done", task_id)
    assert (shop.main("show", "main:v.txt"), {".env", "made"}.intersection(shop.main())) == (["PORT=1x"], set())
    assert (shop.box.written("installs-v"), len({folder for *_, folder in shop.runs()})) == ("3", 1)
    assert git(shop.checkout, "status", "--porcelain") == "" and not (shop.checkout / "t.txt").exists()
