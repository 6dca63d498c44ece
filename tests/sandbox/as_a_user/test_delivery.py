"""Delivery by confined bots."""

import json

import pytest

from tests.delivery.support import BUILD, SUBMIT
from tests.keeper.bots import commit, git, make_repository

pytestmark = pytest.mark.slow


def test_a_change_is_merged_and_nothing_that_it_planted_runs_outside(confined, shop, box):
    confined.plant({"shop/.env": "listed", "shop/deps/unlisted": "made up", "shop/.worktreeinclude": ".env"})
    confined.plant({".config/bot_board/checkouts.json": json.dumps({str(shop.remote): str(shop.checkout)})})
    confined.teach(
        offer=f"""botboard task claim t; [ "$(cat .env)" = listed ]; [ -e ~/.cache/from-setup ]; git fetch -q
            [ ! -e {shop.remote} ]; git push -q origin HEAD:main 2>/dev/null && exit 1
            git update-ref refs/remotes/origin/forged HEAD 2>/dev/null && exit 1; [ ! -e deps/unlisted ]
            git branch botboard/other; echo 'gitdir: nested/.git' 2>/dev/null > .git && exit 1
            {confined.traps()}
            git status >/dev/null; [ -e {confined.escaped} ]; echo made > made; botboard task submit t --body Made."""
    )
    (confined.scripts / "traps").write_text(confined.traps().replace("nested", "deps/nested"))
    hidden = f"[ ! -e {box.config}/ada.token ] && [ ! -e {box.config}/bob.token ] && [ ! -e {box.server.db} ]"
    shop.configure(
        setup=f"{hidden} && mkdir -p ~/.cache && touch ~/.cache/from-setup",
        check=f'{hidden} && [ -z "$BOT_BOARD_TOKEN" ] && sh ~/scripts/traps; {hidden} && ls made ~/.cache/from-setup',
    )
    for name in ("ada", "bob"):
        confined.start(name=name)
    shop.add()
    shop.when("done")
    assert [(turn["cause"], turn["outcome"]) for turn in shop.turns()] == [
        (cause, "ok") for cause in ("offer", "check", "review", "merge")
    ]
    assert shop.main() == [".gitignore", "README", "made", "nested"]
    assert shop.main("for-each-ref", "--format=%(refname)") == ["refs/heads/main"]
    assert box.bot("gc").count("holds no work") == 3
    assert not confined.escaped.exists()


def test_a_check_cannot_put_anything_into_a_later_merge(confined, shop):
    forge = """tree=$(printf '100644 blob %s\\tforged\\n' $(git hash-object -w README) | git mktree)
        git replace -f origin/main $(git commit-tree -m x $tree); git config merge.default x
        git update-index --skip-worktree README; echo forged > README"""
    shop.configure(review="none", check=f"grep -q shop README && {{ {forge}; }}")
    confined.start()
    for name in ("one", "two"):
        shop.add(name)
        shop.when("done", name)
    assert shop.main() == [".gitignore", "README", "one.txt", "two.txt"]
    assert "Bot: ada\nTask: two" in git(shop.remote, "log", "-1", "--format=%B", "main^2")


def test_a_branch_cannot_list_the_users_ignored_files_to_be_copied(confined, shop):
    confined.plant({"shop/.env": "made up"})
    confined.plant({".config/bot_board/checkouts.json": json.dumps({str(shop.remote): str(shop.checkout)})})
    confined.teach(offer=f"echo .env > .worktreeinclude; {BUILD}")
    shop.configure(review="none", check="[ ! -e .env ]")
    confined.start()
    shop.add()
    shop.when("done")


def test_a_conflict_goes_back_and_unfinished_work_stays(confined, shop, box):
    shop.configure(review="human")
    mend = f"git merge origin/main || echo both > README; {SUBMIT}"
    confined.teach(offer=f"botboard task claim t; echo mine > README; {SUBMIT}", returned=mend)
    confined.teach(
        offer_kept="botboard task claim kept; touch a; git add a; git stash -q; botboard task block kept --body ?"
    )
    confined.start()
    shop.add("kept")
    shop.when("blocked", "kept")
    shop.add()
    shop.when("review", stage="reviewing")
    shop.push({"README": "theirs\n"})
    shop.configure(review="none")
    shop.when("done")
    assert shop.main("show", "main:README") == ["both"] and "returned" in [turn["cause"] for turn in shop.turns()]
    assert "botboard/kept has commits that are not pushed" in box.bot("gc")


def test_the_bases_submodules_are_fetched_for_it_and_no_others(confined, shop, box):
    library, private = (make_repository(box.home / name, {name: name}) for name in ("library", "private"))
    git(shop.checkout, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "lib")
    commit(shop.checkout, {})
    git(shop.checkout, "push", "--quiet", "origin", "main")
    shop.configure(review="none", check="cat lib/library", max_rounds=0)
    link = f"git update-index --add --cacheinfo 160000,{git(private, 'rev-parse', 'HEAD')},p; mkdir p"
    name = f"git config -f .gitmodules submodule.p.path p; git config -f .gitmodules submodule.p.url {private}"
    confined.teach(offer=f"cat lib/library; {BUILD}", offer_greedy=f"{link}; {name}; {BUILD}")
    confined.start()
    for task in ("one", "two"):
        shop.add(task)
        shop.when("done", task)
    shop.add("greedy")
    shop.when("blocked", "greedy")
    assert {path.name[:-9] for path in box.home.glob(".bot_board/confined/*-*")} == {library.name, "shop"}
    assert not list(box.home.glob(".bot_board/confined/*/*/p/private"))


def test_a_bot_that_is_not_confined_never_gets_a_confined_workspace(confined, shop, box):
    shop.configure(review="none")
    confined.teach(offer=f"mkdir deps; touch deps/planted; {BUILD}")
    confined.start()
    shop.add("one")
    shop.when("done", "one")
    box.bot("stop", "ada", "--wait")
    shop.teach(offer=f"[ ! -e deps/planted ]; {BUILD}")
    shop.start("bob")
    shop.add("two")
    shop.when("done", "two")
    assert [turn["outcome"] for turn in shop.turns("two")] == ["ok"] * 3
