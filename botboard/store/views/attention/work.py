"""The work that waits for a person's word: asks, tasks, requests that no bot took, drafts and routines."""

import itertools
from collections.abc import Iterator

from botboard.core.clock import MINUTE
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.delivery import changes
from botboard.store.projects import areas
from botboard.store.routines import records as routines
from botboard.store.tasks import asks, claims, dependencies
from botboard.store.tasks import records as tasks
from botboard.store.tasks.model import ACTIVE
from botboard.store.views.attention.items import MAX_OF_A_KIND, Item, make
from botboard.store.views.waits.model import Wait, in_no_channel, in_vain
from botboard.store.views.waits.reasons import Waits
from botboard.store.wakes import unattended

_SET_ASIDE = {
    "set_aside": "{} failed on this three times",
    "denied": "{} was refused every tool that it tried on this",
}


def listed(db: Connection, seen: LastSeen) -> list[Item]:
    now = seen.now
    return [
        *_asks(db),
        *_tasks(db, now),
        *_stranded_tasks(db),
        *_unoffered_tasks(db, now),
        *_requests(db, seen),
        *_drafts(db),
        *_routines(db),
    ]


def _asks(db: Connection) -> Iterator[Item]:
    for ask in asks.still_open(db, MAX_OF_A_KIND):
        line, _, rest = ask["body"].partition("\n")
        yield make(
            "ask",
            ask["id"],
            f"{ask['asker']} asks: {line}",
            detail=rest.strip(),
            since=ask["created_at"],
            verbs=("answer", "withdraw"),
            message_id=ask["message_id"],
            options=ask["options"],
        )


def _tasks(db: Connection, now: float) -> Iterator[Item]:
    waits = "status = ? AND (status != 'in_progress' OR claim_expires_at <= ?) AND NOT is_hidden ORDER BY updated_at"
    found = (tasks.select(db, f"{waits} LIMIT {MAX_OF_A_KIND}", (status, now)) for status in ACTIVE)
    for task in itertools.chain.from_iterable(found):
        if task.status == "review" and changes.is_in_hand(db, task):
            continue
        kind, words, verbs = {
            "review": ("review", "asks for a review of", ("accept", "return")),
            "blocked": ("blocked", "is blocked on", ("return", "cancel")),
            "in_progress": ("expired", "let the claim run out on", ("release", "cancel")),
        }[task.status]
        # Nothing can be posted in an archived channel.
        offered = [verb for verb in verbs if verb != "return" or not tasks.is_archived(db, task)]
        yield make(
            kind,
            task.id,
            f"{task.assignee} {words}: {task.title}",
            detail="\n".join(filter(None, (tasks.last_note(db, task), task.pr_url))),
            since=task.claim_expires_at if kind == "expired" else task.updated_at,
            verbs=offered,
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


def _requests(db: Connection, seen: LastSeen) -> Iterator[Item]:
    waits = Waits(db, seen)
    for kind, message, bot in unattended.listed(db, seen.now, MAX_OF_A_KIND):
        only_for = bot if bot and kind in (*_SET_ASIDE, "undelivered") else ""
        if kind in _SET_ASIDE:
            wait = Wait("failed", "failed", f"{_SET_ASIDE[kind].format(bot)}.", remedy="retry", subjects=(message.id,))
        elif found := waits.for_recipient(message, only_for) if only_for else waits.of_thread(message.id):
            wait = found
        else:
            continue
        task_id = claims.of_threads(db, [message.id])[message.id].id if kind == "unclaimed" else None
        # To offer it anew helps only where that is the remedy.
        verbs = ("retry", "dismiss") if wait.remedy == "retry" else ("dismiss",)
        yield make(
            "request",
            message.id,
            message.preview,
            f"{wait.in_full} From {message.author} in #{message.channel}.",
            since=message.created_at,
            verbs=["unassign"] if task_id else verbs,
            part=only_for,
            bot=only_for,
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
