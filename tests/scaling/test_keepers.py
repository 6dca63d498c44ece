"""A real server, keeper, launcher and git, set up by the commands that a person types."""

from contextlib import closing

import pytest

from botboard.client import BoardError
from tests.keeper import stand_ins
from tests.keeper.bots import Box, git, make_repository
from tests.support.api import ADMIN_KEY
from tests.support.process import BOTBOARD, wait_until

JOIN_KEY = "a-key-that-pods-join-with-0123456789"
PROJECT = {"slug": "game", "name": "Game", "purpose": "A game.", "repositories": [{"url": "github.com/o/game.git"}]}


@pytest.mark.slow
def test_a_bot_is_started_for_a_task_and_retired_once_its_work_is_pushed(box):
    def botboard(*words, **options):
        return box.bot(*words, program=BOTBOARD, BOT_BOARD_TOKEN=box.person.token, **options)

    def holdings():
        (project,) = box.person.request("GET", "/api/scaling/projects")["projects"]
        return [bot["holding"] for bot in project["bots"]]

    claude = stand_ins.install(box, "claude") / "claude"
    work = 'echo grey > hull; botboard task claim "$BOT_TASK" >&2; botboard task done "$BOT_TASK" --body Painted. >&2\n'
    claude.write_text(claude.read_text().replace("replay=", f"{work}replay=", 1))
    make_repository(box.github / "o/game.git")
    box.person.request("POST", "/api/projects", body=PROJECT)
    assert "KEEPER_MAX_BOTS" in box.keeper("run", expect=1, KEEPER_MAX_BOTS="many")
    assert "give --max too" in botboard("scale", "game", "--min", "1", expect=1)
    assert "No box takes bots" in botboard("scale", "game", "--max", "2")
    assert "0 to 2" in botboard("scale", "game", "--idle", "1s")
    box.start_keeper(KEEPER_MAX_BOTS="2", KEEPER_LABELS="gpu", BOT_WAIT="0.5")
    botboard("task", "create", "Paint", "--channel", "game", "--needs", "gpu", "--memory-mb", "10")
    assert box.turns(1)[0]["outcome"] == "ok"

    checkout = box.home / ".bot_board/workspace/game"
    wait_until(lambda: holdings() == [f"uncommitted changes in {checkout}"])
    git(checkout, "add", "--all")
    git(checkout, "commit", "--quiet", "--message=Paint")
    wait_until(lambda: holdings() == [f"commits that are not pushed in {checkout}"])
    (checkout / "hull").write_text("blue")
    git(checkout, "stash", "--quiet")
    git(checkout, "branch", "--move", "paint")
    git(checkout, "checkout", "--quiet", "--detach", "HEAD~")
    wait_until(lambda: holdings() == [f"stashed changes in {checkout}"])
    git(checkout, "stash", "drop", "--quiet")
    wait_until(lambda: holdings() == [f"commits that are not pushed in {checkout}"])
    git(checkout, "push", "--quiet", "origin", "paint")
    box.state_when("ada", "stopped")
    shown = botboard("scale")
    assert ("a piece of work waits" in shown, "has needed no bot" in shown) == (True, True), shown


@pytest.mark.slow
def test_a_task_is_built_reviewed_by_another_and_merged_with_no_bot_before_or_after(box):
    claude = stand_ins.install(box, "claude") / "claude"
    work = """if grep -q '"why": *"review"' "$BOT_TURN_FILE"; then botboard task approve "$BOT_TASK"
        else echo grey > hull; git add hull; git commit -qm Paint; botboard task submit "$BOT_TASK" --body Grey.; fi >&2
    """
    claude.write_text(claude.read_text().replace("replay=", f"{work}replay=", 1))
    remote, request = make_repository(box.github / "o/game.git"), box.person.request
    git(remote, "config", "receive.denyCurrentBranch", "updateInstead")
    request("POST", "/api/projects", body=PROJECT)
    request("PATCH", "/api/projects/game", body={"delivery": {"mode": "merge", "check": "test -f hull"}})
    request("PUT", "/api/projects/game/target", body={"max_bots": 3, "idle_seconds": 1})
    box.start_keeper(KEEPER_MAX_BOTS="3")
    request("POST", "/api/tasks", body={"id": "paint", "title": "Paint", "channel": "game"})
    wait_until(lambda: request("GET", "/api/tasks/paint")["task"]["status"] == "done", 90)
    assert (remote / "hull").read_text() == "grey\n"
    assert len({turn["bot"] for turn in box.turns(4) if turn["cause"] not in ("check", "merge")}) == 2
    wait_until(lambda: {bot["status"] for bot in box.host()["bots"]} == {"stopped"}, 60)


@pytest.mark.slow
def test_a_bot_whose_box_came_back_empty_keeps_its_name(start_server, home):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY, BOT_BOARD_JOIN_KEY=JOIN_KEY)
    person = server.client("pat", kind="human")
    person.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    person.request("POST", "/api/projects", body=PROJECT | {"repositories": []})
    person.request("PUT", "/api/projects/game/target", body={"min_bots": 1, "max_bots": 1})
    for number in (1, 2):
        (folder := home.with_name(f"disk-{number}") / "pod").mkdir(parents=True)
        with closing(Box(folder, server, person)) as pod:
            stand_ins.install(pod, "claude")
            keeper = pod.start_keeper(
                approved=False, KEEPER_JOIN_KEY=JOIN_KEY, KEEPER_MAX_BOTS="1", KEEPER_EPHEMERAL="on"
            )
            wait_until(lambda pod=pod: (pod.folder("ada") / "harness").exists(), 60)
            pod.state_when("ada", "waiting")
            person.say("@ada hello")
            assert pod.turns(number)[-1]["outcome"] == "ok"
            # Once it stands by, nobody can have its token replaced in this way.
            with pytest.raises(BoardError, match="No archive"):
                person.request("POST", "/api/fleet/bots/ada/token")
            keeper.terminate()
            keeper.wait(60)
    assert {event["bot"] for event in person.request("GET", "/api/scaling/events")["events"]} == {"ada"}
