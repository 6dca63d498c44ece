"""The work that waits for a person's word: asks, tasks, requests that no bot took, drafts and routines."""

from collections.abc import Iterator
from functools import partial

from botboard.core.clock import MINUTE
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.delivery.changes import Change
from botboard.store.messages import reading
from botboard.store.projects import areas
from botboard.store.routines import records as routines
from botboard.store.tasks import asks, claims, dependencies
from botboard.store.tasks import records as tasks
from botboard.store.tasks.model import ACTIVE, UNCLAIMED
from botboard.store.views.attention.items import MAX_OF_A_KIND, Entry, Item, entry, entry_of, make
from botboard.store.views.waits.model import Wait, in_no_channel, in_vain
from botboard.store.views.waits.reasons import Waits
from botboard.store.wakes import unattended
from botboard.store.wakes.unattended import Unattended

_SET_ASIDE = {
    "set_aside": "{} failed on this three times",
    "denied": "{} was refused every tool that it tried on this",
}


_OF_STATUS = {
    "in_progress": ("expired", "let the claim run out on", ("release", "cancel")),
    "blocked": ("blocked", "is blocked on", ("return", "cancel")),
    "review": ("review", "asks for a review of", ("accept", "return")),
}


def listed(db: Connection, seen: LastSeen, in_hand: list[Change]) -> list[Entry]:
    now = seen.now
    return [
        *(entry("ask", ask["id"], partial(_ask, ask), ask["created_at"]) for ask in asks.still_open(db, MAX_OF_A_KIND)),
        *_tasks(db, now, {change.task_id for change in in_hand}),
        *map(entry_of, (*_stranded_tasks(db), *_unoffered_tasks(db, now))),
        *_requests(db, seen),
        *map(entry_of, (*_drafts(db), *_routines(db))),
    ]


def _ask(ask: asks.Ask) -> Item:
    line, _, rest = ask["body"].partition("\n")
    return make(
        "ask",
        ask["id"],
        f"{ask['asker']} asks: {line}",
        detail=rest.strip(),
        verbs=("answer", "withdraw"),
        message_id=ask["message_id"],
        options=ask["options"],
    )


def _tasks(db: Connection, now: float, in_hand: set[str]) -> Iterator[Entry]:
    sql = f"""SELECT id, iif(status = 'in_progress', claim_expires_at, updated_at) FROM tasks
              WHERE status = ? AND (status != 'in_progress' OR claim_expires_at <= ?) AND NOT is_hidden
              ORDER BY updated_at LIMIT {MAX_OF_A_KIND}"""
    for status in ACTIVE:
        for task_id, since in db.execute(sql, (status, now)).fetchall():
            if not (status == "review" and task_id in in_hand):
                yield entry(_OF_STATUS[status][0], task_id, partial(_task, db, task_id), since)


def _task(db: Connection, task_id: str) -> Item:
    task = tasks.get(db, task_id)
    kind, words, verbs = _OF_STATUS[task.status]
    return make(
        kind,
        task.id,
        f"{task.assignee} {words}: {task.title}",
        detail="\n".join(filter(None, (tasks.last_note(db, task), task.pr_url))),
        # Nothing can be posted in an archived channel.
        verbs=[verb for verb in verbs if verb != "return" or not tasks.is_archived(db, task)],
        revision=task.revision,
    )


def _stranded_tasks(db: Connection) -> Iterator[Item]:
    for task in dependencies.stranded(db, MAX_OF_A_KIND):
        lost = dependencies.lost_prerequisites(db, task)
        yield make(
            "stranded",
            task.id,
            task.title,
            in_vain(lost),
            verbs=("unblock", "cancel"),
            revision=task.revision,
            depends_on=[other for other in task.depends_on if all(own.id != other for own in lost)],
        )


