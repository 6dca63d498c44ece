"""Real ephemeral keepers that are told to shut down, with real launchers, workspaces and a remote."""

import random
import socket

import pytest

from keeper import bots
from keeper.daemon import draining
from tests.delivery.support import DISPATCH, SCRIPTS, SUBMIT
from tests.keeper import stand_ins
from tests.keeper.bots import KEEPER, commit, git
from tests.keeper.test_keeper import ask
from tests.support.process import wait_until

pytestmark = pytest.mark.slow

KEY = "a-join-key-that-is-long-enough"
CLAIM = 'botboard task claim "$BOT_TASK"'
HALF = f"{CLAIM}; echo 1 > committed; git add .; git commit -qm Half; echo 2 > uncommitted"
HANG = 'echo "$PWD" > "$HOME/hanging"; sleep 600'


@pytest.fixture(autouse=True)
def key(box):
    box.server.stop()
    box.server.variables["BOT_BOARD_JOIN_KEY"] = KEY
    box.server.start()


def start_pod(box, grace=16, **variables):
    """With the bot `ada`, whose model is the shop's scripts."""
    stand_ins.install_script(box, DISPATCH)
    variables |= {"KEEPER_EPHEMERAL": "on", "KEEPER_JOIN_KEY": KEY, "KEEPER_GRACE": str(grace)}
    keeper = box.start_keeper(approved=False, **variables)
    wait_until(lambda: box.host()["approved"] and box.host()["reporting"] and box.host()["cores"])
    if not box.folder("ada").exists():
        ask(box, harness="claude")
    box.state_when("ada", "waiting")
    return keeper


def shut_down(keeper, grace=16):
    keeper.terminate()
    assert keeper.wait(grace) == 0
    return keeper.output()


def attached(shop, task_id="t"):
    messages = shop.person.request("GET", f"/api/threads/{shop.task(task_id)['thread_id']}")["messages"]
    return [file["id"] for message in messages for file in message.get("attachments", ())]


def test_a_run_ends_in_its_own_time_and_its_bot_is_back_with_the_box(shop, box):
    shop.configure(review="none")
    shop.teach(offer=f'{CLAIM}; env > "$HOME/began"; until [ -e "$HOME/go" ]; do sleep .1; done; : > t.txt; {SUBMIT}')
    keeper = start_pod(box, grace=600)
    shop.add()
    assert KEY not in box.written("began")
    keeper.terminate()
    wait_until(lambda: box.host()["phase"] == "draining")
    (box.home / "go").touch()
    assert keeper.wait(30) == 0
    assert (box.host()["phase"], shop.task()["status"], box.bot("ps", "--tsv")) == ("left", "review", "")
    start_pod(box)
    shop.when("done")
    assert "t.txt" in shop.main()


def test_a_run_that_outlasts_the_grace_period_is_finished_on_another_box(shop, box, new_box):
    shop.configure(review="none")
    shop.teach(offer=f"{HALF}; {HANG}")
    keeper = start_pod(box)
    shop.add()
    box.written("hanging")
    other = new_box("other")
    shop.teach(other, **SCRIPTS)
    shop.start("bob", box=other)
    assert "was pushed to botboard/t" in shut_down(keeper)
    assert shop.when("done")["assignee_id"] == "bob"
    assert {"committed", "uncommitted", "t.txt"} <= set(shop.main())
    assert (shop.turns()[0]["outcome"], shop.queue()) == ("stopped", [])


