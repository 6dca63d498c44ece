"""What can go wrong between a submit and a merge, with real launchers and real git."""

import signal

import pytest

from tests.delivery.support import BUILD, SUBMIT
from tests.keeper.bots import git
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def unreviewed(shop):
    shop.configure(review="none")


def results(shop, task_id="t"):
    return [check["result"] for check in reversed(shop.change(task_id)["checks"])]


def test_a_failed_check_goes_back_with_its_log_and_after_the_last_round_to_a_person(shop):
    shop.configure(max_rounds=2)
    shop.teach(offer=f"touch bad; {BUILD}", returned=f"echo $BOT_TURN > try; {SUBMIT}")
    shop.start("ada")
    shop.add()
    shop.when("blocked")
    assert [why for why, *_ in shop.runs()] == ["offer", "returned", "returned"]
    assert "| checking\n| bad\n| It exited with 1." in shop.prompt("returned")
    assert [item["kind"] for item in shop.queue()] == ["blocked"]
    shop.teach(returned=f"rm bad; {SUBMIT}")
    shop.post("/t/return", body="Remove the bad file.")
    shop.when("done")
    assert "bad" not in shop.main()


def test_a_conflict_goes_back_and_is_resolved(shop):
    outside = 'cd "$HOME/shop"; echo theirs > README; git commit -qam Theirs; git push -q --no-verify origin main'
    shop.teach(offer=f"({outside}); echo ours > README; {BUILD}")
    shop.teach(returned=f"git merge origin/main || echo both > README; {SUBMIT}")
    shop.start("ada")
    shop.add()
    shop.when("done")
    assert "| These files conflict:\n| README" in shop.prompt("returned") and "git merge origin/main" in shop.prompt(
        "returned"
    )
    assert (results(shop), shop.main("show", "main:README")) == (["conflict", "passed", "merged"], ["both"])


def test_a_red_base_is_reported_once_and_blamed_on_nobody(shop):
    shop.push({"bad": "x"})
    shop.start("ada")
    for task_id in ("t", "u"):
        shop.add(task_id)
    wait_until(lambda: all(shop.task(own)["change"] and shop.change(own)["problem"] for own in "tu"), 60, 0.05)
    assert [item["kind"] for item in shop.queue()] == ["red_base"]
    git(shop.checkout, "rm", "--quiet", "bad")
    shop.push({})
    for task_id in ("t", "u"):
        shop.when("done", task_id)
    assert (sum("by itself" in own["body"] for own in shop.person.read("shop", limit=200)), shop.queue()) == (1, [])
    assert [why for why, *_ in shop.runs()] == ["offer", "offer"]


def test_a_check_that_hangs_is_ended_and_one_that_passes_on_a_second_try_is_flaky(shop):
    shop.configure(
        # The shell may outlive its `sleep` by a moment, and must not then use up the one failure.
        check='[ ! -e hang ] || { sleep 99; exit 1; }; [ ! -e t.txt ] || [ -e "$HOME/once" ] || ! touch "$HOME/once"',
        check_timeout=1,
    )
    shop.teach(offer=f"touch hang; {BUILD}", returned=f"rm hang; {SUBMIT}")
    shop.start("ada")
    shop.add()
    shop.when("done")
    assert "It was ended after 1 seconds." in shop.prompt("returned")
    assert [(own["result"], own["is_flaky"]) for own in shop.change()["checks"]] == [
        ("merged", False),
        ("passed", True),
        ("failed", False),
    ]


def test_a_refused_push_is_named_with_its_remedy_and_goes_through_later(shop):
    hook = shop.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\n! grep -q refs/heads/main")
    hook.chmod(0o755)
    shop.start("ada")
    shop.add()
    (stuck,) = wait_until(shop.queue, 60, 0.05)
    assert (stuck["kind"], "Let the bots' account push" in stuck["advice"], shop.task()["status"]) == (
        "change",
        True,
        "review",
    )
    hook.unlink()
    shop.when("done")
    assert len(shop.runs()) == 1


