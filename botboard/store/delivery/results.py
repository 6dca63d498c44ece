"""What a launcher says of a turn's workspace: what it pushed after a run, or what a step found."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from botboard.core import addresses, delivery
from botboard.core.errors import Refusal
from botboard.store.base import Act, Connection, agents
from botboard.store.delivery import changes, merges, pull_requests, returns, steps, submitting
from botboard.store.delivery.changes import MOVING, Change, Transition
from botboard.store.messages import posting
from botboard.store.projects.areas import Project
from botboard.store.tasks import claims, records
from botboard.store.tasks.model import DEFAULT_TTL, ENDED, Task
from botboard.store.wakes import turns
from botboard.store.wakes.turns import Turn

LOG_BYTES_QUOTED = 4000

_REASONS = {
    "failed": "The check failed on it, merged with the base.",
    "conflict": "It conflicts with the base.",
    "unfinished": "Its workspace is amid a merge or a rebase, or conflicts with what was pushed to its branch.",
    "empty": "Its branch {branch} has no commit that the base lacks. If it needs no code, call it done.",
}


class Found(NamedTuple):
    thread_id: int
    # On the remote. None if the branch adds nothing to the base.
    head: str | None = None
    # The workspace holds nothing that is not pushed.
    is_pushed: bool = False
    # The rest is a step's.
    result: delivery.Result | None = None
    base_commit: str | None = None
    merged_commit: str | None = None
    passed_tree: str | None = None
    problem: str = ""
    log: str = ""
    is_flaky: bool = False
    files: Sequence[Mapping[str, Any]] | None = None


def record(act: Act, turn_id: int, found: Found, is_ok: bool) -> None:
    """Before the turn is finished. One that is no longer the launcher's has no say, except that it merged."""
    db, turn = act.db, turns.own(act.db, act.actor, turn_id)
    is_late = turn.outcome is not None or (turn.is_step and turn.is_cut)
    if all(item.thread_id != found.thread_id for item in turns.items(db, turn)) or turn.cause == "review":
        return
    task = records.of_thread(db, found.thread_id)
    if turn.is_step and task and (change := changes.find(db, task.id)):
        board = Act(db, agents.the_board(db, act.now), act.now)
        if found.result == "merged" and found.merged_commit and turn.outcome in (None, "abandoned"):
            _merged(board, turn, task, change, found)
        elif not is_late and change.stage in MOVING and (project := changes.delivering_project(db, task)):
            _after_step(board, turn, task, change, project, found)
    elif not turn.is_step and not is_late:
        if task is None and (found.head or not found.is_pushed) and is_ok:
            # Work must not be left on a branch that nobody knows of.
            with suppress(Refusal):
                task = claims.claim_thread(act, found.thread_id, DEFAULT_TTL).task
        if (task and task.status not in ENDED and task.assignee in (None, act.actor.handle)) or (
            task and (change := changes.find(db, task.id)) and change.holder == act.actor.id and found.is_pushed
        ):
            _after_run(act, task, found)


def _after_run(act: Act, task: Task, found: Found) -> None:
    db, project, change = act.db, changes.delivering_project(act.db, task), changes.find(act.db, task.id)
    if not project or not (change or found.head or not found.is_pushed) or (change and change.stage == "merged"):
        return
    change = change or changes.begin(db, task, project, act.now)
    if found.head and found.head != change.head:
        change = changes.add_author(db, submitting.note_head(act, task, change, found.head), act.actor.handle)
        if change.stage in MOVING:
            change = changes.apply(db, change, Transition.CHECK_AGAIN, act.now)
            submitting.end_turns_on(act, task, f"{act.actor.handle} pushed to its branch")
    if not found.is_pushed:
        return
    change = changes.note(db, change, holder=None)
    if not change.head and change.says_done and change.stage == "checking":
        submitting.finish_without_code(act, task, change)
    elif not change.head and task.is_waiting and change.stage == "building":
        changes.drop(db, change)


