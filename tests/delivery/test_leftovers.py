"""What a setup, a model or a person leaves in a workspace or on the remote, and what must not come of it."""

import pytest

from botboard.pages import patches
from tests.delivery.support import BUILD, SUBMIT
from tests.keeper.bots import git, make_repository
from tests.support.process import wait_until

pytestmark = pytest.mark.slow

NEEDS = {"setup": "mkdir -p deps; cp needs deps/have", "check": "[ ! -e uses-b ] || grep -q b deps/have"}
# One short commit id in 27 is all digits, which `git stash apply` reads as a position in the stash.
STASH_WITH_A_NUMBER_FOR_AN_ID = """n=1700000000
until GIT_COMMITTER_DATE="$n +0000" git stash -q && git rev-parse --short stash | grep -qx '[0-9]*'
do git stash pop -q; n=$((n + 1)); done"""


@pytest.fixture(autouse=True)
def unreviewed(shop):
    shop.configure(review="none")
    shop.teach(returned='botboard task block "$BOT_TASK" --body Seen.')


def begin(shop, status, stage=None):
    shop.start("ada")
    shop.add()
    return shop.when(status, stage=stage)


def test_setup_runs_again_for_a_mended_change(shop):
    shop.push({"needs": "a\n"})
    shop.configure(**NEEDS)
    shop.teach(offer=f"touch uses-b; {BUILD}", returned=f"echo b >> needs; {SUBMIT}")
    begin(shop, "done")
    assert [why for why, *_ in shop.runs()] == ["offer", "returned"]


def test_setup_runs_again_for_a_base_that_has_moved(shop):
    shop.push({"needs": "a\nb\n"})
    shop.configure(review="human", **NEEDS)
    shop.teach(offer=f"touch uses-b; {BUILD}")
    begin(shop, "review", "reviewing")
    shop.push({"needs": "a\n"})
    shop.post("/t/approve")
    shop.when("blocked")
    assert "uses-b" not in shop.main()


def test_work_whose_branch_was_deleted_is_not_done(shop):
    shop.configure(review="human")
    shop.teach(offer="echo x > new; git add .; git commit -qm New; botboard task done t --body Made.")
    begin(shop, "review", "reviewing")
    git(shop.remote, "branch", "-D", "botboard/t")
    shop.post("/t/approve")
    shop.when("blocked")
    assert "no commit that the base lacks" in shop.prompt("returned")


def test_a_branch_that_was_reset_to_the_base_is_not_called_merged(shop):
    shop.configure(max_rounds=1)
    shop.teach(offer=f"touch bad; {BUILD}", returned="git reset -q --hard origin/main; botboard task submit t")
    assert begin(shop, "blocked")["change"]["merged_commit"] is None


def test_a_setup_that_installs_git_hooks_takes_no_guard_or_trailer_away(shop):
    shop.configure(setup="git config core.hooksPath .husky/_")
    shop.teach(
        offer="touch bad; git add .; git commit -qm Bad; git push -q origin HEAD:main || botboard task block t --body x"
    )
    begin(shop, "blocked")
    assert "bad" not in shop.main() and "Bot: ada" in git(shop.remote, "log", "-1", "botboard/t")


def test_a_lock_file_that_setup_touches_hinders_no_merge_and_an_edit_of_it_counts(shop):
    shop.push({"lock": "one\n"})
    shop.configure(setup="echo local >> lock")
    shop.teach(offer="botboard task block t --body Which?", returned="echo mine >> lock; botboard task submit t")
    begin(shop, "blocked")
    shop.push({"lock": "two\n"})
    shop.post("/t/return", body="That one.")
    shop.when("done")
    assert (shop.main("show", "main:lock"), {own["outcome"] for own in shop.turns()}) == (
        ["two", "local", "mine"],
        {"ok"},
    )


