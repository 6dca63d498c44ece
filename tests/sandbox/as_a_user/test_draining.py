"""An ephemeral box saves a confined bot's work too, and runs nothing that the bot planted."""

import pytest

from tests.keeper.bots import git
from tests.keeper.test_draining import HALF, attached, shut_down

pytestmark = pytest.mark.slow

BLOCK = 'botboard task block t --body "Which one?"'


def work_and_shut_down(confined, shop, script):
    confined.teach(offer=script)
    keeper = confined.box.start_keeper(KEEPER_EPHEMERAL="on", KEEPER_GRACE="60")
    confined.start()
    shop.add()
    shop.when("blocked")
    assert "not saved" not in shut_down(keeper, 60)
    assert not confined.escaped.exists()


def test_from_a_workspace(confined, shop):
    work_and_shut_down(confined, shop, f"{HALF}; git stash -qu; echo 3 > later; {BLOCK}\n{confined.traps()}")
    assert {"committed", "later"} <= set(shop.main("ls-tree", "--name-only", "botboard/t"))
    (spare,) = shop.main("branch", "--list", "botboard/t.saved-*")
    assert "uncommitted" in shop.main("log", "-m", "--name-only", "--format=", spare)


def test_from_a_branch_of_its_own_making(confined, shop):
    aside = "git checkout -qb aside; touch tried; git add tried; git commit -qm Tried; git checkout -q -"
    work_and_shut_down(confined, shop, f"botboard task claim t; {aside}; {BLOCK}")
    (spare,) = shop.main("branch", "--list", "botboard/t.saved-*")
    assert "Tried" in shop.main("log", "--format=%s", spare)


def test_from_a_copy_of_a_checkout(confined, shop):
    shop.configure(mode="off")
    work_and_shut_down(confined, shop, f"{HALF}; {BLOCK}")
    git(shop.checkout, "pull", "--quiet", shop.person.download(attached(shop)[0], confined.home), "refs/unsaved")
    assert {"committed", "uncommitted"} <= set(git(shop.checkout, "log", "-m", "--name-only", "--format=").split())
