"""Changes that cannot go on by themselves."""

from collections.abc import Iterator

from botboard.core.clock import MINUTE
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.delivery import changes
from botboard.store.delivery.changes import NEVER, RED_BASE, Change
from botboard.store.tasks import records
from botboard.store.views.attention.items import MAX_OF_A_KIND, Item, make
from botboard.store.views.waits.fleet import Fleet
from botboard.store.wakes import places, resources, turns
from botboard.store.wakes.brakes import holds

WAITED_SECONDS = 30 * MINUTE


def listed(db: Connection, seen: LastSeen, in_hand: list[Change]) -> Iterator[Item]:
    fleet = Fleet(db, seen)
    red = db.execute("SELECT project, turn_id, since FROM red_bases").fetchall()
    moving = changes.moving(db) if red else []
    for project, turn_id, since in red:
        advice = "Push a fix, or ask a bot for one. Changes that fail on it wait, and no author is blamed."
        if waiting := next((own.task_id for own in moving if own.project == project and own.problem == RED_BASE), None):
            text = f"The base of {project} fails its check by itself."
            yield make("red_base", project, text, advice, since=since, verbs=["retry"], turn=turn_id, task=waiting)
    for change in (own for own in in_hand[:MAX_OF_A_KIND] if not own.is_with_forge or own.stage == "reviewing"):
        is_told = change.problem == RED_BASE and any(project == change.project for project, *_ in red)
        if not is_told and (why := _hindrance(fleet, change)):
            task = records.get(db, change.task_id)
            text = f"A change is stuck at {change.stage}: {task.title}"
            yield make("change", task.id, text, why, verbs=("retry", "return"), task=task.id, revision=task.revision)


def _hindrance(fleet: Fleet, change: Change) -> str | None:
    db, now = fleet.db, fleet.seen.now
    if change.retry_at == NEVER or change.tries >= changes.MAX_TRIES:
        return change.problem
    if now < change.since + WAITED_SECONDS:
        return None
    task = records.get(db, change.task_id)
    is_any_at_work = turns.on_thread(db, task.thread_id) or turns.select(
        db, "ended_at IS NULL AND project = ?", change.project
    )
    if is_any_at_work or holds.on(db, now, project=change.project):
        return None
    if change.holder and change.stage == "checking":
        holder = db.value("SELECT handle FROM agents WHERE id = ?", (change.holder,))
        return f"Only {holder}'s box has all of it. Start {holder} there, or send the task back to be done anew."
    needs = resources.needs_of(None if change.stage == "reviewing" else task)
    wait = fleet.in_place(places.of(db, task.channel or change.project), needs)
    wait = fleet.with_target(wait, task.thread_id)
    if change.is_confined and not wait.needs_a_person:
        return "A confined bot wrote it, so only a confined bot may run it. Start one with `--sandbox`."
    return wait.in_full if wait.needs_a_person else "No bot that could take it on is running. Start one."
