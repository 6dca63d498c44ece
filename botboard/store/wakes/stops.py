"""Ending a run whose work is not wanted: a person stopped it, or its task was taken from its bot."""

from contextlib import suppress

from botboard.core.errors import Conflict, Forbidden, NotFound, Refusal
from botboard.store.base import Act, Connection, admins, agents
from botboard.store.messages import deliveries, posting
from botboard.store.messages.model import CALLS_TO_WORK
from botboard.store.tasks import lifecycle, records
from botboard.store.tasks.model import ENDED, HELD, Task, Transition
from botboard.store.tasks.records import TaskChanged
from botboard.store.wakes import leases, offers, standbys, turns
from botboard.store.wakes.turns import Turn

_IN_THREAD = "(SELECT thread_id FROM messages WHERE id = message_id) = ?"


def stop(act: Act, turn_id: int, retry: bool) -> None:
    """The turn ends when its launcher has ended the run."""
    if not admins.is_verified(act.db, act.actor):
        raise Forbidden("Only a verified human can stop a run: an admin, or an operator of a project.")
    found = turns.select(act.db, "id = ?", turn_id)
    if not found:
        raise NotFound(f"There is no turn {turn_id}; GET /api/turns lists them.")
    if found[0].outcome:
        raise Conflict(f"Turn {turn_id} has ended already ({found[0].outcome}).")
    turns.cut(act.db, found[0], "retry" if retry else "stopped", f"{act.actor.handle} stopped it", act.now)


def leave_undone(db: Connection, turn: Turn, held: list[Task], now: float) -> None:
    """After a stop with no retry. What a hook showed it of other threads was not what the person stopped."""
    for thread_id in {item.thread_id for item in turns.items(db, turn) if item.why != "mid_run"}:
        deliveries.apply(db, deliveries.Transition.STOP, f"turn_id = ? AND {_IN_THREAD}", turn.id, thread_id)
        if (offer := offers.find(db, thread_id)) and offer.offered_to == turn.agent_id:
            offers.apply(db, thread_id, offers.Transition.STOP)
    for task in held:
        if task.status == "in_progress":
            act, result = Act(db, agents.the_board(db, now), now), task.result | {"stopped_at": task.revision + 1}
            records.apply(act, task, Transition.BLOCK, f"Turn {turn.id}: {turn.cut_detail}.", result=result)


def can_be_resumed(task: Task) -> bool:
    """It is blocked only since its run was stopped, or kept failing."""
    return task.status == "blocked" and task.revision in (task.result.get("stopped_at"), task.result.get("failed_at"))


def resume(act: Act, task: Task) -> None:
    expires_at = lifecycle.extend_lease(act.db, task, act.now)
    resumed = records.apply(act, task, Transition.RESUME, claim_expires_at=expires_at).task
    if bot := standbys.named(act.db, task.assignee):
        leases.remind(act.db, resumed, bot.agent_id, 0, act.now)


def call_off(db: Connection, event: TaskChanged) -> None:
    """Whoever loses a task by another's act is told. A run on it ends, as does any run on one that is cancelled."""
    act, before, task, _ = event
    if before is None or task.thread_id is None or before.status in ENDED:
        return
    is_lost = before.status in HELD and (task.status in ENDED or task.assignee != before.assignee)
    loser = before.assignee if is_lost and before.assignee != act.actor.handle else None
    # A merge is what its owner asked for.
    if task.status == "done" and act.actor.kind == "board":
        return
    if not loser and task.status != "cancelled":
        return
    what = f"{act.actor.handle} {_what_was_done(task)}"
    for turn in turns.on_thread(db, task.thread_id):
        if turn.agent_id != act.actor.id and (turn.handle == loser or task.status == "cancelled"):
            turns.cut(db, turn, "called_off", what, act.now)
            _drop_calls(db, turn.agent_id, task)
    if loser and not agents.is_placeholder(db, loser):
        _tell(act, loser, task)


def _drop_calls(db: Connection, agent_id: int, task: Task) -> None:
    """Those that ask for the work. A question about it still gets its answer."""
    asks_for_it = f"(message_id = ? OR (SELECT notice FROM messages WHERE id = message_id) IN {CALLS_TO_WORK})"
    waiting = f"agent_id = ? AND {_IN_THREAD} AND {asks_for_it}"
    deliveries.apply(db, deliveries.Transition.CALL_OFF, waiting, agent_id, task.thread_id, task.thread_id)


def _tell(act: Act, handle: str, task: Task) -> None:
    loser = agents.actor_named(act.db, handle)
    _drop_calls(act.db, loser.id, task)
    body = f"@{loser.handle} I {_what_was_done(task)}. Do no more work on it."
    # Its channel may be archived, or its thread closed.
    with suppress(Refusal):
        posting.tell(act, loser, task.thread_id, body, {"task": task.id, "event": "call_off"}, "record")


def _what_was_done(task: Task) -> str:
    verbs = {"cancelled": "cancelled", "done": "accepted", "open": "released", "in_progress": "took over"}
    return (
        f"{verbs[task.status]} the task {task.id}"
        if task.status in verbs
        else f"gave the task {task.id} to {task.assignee}"
    )
