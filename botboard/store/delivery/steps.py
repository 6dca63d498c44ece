"""Handing checks and merges to launchers. A repository's base takes one merge at a time, in the order of approval."""

import json
from contextlib import suppress

from botboard.core.errors import Conflict, Forbidden
from botboard.store.base import Act, Actor, Connection, admins
from botboard.store.delivery import changes, pull_requests, reviews
from botboard.store.delivery.changes import MOVING, NEVER, Change, Transition
from botboard.store.projects import areas
from botboard.store.projects.areas import Project
from botboard.store.projects.setup import DeliveryConfigured
from botboard.store.tasks import model, records
from botboard.store.tasks.model import ENDED, Task
from botboard.store.wakes import batches, briefing, resources, turns
from botboard.store.wakes.batches import Batch, BatchItem, Bots
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.briefing import Workspace
from botboard.store.wakes.gaps import ClockChecked
from botboard.store.wakes.outcomes import TurnReported
from botboard.store.wakes.standbys import Standby

LONGEST_PAUSE_SECONDS = 300
FILES_NAMED = 60


def assign(db: Connection, idle: Bots, now: float) -> list[Batch]:
    due = changes.due_for_a_step(db, now)
    if not due or not (free := [bot for bot in idle() if bot.launcher]):
        return []
    merging = (
        areas.find_project(db, own.project or "") for own in turns.select(db, "ended_at IS NULL AND cause = 'merge'")
    )
    queues_in_use, assigned = {_queue_of(project) for project in merging if project}, list[Batch]()
    load = resources.Load(db)
    for change in sorted(due, key=lambda own: own.stage != "merging"):
        if not free or len(assigned) == batches.MAX_BATCHES_IN_A_PASS:
            break
        task = records.get(db, change.task_id)
        project = changes.delivering_project(db, task)
        if not project or (change.stage == "merging" and _queue_of(project) in queues_in_use):
            continue
        if any(
            turn.is_step or (turn.handle == task.assignee and turn.cause != "review")
            for turn in turns.on_thread(db, task.thread_id)
        ):
            continue
        item = batches.item_for(db, "merge" if change.stage == "merging" else "check", task)
        able = [
            bot
            for bot in free
            if may_take(bot, change, item)
            and load.has_memory(bot, task.memory_mb)
            and not holds.is_paused(db, now, bot=bot.handle, project=project.slug)
        ]
        if able:
            bot = min(able, key=lambda own: (own.agent_id == change.last_bot, own.handle != task.assignee))
            free.remove(bot)
            assigned.append(Batch(bot, [item], is_full=True))
            queues_in_use |= {_queue_of(project)} if change.stage == "merging" else set()
    return assigned


def open_workspace(db: Connection, bot: Standby, item: BatchItem, now: float) -> Workspace | None:
    if not (item.place.delivers and item.place.area):
        return None
    project, task = item.place.area.project, item.task
    change = changes.find(db, task.id) if task else None
    is_building = item.why not in ("review", *batches.STEPS)
    is_own = is_building and (task is None or (task.assignee in (None, bot.handle) and task.status not in ENDED))
    if task and is_own and task.claimed_at:
        change = changes.note(db, change or changes.begin(db, task, project, now), holder=bot.agent_id)
    may_check = bot.takes_steps and not item.place.shuts_out(bot) and (not change or change.may_be_run_by(bot))
    return {
        "url": project.repositories[0]["url"],
        "settings": project.delivery,
        "branch": changes.branch_of(task.id if task else f"thread-{item.root.id}"),
        "thread_id": item.root.id,
        "is_own": is_own,
        "head": change.head if change else None,
        "step": ("merge" if item.why == "merge" else "check" if may_check else "push")
        if item.why in batches.STEPS
        else None,
        "must_push": item.why == "check" and change is not None and change.holder is not None,
        "red_base": db.value("SELECT base_commit FROM red_bases WHERE project = ?", (project.slug,)),
        "passed_tree": change.passed_tree if change else None,
        "notes": _notes(db, bot, task, item.why) if task and item.why not in batches.STEPS else {},
    }


def count_try(db: Connection, event: TurnReported) -> None:
    """Of a step or a review that has ended, and left its change where it was."""
    turn, report, now = event
    task = records.of_thread(db, turn.message_id) if turn.is_step or turn.cause == "review" else None
    change = changes.find(db, task.id) if task else None
    stage = {"check": "checking", "merge": "merging", "review": "reviewing"}.get(turn.cause)
    if not (task and change) or change.stage != stage or (turn.is_step and report.outcome == "ok"):
        return
    if change.since > turn.started_at or (turn.cause == "review" and "bot" in changes.approvals(db, change)):
        return
    if report.outcome == "stopped" and turn.cut_reason == "stopped":
        changes.note(db, change, retry_at=NEVER, problem=f"{turn.cut_detail} (turn {turn.id}).")
    elif turn.is_step and not turn.is_cut:
        put_off(db, change, report.detail or report.outcome, now, last_bot=turn.agent_id)
    elif report.outcome == "ok" or report.uses_a_try:
        retry_at = NEVER if change.tries + 1 >= changes.MAX_TRIES else None
        problem = f"{turn.handle} gave no verdict (turn {turn.id})."
        changes.note(db, change, tries=change.tries + 1, retry_at=retry_at, last_bot=turn.agent_id, problem=problem)


def put_off(db: Connection, change: Change, problem: str, now: float, **columns: object) -> None:
    """A step costs no model, so it is never given up."""
    retry_at = now + min(2 ** min(change.tries, 10), LONGEST_PAUSE_SECONDS)
    changes.note(db, change, tries=change.tries + 1, retry_at=retry_at, problem=problem, **columns)