def test_a_reviewer_whose_fetch_failed_is_not_shown_other_code(shop, new_box):
    other = new_box("other")
    shop.configure(review="bot")
    shop.teach(other, review="botboard task approve t")
    shop.start("bob", box=other, BOT_STEPS="off")
    shop.person.say("@bob hello", channel="shop")
    other.turns(1)
    git(other.home, "config", "--file", ".gitconfig", f"url.{other.home}/unreachable.insteadOf", shop.remote)
    shop.teach(assignment=BUILD)
    shop.start("ada")
    # Or bob might be offered the task before ada is ready for it.
    shop.person.request("POST", "/api/pause", body={"scope": "fleet"})
    shop.add()
    shop.post("/t/assign", to="ada")
    shop.person.request("POST", "/api/resume", body={"scope": "fleet"})
    ended = wait_until(
        lambda: [own["outcome"] for own in shop.turns() if own["cause"] == "review" and own["outcome"]], 60, 0.05
    )
    assert (ended[0], len(other.written("runs").splitlines()), shop.task()["status"]) == ("unavailable", 1, "review")


def test_with_delivery_off_a_cancelled_half_edit_is_not_given_to_the_next_task(shop):
    shop.configure(mode="off")
    shop.teach(offer_t="botboard task claim t; echo half > half; botboard task block t --body Which?")
    shop.teach(offer='ls > "$HOME/seen"; botboard task done "$BOT_TASK"')
    begin(shop, "blocked")
    shop.post("/t/cancel")
    shop.add("typo")
    assert shop.box.written("seen") == "README"


def test_the_diff_shows_what_follows_a_carriage_return(shop):
    shop.teach(offer=f"printf '# a comment\\rprint(hidden)\\n' > a.py; {BUILD}")
    begin(shop, "done")
    patch = shop.person.request("GET", "/api/tasks/t/diff")["files"][0]["patch"]
    assert "hidden" in "".join(line.html for line in patches.lines(patch, "a.py"))


def test_a_stash_stays_with_its_work(shop):
    shop.teach(offer_t=f"echo half >> README; {STASH_WITH_A_NUMBER_FOR_AN_ID}; botboard task block t --body Which?")
    shop.teach(offer=f"git stash pop -q || true; {BUILD}")
    shop.teach(returned=f"""$(grep -o 'git stash apply [0-9a-f]*' "$HOME/prompt-$BOT_TURN"); {SUBMIT}""")
    begin(shop, "blocked")
    shop.add("typo")
    shop.when("done", "typo")
    assert "half" not in shop.main("show", "main:README")
    shop.post("/t/return", body="Go on.")
    shop.when("done")
    assert "half" in shop.main("show", "main:README")


def test_a_request_that_is_answered_with_uncommitted_edits_becomes_a_task(shop):
    shop.teach(offer_request='echo fixed > README; botboard say --reply-to "$BOT_TURN_MESSAGE" "Fixed it."')
    shop.start("ada")
    assert (
        shop.when("in_progress", f"thread-{shop.person.say('Fix the typo', channel='shop')['id']}")["assignee_id"]
        == "ada"
    )


def test_a_check_does_not_pass_on_an_ignored_file_that_a_model_left(shop):
    helper = "mkdir -p deps; touch deps/helper"
    shop.configure(review="bot", check="[ ! -e u.txt ] || [ -e deps/helper ]")
    shop.teach(offer_t=f"{helper}; {BUILD}", review=f"{helper}; botboard task approve $BOT_TASK")
    shop.start("ada", BOT_WORKSPACES="2")
    for task_id, status in (("t", "done"), ("u", "blocked")):
        shop.add(task_id)
        shop.when(status, task_id)
    assert shop.change("u")["checks"][0]["result"] == "failed"


def test_a_commit_in_a_submodule_is_still_there_after_a_block(shop):
    library = make_repository(shop.box.home / "library", {"code": "one"})
    git(shop.checkout, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "vendor")
    shop.push({})
    shop.teach(offer="cd vendor; echo two > code; git commit -qam Two; botboard task block t --body Which?")
    shop.teach(returned='cat vendor/code > "$HOME/seen"')
    begin(shop, "blocked")
    shop.post("/t/return", body="Go on.")
    assert shop.box.written("seen") == "two"