def test_a_base_that_moves_during_the_check_is_checked_again(shop):
    outside = 'cd "$HOME/shop" && echo x > right && git add . && git commit -qm Theirs && git push -q origin main'
    count = 'echo >> "$HOME/checks"; [ $(wc -l < "$HOME/checks") != 2 ]'
    shop.configure(check=f"{count} || ({outside}); ! {{ [ -e left ] && [ -e right ]; }}")
    shop.teach(offer=f"touch left; {BUILD}", returned=f"rm left; {SUBMIT}")
    shop.start("ada")
    shop.add()
    shop.when("done")
    assert (results(shop), "left" in shop.main()) == (["passed", "failed", "passed", "merged"], False)


def test_a_launcher_that_dies_just_after_its_push_merges_nothing_twice(shop):
    (launcher,) = shop.start("ada")
    hook = shop.remote / "hooks/post-receive"
    hook.write_text(f"#!/bin/sh\ngrep -q refs/heads/main && kill -{signal.SIGKILL.value} {launcher.pid}")
    hook.chmod(0o755)
    shop.add()
    launcher.wait(60)
    assert (shop.task()["status"], "t.txt" in shop.main()) == ("review", True)
    shop.start("ada")
    merges = shop.main("rev-list", "--first-parent", "main")
    assert shop.when("done")["change"]["merged_commit"] == merges[0]
    assert shop.main("rev-list", "--first-parent", "main") == merges


def test_work_that_was_submitted_by_a_launcher_that_died_before_it_pushed_is_not_lost(shop):
    shop.teach(offer=f'{BUILD}; echo more > forgotten; kill -9 $(cat "$HOME/.config/bot_board/bots/ada/pid"); sleep 99')
    (launcher,) = shop.start("ada")
    shop.add()
    launcher.wait(60)
    shop.start("bob", "ada")
    shop.when("done")
    assert ({"t.txt", "forgotten"} <= set(shop.main()), len(shop.runs())) == (True, 1)


def test_done_merges_what_was_committed_and_ends_at_once_what_changed_no_code(shop):
    done = "echo x > new; git add .; git commit -qm New; botboard task done t --body Made."
    shop.teach(offer_t=f"{done}; ! git push -q origin HEAD:main")
    shop.teach(offer_u='botboard task done u --body "It is seven."')
    shop.start("ada")
    for task_id in ("t", "u"):
        shop.add(task_id)
    assert (shop.when("done")["change"]["stage"], shop.when("done", "u")["change"]) == ("merged", None)
    assert [(turn["cause"], turn["outcome"]) for turn in shop.turns("u")] == [("offer", "ok")]
    assert ([turn["outcome"] for turn in shop.turns()], "new" in shop.main()) == (["ok"] * 3, True)


def test_odd_names_stay_text_and_what_is_huge_or_binary_is_summarised(shop):
    odd = (
        """echo '<b>x</b>' > './--output=$(touch pwned) "q" <i>.txt'; echo y > "$(printf 'a\\nb\\377')"; echo z > '*'"""
    )
    shop.teach(offer=f"{odd}; printf '\\0' > blob; seq 100000 > huge; {BUILD}")
    shop.start("ada")
    shop.post("", id="t", title="--no-verify $(touch pwned)", channel="shop")
    shop.when("done")
    files = {
        own["path"]: own["patch"] or own["summary"] for own in shop.person.request("GET", "/api/tasks/t/diff")["files"]
    }
    assert files == {
        "*": "@@ -0,0 +1 @@\n+z",
        '--output=$(touch pwned) "q" <i>.txt': "@@ -0,0 +1 @@\n+<b>x</b>",
        "a\nb\ufffd": "@@ -0,0 +1 @@\n+y",
        "blob": "A binary file.",
        "huge": "Too large to show.",
        "t.txt": "@@ -0,0 +1 @@\n+t",
    }
    assert list(shop.box.home.rglob("pwned")) == []