def retry(act: Act, task_id: str) -> None:
    """Now. A base that was red is checked again too."""
    if not admins.is_verified(act.db, act.actor):
        raise Forbidden("Only a verified human can ask for another try: an admin, or an operator of a project.")
    change = changes.find(act.db, records.get(act.db, task_id).id)
    if not change or change.stage not in MOVING:
        raise Conflict(f"The task {task_id} has no change that is being checked, reviewed or merged.")
    changes.note(act.db, change, tries=0, retry_at=None, problem=None)
    act.db.execute("UPDATE red_bases SET base_commit = NULL WHERE project = ?", (change.project,))


def give_up_unpushed(act: Act, bot: Actor, why: str) -> None:
    """The bot's box is gone for good, so what it submitted and never pushed has to be done again."""
    for change in changes.select(act.db, f"stage IN {MOVING} AND stage = 'checking' AND holder = ?", bot.id):
        changes.note(act.db, change, holder=None)
        records.apply(act, records.get(act.db, change.task_id), model.Transition.RELEASE, why)


def next_retry(db: Connection, now: float) -> float | None:
    deadline: float | None = db.value(
        f"""SELECT min(at) FROM (SELECT retry_at AS at FROM changes WHERE stage IN {MOVING}
            UNION ALL SELECT since + ?2 + 1 FROM changes WHERE stage IN {MOVING}) WHERE at > ?1""",
        (now, reviews.PATIENCE_SECONDS),
    )
    return deadline


def hurry(db: Connection, project: str) -> None:
    """What failed may work now."""
    for change in changes.select(db, f"stage IN {MOVING} AND project = ? AND retry_at < ?", project, NEVER):
        changes.note(db, change, retry_at=None)


def follow_settings(db: Connection, event: DeliveryConfigured) -> None:
    project = areas.get(db, event.project).project
    db.execute("DELETE FROM red_bases WHERE project = ?", (project.slug,))
    hurry(db, project.slug)
    for turn in turns.select(db, "ended_at IS NULL AND is_step AND project = ?", project.slug):
        turns.cut(db, turn, "called_off", "the project's delivery settings were changed", event.now)
    for change in changes.select(db, f"stage IN {MOVING} AND project = ?", project.slug) if project.delivers else ():
        transition = Transition.ASK_FOR_REVIEW if changes.awaited(db, change, project) else Transition.QUEUE
        if change.is_with_forge != (project.delivery["mode"] == "pull_request"):
            transition = Transition.CHECK_AGAIN
        elif change.stage == "checking":
            continue
        with suppress(Conflict):
            change = changes.apply(db, change, transition, event.now)
        changes.note(db, change, passed_tree=None)


def pull_in_retries(db: Connection, event: ClockChecked) -> None:
    for change in changes.moving(db):
        if event.now + LONGEST_PAUSE_SECONDS < (change.retry_at or 0) < NEVER:
            changes.note(db, change, retry_at=None)


def _queue_of(project: Project) -> tuple[str, str | None]:
    return project.repositories[0]["url"] if project.repositories else "", project.delivery["base"]


def may_take(bot: Standby, change: Change, item: BatchItem) -> bool:
    """Work that is not pushed is on one box alone, which pushes it even if it takes no other steps."""
    if change.holder and change.stage == "checking":
        return bot.agent_id == change.holder
    return (
        bot.takes_steps
        and change.may_be_run_by(bot)
        and item.place.suits(bot)
        and resources.needs_of(item.task).are_met_by(bot)
    )


def _notes(db: Connection, bot: Standby, task: Task, why: str) -> dict[str, str]:
    went_back = """SELECT m.body, handle FROM messages AS m INDEXED BY messages_by_thread
                   JOIN agents ON agents.id = author_id
                   WHERE thread_id = ? AND notice = 'returned' ORDER BY m.id DESC"""
    last = (
        db.execute(went_back, (task.thread_id,)).fetchone()
        if why in ("review", "offer", "backlog", "assignment")
        else None
    )
    notes = {"returned": last[0]} if last and bot.listens_to(last[1]) else {}
    reopening = "SELECT body, actor FROM task_events WHERE task_id = ? AND kind = 'reopen' ORDER BY revision DESC"
    if (reopened := db.execute(reopening, (task.id,)).fetchone()) and reopened[0] and bot.listens_to(reopened[1]):
        notes["reopened"] = reopened[0]
    if why != "review":
        return notes
    files = json.loads(db.value("SELECT files FROM diffs WHERE task_id = ?", (task.id,)) or "[]")
    lines = [f"{own['path']} +{own['added']} -{own['removed']}" for own in files[:FILES_NAMED]]
    return notes | {
        "summary": briefing.account_of(db, bot, task),
        "files": "\n".join([*lines, *(["and more"] if len(files) > FILES_NAMED else [])]),
        "check": _how_it_was_checked(db, task),
    }


def _how_it_was_checked(db: Connection, task: Task) -> str:
    project, followed = changes.delivering_project(db, task), pull_requests.find(db, task.id)
    is_flaky = db.value("SELECT is_flaky FROM checks WHERE task_id = ? ORDER BY turn_id DESC", (task.id,))
    said = []
    if project and project.delivery["check"]:
        said.append(f"The project's check passed{' only on a second try' if is_flaky else ''}, merged with the base.")
    if followed and followed.snapshot and (count := len(followed.snapshot["checks"])):
        said.append(f"CI passed on its pull request, with {count} {'check' if count == 1 else 'checks'}.")
    return " ".join(said) or "Nothing has tested it."