def _after_step(act: Act, turn: Turn, task: Task, change: Change, project: Project, found: Found) -> None:
    db, result = act.db, found.result
    change = submitting.note_head(act, task, change, found.head or change.head)
    task, change = records.get(db, task.id), changes.note(db, change, holder=None if found.is_pushed else change.holder)
    if found.files is not None and found.head:
        db.execute("INSERT OR REPLACE INTO diffs VALUES (?, ?, ?)", (task.id, found.head, json.dumps(found.files)))
    is_for_forge = result == "passed" and project.delivery["mode"] == "pull_request"
    if project.delivery["check"] or not is_for_forge:
        _note_check(db, turn, change, found)
    if result == "base_red":
        _report_red_base(act, turn, project, found)
        return steps.put_off(db, change, changes.RED_BASE, act.now, last_bot=turn.agent_id)
    sql = "DELETE FROM red_bases WHERE project = ? AND (base_commit IS NOT ? OR ?)"
    if (
        result in ("passed", "failed")
        and db.execute(sql, (project.slug, found.base_commit, result == "failed")).rowcount
    ):
        steps.hurry(db, project.slug)
    if is_for_forge:
        pull_requests.hand_over(act, changes.apply(db, change, Transition.CHECK_AGAIN, act.now), project)
    elif result == "passed" and change.stage == "checking":
        onward = Transition.ASK_FOR_REVIEW if changes.awaited(db, change, project) else Transition.QUEUE
        changes.apply(db, change, onward, act.now)
    elif result == "moved":
        changes.apply(db, change, Transition.CHECK_AGAIN, act.now)
    elif result == "empty" and change.says_done and not change.head:
        submitting.finish_without_code(act._replace(actor=agents.actor_named(db, task.assignee or "")), task, change)
    elif result in _REASONS:
        reason = _REASONS[result].format(branch=changes.branch_of(task.id))
        log = returns.fenced(delivery.end_of(found.log, LOG_BYTES_QUOTED))
        change = changes.note(db, change, head=None) if result == "empty" else change
        returns.send_back(act, task, change, project, reason, f"{log}\n\nSee {_link(turn)}.".strip())
    elif result != "pushed":
        _refused(act, turn, task, change, found)
    return None


def _note_check(db: Connection, turn: Turn, change: Change, found: Found) -> None:
    if found.result in ("passed", "merged", "failed", "conflict") or (found.result == "base_red" and found.log):
        row = (turn.id, change.task_id, found.head or change.head or "", found.result, found.is_flaky, found.log)
        db.execute(
            "INSERT OR IGNORE INTO checks (turn_id, task_id, head, result, is_flaky, log) VALUES (?,?,?,?,?,?)", row
        )


def _refused(act: Act, turn: Turn, task: Task, change: Change, found: Found) -> None:
    """It is no fault of the author's, so a person is told, once."""
    if change.tries < changes.MAX_TRIES:
        body = f"This cannot be pushed, and is tried again every few minutes. {found.problem} See {_link(turn)}."
        posting.record(
            act,
            task.thread_id,
            f"{body}\n\n{returns.fenced(delivery.end_of(found.log, 1000))}".strip(),
            {"task": task.id},
        )
    waiting = change._replace(tries=max(change.tries, changes.MAX_TRIES - 1))
    steps.put_off(act.db, waiting, found.problem, act.now, last_bot=turn.agent_id, passed_tree=found.passed_tree)


def _report_red_base(act: Act, turn: Turn, project: Project, found: Found) -> None:
    if not act.db.update("red_bases", "project = ?", (project.slug,), base_commit=found.base_commit):
        act.db.insert("red_bases", project=project.slug, base_commit=found.base_commit, turn_id=turn.id, since=act.now)
        text = (
            f"The base fails the check by itself, at {(found.base_commit or '')[:12]}. Changes wait until it is mended."
        )
        log = returns.fenced(delivery.end_of(found.log, LOG_BYTES_QUOTED))
        posting.record(act, project.slug, f"{text} See {_link(turn)}.\n\n{log}".strip(), {"turn": turn.id})


def _merged(act: Act, turn: Turn, task: Task, change: Change, found: Found) -> None:
    if change.stage != "merged":
        _note_check(act.db, turn, change, found)
        merges.record(act, task, change, found.head or change.head, found.merged_commit or "", f"See {_link(turn)}.")
        act.db.execute("DELETE FROM red_bases WHERE project = ?", (change.project,))
        steps.hurry(act.db, change.project)


def _link(turn: Turn) -> str:
    return f"[turn {turn.id}]({addresses.turn(turn.id)})"
