"""A git or a launcher that is killed in the middle of its work."""

import os
import shutil
import time
from pathlib import Path

import pytest

from botboard.client import Board
from botboard.core import supervised
from keeper import locks
from keeper.workspaces.repository import Repository
from tests.delivery.support import BUILD, SUBMIT
from tests.keeper.bots import is_alive
from tests.support.process import wait_until

pytestmark = pytest.mark.slow

DONE = "echo x > t.txt; git add .; git commit -qm New; botboard task done t --body Made."
GIT = shutil.which("git")
DIE = "kill -9 $$"


@pytest.fixture(autouse=True)
def unreviewed(shop):
    shop.configure(review="none")


def start_with_a_git_that(shop, does, *, at, during):
    """Once, when its words match the pattern `at` and the launcher is busy with `during`."""
    wrapper = shop.box.home / "bin/git"
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(f"""#!/bin/sh
case "$(cat "$HOME/.config/bot_board/bots/ada/busy" 2>/dev/null) $*" in {during}\\ {at})
  if mkdir "$HOME/struck" 2>/dev/null; then {does}; fi
esac
exec {GIT} "$@"
""")
    wrapper.chmod(0o755)
    return shop.start("ada", PATH=os.pathsep.join([str(wrapper.parent), os.defpath]))[0]


@pytest.mark.parametrize(
    ("during", "at", "does"),
    [
        ("check", "*rev-parse*origin/botboard/t*", DIE),
        ("merge", "*rev-parse*origin/botboard/t*", DIE),
        ("check", "*config\\ remote.origin.url", DIE),
        ("check", "*--no-ff*", f'{GIT} "$@" --no-commit; {DIE}'),
    ],
)
def test_a_git_that_was_killed_has_not_said_no(shop, during, at, does):
    shop.teach(offer=DONE)
    start_with_a_git_that(shop, does, at=at, during=during)
    shop.add()
    shop.when("done")
    assert (shop.box.home / "struck").exists()
    assert ("t.txt" in shop.main(), len(shop.runs()), list(shop.box.home.rglob("aside"))) == (True, 1, [])


def test_a_merge_that_the_remote_has_is_recorded_as_that_commit_and_its_branch_goes(shop):
    push_and_die = f'{GIT} "$@"; kill -9 $(cat "$HOME/.config/bot_board/bots/ada/pid"); exit'
    shop.add()
    start_with_a_git_that(shop, push_and_die, at="*push*:refs/heads/main", during="merge").wait(60)
    (shop.box.home / "struck").rmdir()
    merged = shop.main("rev-parse", "main")
    shop.push({"later": "x"})
    start_with_a_git_that(shop, DIE, at="*--is-ancestor*", during="merge")
    assert [shop.when("done")["change"]["merged_commit"]] == merged
    assert (shop.main("branch", "--format=%(refname:short)"), (shop.box.home / "struck").exists()) == (["main"], True)


def test_half_of_a_merge_with_the_base_is_not_taken_for_the_authors_work(shop):
    outside = 'cd "$HOME/shop"; echo whole > theirs; git add .; git commit -qm Theirs; git push -q origin main'
    shop.teach(offer=f"touch bad; ({outside}); {BUILD}", returned=f"rm -f bad; {SUBMIT}")
    start_with_a_git_that(shop, f'printf wh > "$2/theirs"; {DIE}', at="*--message=Merge\\ main*", during="shop")
    shop.add()
    shop.when("done")
    assert (shop.box.home / "struck").exists()
    assert (shop.main("show", "main:theirs"), [why for why, *_ in shop.runs()]) == (["whole"], ["offer", "returned"])


def test_a_git_that_outlives_its_launcher_keeps_others_out_of_its_workspace(shop):
    linger = 'echo "$$ $2" > "$HOME/orphan"; kill -9 $PPID; until [ -e "$HOME/go" ]; do sleep 0.02; done'
    launcher = start_with_a_git_that(shop, linger, at="*checkout\\ --quiet*", during="check")
    shop.add()
    pid, folder = shop.box.written("orphan").split()
    launcher.wait(60)
    is_taken = locks.is_taken(Path(f"{folder}.lock"))
    (shop.box.home / "go").touch()
    wait_until(lambda: not is_alive(pid))
    assert (is_taken, locks.is_taken(Path(f"{folder}.lock"))) == (True, False)


def test_a_workspace_is_let_go_if_git_dies_while_it_is_looked_at(shop):
    start_with_a_git_that(shop, DIE, at="*rev-list*HEAD\\ --glob*", during="shop")
    for task_id in ("t", "u"):
        shop.add(task_id)
        shop.when("done", task_id)
    assert (shop.box.home / "struck").exists()
    assert [lock for lock in shop.box.home.glob(".bot_board/workspaces/*/*.lock") if locks.is_taken(lock)] == []


@pytest.mark.parametrize("complaint", ['mkdir "$HOME/once" && echo missing', "echo missing $$"])
def test_a_clone_is_not_set_aside_for_what_fsck_says_while_others_commit(shop, complaint):
    wrapper = shop.box.home / "git"
    wrapper.write_text(f'#!/bin/sh\nif [ "$3" = fsck ]; then {complaint} >&2 && exit 2; fi\nexec {GIT} "$@"')
    wrapper.chmod(0o755)
    variables = {"HOME": str(shop.box.home), "PATH": os.pathsep.join([str(wrapper.parent), os.defpath])}
    repository = Repository(shop.box.home / "clone", variables, str(shop.remote))
    repository.fetch(lambda words: repository.git(*words))
    assert (repository.mend(), [repository.commit("main")]) == (False, shop.main("rev-parse", "main"))


@pytest.mark.parametrize("wrapper", ["", "env -i"])
def test_a_run_that_ignores_sigterm_is_gone_before_its_restarted_launcher_frees_the_work(box, wrapper):
    ticks = 'trap "" TERM; while :; do echo $1 >> "$2/ticks"; sleep 0.02; done'
    script = f"""{wrapper} sh -c '{ticks}' - "$BOT_TURN" "$HOME" """
    launcher = box.start_script(script)
    box.person.say("purge", channel="help")
    box.written("ticks")
    box.start_script(script, name="bob")
    launcher.kill()
    launcher.wait()
    box.start_script(script)
    wait_until(lambda: box.written("ticks").split().count("2") > 10)
    seen = box.written("ticks").split()
    assert seen == sorted(seen)


def test_the_time_to_tidy_up_ends_with_the_lease(home):
    until = time.monotonic() + 1.5, time.time() + 1.5
    command = ["sh", "-c", f"trap '' TERM; while :; do date +%s.%N >> {home}/ticks; sleep 0.02; done"]

    def should_cut():
        return time.time() > until[1] - 0.3

    supervised.run(command, home, {"HOME": str(home), "PATH": os.defpath}, should_cut, lease=lambda: until)
    assert float((home / "ticks").read_text().split()[-1]) < until[1] + 1


def test_a_claim_that_arrives_after_its_run_has_died_is_taken_up_at_once(shop):
    shop.teach(offer='echo $BOT_BOARD_TOKEN > "$HOME/token"; sleep 99', reminder=f"echo x > t.txt; {SUBMIT}")
    shop.start("ada")
    shop.add()
    late = Board(shop.box.server.url, shop.box.written("token"), None, None)
    shop.box.bot("kill", "ada")
    shop.box.turns(1)
    late.request("POST", "/api/tasks/t/claim", body={})
    shop.start("ada")
    shop.when("done", seconds=20)
    assert [why for why, *_ in shop.runs()] == ["offer", "reminder"]