def test_work_that_cannot_go_on_its_branch_is_saved_beside_it_or_on_the_board(shop, box):
    shop.teach(offer=f'{HALF}; git stash -qu; botboard task block t --body "Which one?"; echo "$PWD" > "$HOME/was"')
    keeper = start_pod(box, grace=60)
    shop.add()
    shop.when("blocked")
    workspace = box.home / box.written("was")
    shop.post("/t/cancel", body="Not needed.")
    (workspace / "stale").write_text("3")
    head = shop.main("rev-parse", "botboard/t")
    shut_down(keeper)
    (spare,) = shop.main("branch", "--list", "botboard/t.saved-*")
    assert shop.main("rev-parse", "botboard/t") == head
    assert {"committed", "uncommitted", "stale"} <= set(shop.main("log", "-m", "--name-only", "--format=", spare))
    # The same work is not saved twice.
    assert "the work in" not in shut_down(start_pod(box, grace=60))

    keeper = start_pod(box, grace=60)
    (workspace / "later").write_text("4")
    (shop.remote / "hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    (shop.remote / "hooks/pre-receive").chmod(0o755)
    assert "was attached to thread" in shut_down(keeper)
    git(shop.checkout, "pull", "--quiet", "origin", "botboard/t")
    git(shop.checkout, "pull", "--quiet", shop.person.download(attached(shop)[0], box.home), "refs/unsaved")
    assert ((shop.checkout / "later").read_text(), box.host()["unsaved"]) == ("4", [])

    keeper = start_pod(box, grace=60)
    (workspace / "large").write_bytes(random.Random(0).randbytes(27_000_000))
    assert f"not saved: {workspace}" in shut_down(keeper, 60)
    assert str(workspace) in box.host()["unsaved"][0] and "silent" in [item["kind"] for item in shop.queue()]


def test_work_that_conflicts_with_its_branch_overwrites_nothing(shop, box):
    shop.teach(offer=f'{HALF}; botboard task block t --body "Which one?"')
    keeper = start_pod(box, grace=60)
    shop.add()
    shop.when("blocked")
    git(shop.checkout, "pull", "--quiet", "origin", "botboard/t")
    theirs = commit(shop.checkout, {"uncommitted": "a person's"})
    git(shop.checkout, "push", "--quiet", "origin", "HEAD:botboard/t")
    shut_down(keeper)
    (spare,) = shop.main("branch", "--list", "botboard/t.saved-*")
    assert (shop.main("rev-parse", "botboard/t"), shop.main("show", f"{spare}:uncommitted")) == ([theirs], ["2"])
    assert spare in shop.person.request("GET", f"/api/threads/{shop.task()['thread_id']}")["messages"][-1]["body"]


def test_a_box_whose_bots_name_is_now_used_elsewhere_leaves_that_bots_branch_alone(shop, box):
    shop.teach(offer=f'{HALF}; botboard task block t --body "Which one?"')
    keeper = start_pod(box, grace=60)
    shop.add()
    box.turns(1)
    ask(box, run=False)
    box.state_when("ada", "stopped")
    head = shop.main("rev-parse", "botboard/t")
    # As when the board starts it on another box.
    bots.connect(box.person.url, (box.config / "ada.token").read_text().strip()).request("POST", "/api/me/rotate")
    shut_down(keeper)
    (spare,) = shop.main("branch", "--list", "botboard/t.saved-*")
    assert (shop.main("rev-parse", "botboard/t"), shop.main("show", f"{spare}:uncommitted")) == (head, ["2"])


def test_where_nobody_has_allowed_a_push_the_work_is_attached_to_its_thread(shop, box):
    shop.configure(mode="off")
    shop.teach(offer=f'{HALF}; botboard task block t --body "Which one?"')
    keeper = start_pod(box, grace=60)
    shop.add()
    shop.when("blocked")
    shut_down(keeper)
    git(shop.checkout, "pull", "--quiet", shop.person.download(attached(shop)[0], box.home), "refs/unsaved")
    assert [(shop.checkout / name).read_text() for name in ("committed", "uncommitted")] == ["1\n", "2\n"]
    assert (shop.main("branch", "--format=%(refname:short)"), len(shop.turns())) == (["main"], 1)


def test_a_remote_that_hangs_leaves_time_to_attach_the_work_of_every_workspace(shop, box):
    shop.teach(offer=f'{HALF}; botboard task block "$BOT_TASK" --body "Which one?"')
    keeper = start_pod(box, grace=20)
    names = ("t", "u", "v", "w", "x")
    for name in names:
        shop.add(name)
        shop.when("blocked", name)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        git(box.home, "config", "--global", f"url.git://127.0.0.1:{silent.getsockname()[1]}/.insteadOf", shop.remote)
        shut_down(keeper, 20)
    assert box.host()["unsaved"] == []
    assert [len(attached(shop, name)) for name in names] == [1] * len(names)


def test_with_the_board_away_the_work_still_reaches_the_remote(shop, box):
    shop.teach(offer=f"{HALF}; {HANG}")
    keeper = start_pod(box, grace=24)
    shop.add()
    box.written("hanging")
    box.server.stop()
    assert "the board does not know" in shut_down(keeper, 24)
    (spare,) = shop.main("branch", "--list", "botboard/t.saved-*")
    assert {"committed", "uncommitted"} <= set(shop.main("ls-tree", "--name-only", spare))


def test_a_pod_is_not_ready_on_the_report_of_the_one_before_it(box):
    box.keeper("once")
    assert (box.config / "keeper/reported").exists()
    box.server.stop()
    keeper = box.spawn(KEEPER, "run")
    wait_until(lambda: "trying again" in keeper.output())
    assert not (box.config / "keeper/reported").exists()


def test_a_wrong_key_is_named(box):
    assert "KEEPER_JOIN_KEY is not" in box.keeper("once", expect=1, KEEPER_JOIN_KEY="another")
    assert box.host() is None


@pytest.mark.parametrize("has_token", [False, True])
def test_a_keeper_that_the_board_refuses_does_not_wait_to_tell_it_of_its_end(box, has_token):
    if has_token:
        box.keeper("once")
    keeper = box.spawn(KEEPER, "run", KEEPER_EPHEMERAL="on", KEEPER_JOIN_KEY="another", KEEPER_GRACE="10m")
    wait_until(lambda: "KEEPER_JOIN_KEY is not" in keeper.output())
    assert ("has not joined" in box.keeper("doctor", expect=1)) != has_token
    assert "shut down" in shut_down(keeper, draining.LAST_REPORT_SECONDS - 1)
