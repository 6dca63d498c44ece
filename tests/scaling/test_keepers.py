"""A real server, keeper, launcher and git, set up by the commands that a person types."""

import pytest

from tests.keeper import stand_ins
from tests.keeper.bots import git, make_repository
from tests.support.process import BOTBOARD, wait_until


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
    project = {"slug": "game", "name": "Game", "purpose": "A game.", "repositories": [{"url": "github.com/o/game.git"}]}
    box.person.request("POST", "/api/projects", body=project)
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
    git(checkout, "push", "--quiet", "origin", "HEAD:refs/heads/paint")
    box.state_when("ada", "stopped")
    shown = botboard("scale")
    assert ("a piece of work waits" in shown, "has needed no bot" in shown) == (True, True), shown
