"""An imported routine does not find again what it had found on the old board."""

import json

import pytest

from botboard.cli.main import main
from tests.importing.bot_board import LAST_FORM, WORKSPACES_FORM, OldBoard
from tests.routines.support import approved_runner, due, find

SCRIPT = {"name": "triage", "channel": "lobby", "check": "true", "prompt": "Do it.", "every": 60}
STATE = {"1": {"version": 1, "watermark": {"7": ["#9 open"]}, "job": {"watermark": "of a job that is not done"}}}


@pytest.fixture
def run_import(home, tmp_path, capsys):
    def run(*words, expect=0):
        assert main(["import", str(home / "old.db"), "--db", str(tmp_path / "board.db"), *map(str, words)]) == expect
        return "".join(capsys.readouterr())

    return run


def with_routines(home, *definitions, form=LAST_FORM):
    old = OldBoard(home / "old.db", form)
    old.add("project_admins", agent_id=9)
    for number, definition in enumerate(definitions, 1):
        old.add("routines", id=number, definition=definition, state="enabled", version=1)
    return old


async def enabled(board):
    """The runner, once the first routine is enabled."""
    pat = await board.join_as_admin("sam")
    await pat.post("/api/routines/1/approve", version=1)
    await pat.post("/api/routines/1/enable")
    return await approved_runner(board, pat)


@pytest.mark.parametrize("place", ["routines/state.json", "from-the-box.json"])
async def test_a_check_gets_the_watermark_of_its_last_finished_job(home, run_import, start_board, place):
    with_routines(home, SCRIPT, SCRIPT | {"name": "weekly"}).db.close()
    (home / "routines").mkdir()
    (home / place).write_text(json.dumps(STATE | {"2": {"watermark": None}, "8": {"watermark": 0}}))
    printed = run_import(*([] if place.startswith("routines") else ["--routines-state", home / place]))
    assert "may find old work again: weekly." in printed and "none of them came over: 8." in printed
    (check,) = await due(await enabled(await start_board()))
    assert json.loads(check["watermark"]) == STATE["1"]["watermark"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ('{"1": {"waterm', "not valid JSON"),
        ('{"name": "triage"}', "'name' where a routine's id"),
        ('{"1": 5}', "'1' where a routine's id"),
        (json.dumps({"1": {"watermark": "x" * 100_000}}), "routine 1 in"),
    ],
    ids=["missing", "cut short", "another file", "no state", "too large"],
)
def test_a_state_file_that_cannot_be_used_refuses_the_import(home, tmp_path, run_import, content, cause):
    with_routines(home, SCRIPT).db.close()
    if content:
        (home / "state.json").write_text(content)
    assert cause in run_import("--routines-state", home / "state.json", expect=1)
    assert list(tmp_path.glob("*board.db*")) == []


async def test_an_issue_that_a_bot_took_is_not_announced_again(home, run_import, start_board):
    recipe = {"type": "github-issues", "repo": "o/r", "project": "game", "batch": 50}
    old = with_routines(home, {"name": "issues", "channel": "game", "recipe": recipe}, form=WORKSPACES_FORM)
    old.add("agents", id=20, handle="routines", kind="cron")
    old.add("boards", id=2, slug="game", kind="channel")
    old.add("workspaces", id=7, slug="game", name="Game", board_id=2, owner_id=9)

    def announce(number, author=20, repo="O/r"):
        meta = {"routine": 1, "routine_item": {"repo": repo, "number": number}}
        return old.post(number * 10, 2, author, f"Issue {number} needs a taker.", meta=meta)

    old.post(11, 2, 3, "Mine.", reply_to=announce(1))
    old.add("thread_workers", thread_id=announce(2), agent_id=4)
    old.post(31, 2, 20, "Still open.", reply_to=announce(3))
    old.post(41, 2, 9, "Anyone?", reply_to=announce(4))
    old.post(51, 2, 3, "My run failed.", reply_to=announce(5), meta={"launcher": "bin/bot"})
    old.post(61, 2, 3, "Mine.", reply_to=announce(6, repo="o/other"))
    old.post(71, 2, 3, "Mine.", reply_to=announce(7, author=4))
    old.db.close()
    assert "watermark" not in run_import()
    board = await start_board()
    items = [{"number": number, "title": "Untaken on GitHub", "labels": []} for number in range(1, 8)]
    routine = await find(await enabled(board), work=True, items=items)
    announced = {item["number"] for item in routine["items"] if item["id"] > 71}
    assert announced == {3, 4, 5, 6, 7}
