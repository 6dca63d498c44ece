"""From one request to merged code, with real launchers and real git."""

import subprocess
from collections import Counter

import pytest

from tests.delivery.support import BUILD, CHECK, DIAMOND, DISPATCH, SCRIPTS, SUBMIT
from tests.keeper import stand_ins
from tests.keeper.bots import git, make_repository
from tests.support.process import BOTBOARD, run, wait_until


def test_a_diamond_in_which_two_pieces_fail_together_is_merged_with_nobody_there(shop, tmp_path):
    shop.plan(DIAMOND)
    spend = """echo '{"type":"botboard.usage","cost_usd":0.15}'; """
    shop.teach(offer_one=f"touch left; {BUILD}", offer_two=f"touch right; {BUILD}", review=spend + SCRIPTS["review"])
    shop.teach(returned=f"git rm -q left; {SUBMIT}")
    shop.start("ada", "bob", "cal")
    parent = f"thread-{shop.person.say('Build the shop.', channel='shop')['id']}"
    assert shop.when("done", parent, seconds=120)["change"] is None

    runs = Counter(why for why, *_ in shop.runs())
    assert runs == Counter(offer=6, returned=1, children=1, review=runs["review"]) and runs["review"] in (5, 6)
    merges = shop.main("rev-list", "--first-parent", "main")
    for piece in DIAMOND:
        task, change = shop.task(piece["id"]), shop.change(piece["id"])
        assert (task["status"], task["parent"], change["merged_commit"] in merges) == ("done", parent, True)
        assert (
            change["reviews"][0]["reviewer"] != task["assignee_id"] and change["reviews"][0]["head"] == change["head"]
        )
        assert f"Bot: {task['assignee_id']}\nTask: {task['id']}" in git(
            shop.remote, "log", "-1", "--format=%B", change["head"]
        )
    git(tmp_path, "clone", "--quiet", shop.remote, "audit")
    for commit in merges:
        git(tmp_path / "audit", "checkout", "--quiet", commit)
        assert subprocess.run(CHECK, shell=True, cwd=tmp_path / "audit", capture_output=True).returncode == 0
    assert (len(merges), shop.main("branch", "--format=%(refname:short)"), shop.queue()) == (6, ["main"], [])
    assert "| Made top." in shop.prompt("children", parent) and "| Build the shop." in shop.prompt("review", "top")
    page = shop.person.request("GET", "/api/usage")["totals"]
    assert page["turns"] == sum(runs.values())
    shown = shop.box.bot("api", "GET", f"/tasks/{parent}", program=BOTBOARD, BOT_BOARD_URL=shop.box.server.url)
    assert f"{page['turns']} turns" in shown and f"${0.15 * runs['review']:.2f}" in shown


@pytest.mark.slow
def test_with_nothing_coming_back_it_takes_twelve_runs(shop):
    shop.plan(DIAMOND)
    shop.start("ada", "bob", "cal")
    shop.when("done", f"thread-{shop.person.say('Build the shop.', channel='shop')['id']}", seconds=120)
    assert Counter(why for why, *_ in shop.runs()) == {"offer": 6, "review": 5, "children": 1}


@pytest.mark.slow
def test_init_in_a_repository_with_no_remote_and_a_merge_that_waits_for_uncommitted_work(box):
    (box.home / ".gitconfig").unlink()
    files = {"README": "Mine.\n", ".gitignore": ".env\n", ".worktreeinclude": ".env\n"}
    repository = make_repository(box.home / "My App", files)
    # With this tag, git shortens the branch's name to heads/main.
    git(repository, "tag", "main")
    (repository / ".env").write_text("PORT=1\n")
    (repository / "README").write_text("Half a thought")
    said = """echo '{"type":"result","result":"Done."}'"""
    (stand_ins.install(box, "claude") / "claude").write_text(f"#!/bin/sh\n({DISPATCH}) >&2; {said}")
    (box.home / "offer").write_text('cp .env copied.txt; botboard task submit "$BOT_TURN_MESSAGE" --body Copied.')
    (box.home / "review").write_text(SCRIPTS["review"])

    def init(*words, stdin=""):
        done = run(
            box.home, BOTBOARD, "init", "--db", box.server.db, *words, stdin=stdin, cwd=repository, **box.variables
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "Delivery stays off" in init("--check", "test -e .env")
    assert "Started " in init("--bots", "1", stdin="y\n")
    task_id = f"thread-{box.person.say('Copy it.', channel='my-app')['id']}"
    (stuck,) = wait_until(lambda: box.person.request("GET", "/api/attention")["items"], 60, 0.05)
    assert "uncommitted changes" in stuck["advice"] and git(repository, "rev-list", "--count", "HEAD") == "1"
    git(repository, "commit", "--quiet", "--all", "--message=A whole thought")
    box.person.request(*stuck["actions"]["retry"].split())
    wait_until(lambda: box.person.request("GET", f"/api/tasks/{task_id}")["task"]["status"] == "done", 60, 0.05)
    assert ((repository / "copied.txt").read_text(), git(repository, "status", "--porcelain")) == ("PORT=1\n", "")
    assert git(repository, "log", "-1", "--format=%ae").endswith("@botboard.invalid")
    assert box.person.request("GET", f"/api/tasks/{task_id}/change")["change"]["reviews"][0]["is_author"]