def _unoffered_tasks(db: Connection, now: float) -> Iterator[Item]:
    waiters = f"SELECT id FROM tasks WHERE status IN {ACTIVE} AND is_waiting"
    awaited = f"""id IN (SELECT id FROM tasks WHERE parent IN ({waiters})
                         UNION SELECT prerequisite_id FROM task_dependencies WHERE task_id IN ({waiters}))"""
    is_for_nobody = "+status = 'open' AND channel IS NULL AND NOT (unmet OR is_waiting) AND updated_at < ?"
    for task in tasks.select(db, f"{awaited} AND {is_for_nobody} LIMIT {MAX_OF_A_KIND}", (now - 10 * MINUTE,)):
        advice = f"Another task waits for it. {in_no_channel(task.id).in_full}"
        yield make("stranded", task.id, task.title, advice, verbs=["cancel"], revision=task.revision)


def _requests(db: Connection, seen: LastSeen) -> Iterator[Entry]:
    waits, found = Waits(db, seen), unattended.listed(db, seen.now, MAX_OF_A_KIND)
    sql = (
        f"""SELECT thread_id FROM json_each(?) CROSS JOIN tasks ON thread_id = value WHERE +status NOT IN {UNCLAIMED}"""
    )
    taken = set(db.column(sql, (str([own.message_id for own in found]),)))
    for own in found:
        # Any other is sure to have a reason to wait.
        is_in_doubt = own.kind == "undelivered" or own.message_id in taken
        if not is_in_doubt or _wait_of(waits, own):
            yield entry("request", own.message_id, partial(_request, waits, own), own.posted_at, _only_for(own))


def _only_for(own: Unattended) -> str:
    return own.bot if own.bot and own.kind in (*_SET_ASIDE, "undelivered") else ""


def _wait_of(waits: Waits, own: Unattended) -> Wait | None:
    if own.kind in _SET_ASIDE:
        text = f"{_SET_ASIDE[own.kind].format(own.bot)}."
        return Wait("failed", "failed", text, remedy="retry", subjects=(own.message_id,))
    if bot := _only_for(own):
        return waits.for_recipient(reading.get(waits.db, own.message_id), bot)
    return waits.of_thread(own.message_id)


def _request(waits: Waits, own: Unattended) -> Item:
    message, wait = reading.get(waits.db, own.message_id), _wait_of(waits, own)
    assert wait
    task_id = claims.of_threads(waits.db, [message.id])[message.id].id if own.kind == "unclaimed" else None
    # To offer it anew helps only where that is the remedy.
    verbs = ("retry", "dismiss") if wait.remedy == "retry" else ("dismiss",)
    return make(
        "request",
        message.id,
        message.preview,
        f"{wait.in_full} From {message.author} in #{message.channel}.",
        verbs=["unassign"] if task_id else verbs,
        part=_only_for(own),
        bot=_only_for(own),
        task=task_id,
        wait=wait.json(),
    )


def _drafts(db: Connection) -> Iterator[Item]:
    sql = f"""SELECT r.id, channel, author, reason, base_revision, r.created_at
              FROM context_revisions AS r INDEXED BY pending_drafts CROSS JOIN channels ON slug = channel
              WHERE status = 'draft' AND NOT archived ORDER BY r.id LIMIT {MAX_OF_A_KIND}"""
    for draft_id, channel, author, reason, base, created_at in db.execute(sql).fetchall():
        if area := areas.of_channel(db, channel):
            yield make(
                "draft",
                draft_id,
                f"{author} proposes a change to the context of {channel}: {reason}",
                since=created_at,
                verbs=("approve", "discard"),
                project=area.project.slug,
                group=area.group and area.group.slug,
                channel=channel,
                base_revision=base,
            )


def _routines(db: Connection) -> Iterator[Item]:
    for routine in routines.select(db, f"state != 'deleted' AND approver IS NULL LIMIT {MAX_OF_A_KIND}"):
        yield make(
            "routine_approval",
            routine.id,
            f"Version {routine.version} of the routine {routine.name}, by {routine.author}, waits for approval.",
            since=routine.updated_at,
            verbs=["approve"],
            part=str(routine.version),
            version=routine.version,
        )
