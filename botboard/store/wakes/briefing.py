"""Opening a turn for a batch, and all that its launcher needs to write the prompt."""

import dataclasses
from typing import Any, Literal, TypedDict

import orjson

from botboard.core import paging, quoting
from botboard.core.clock import iso
from botboard.store.base import HUMAN, Connection, Hook
from botboard.store.base.redactions import REDACTED
from botboard.store.messages import attachments, deliveries, reading
from botboard.store.messages.model import AttachmentView, CompactMessage, FullMessage, Message
from botboard.store.projects import context
from botboard.store.projects.areas import Area, Repository
from botboard.store.projects.context import Context
from botboard.store.projects.delivery_settings import DeliverySettings
from botboard.store.tasks import asks, moving, records, subtasks
from botboard.store.tasks.model import Task
from botboard.store.wakes import leases, offers, places, sessions, turns
from botboard.store.wakes.batches import OFFERED, STEPS, Batch, BatchItem, Why
from botboard.store.wakes.standbys import Standby

MAX_LINES = 20
MESSAGES_LOOKED_AT = 300
MAX_REPLY_BYTES = 20_000
MAX_RESULT_BYTES = 1500
MAX_FILES = 20
MAX_FILES_BYTES = 250 * attachments.MEGABYTE
# Of a turn's lease, so that a run has come to a halt before its work is given to another.
LAUNCHERS_SHARE = 8 / 9


class TaskNote(TypedDict):
    id: str
    has_pieces: bool
    status: str
    owner: str | None
    claim_expires_at: str | None
    title: str
    description: str


class Parent(TypedDict):
    id: str
    request: str
    # What people have said in its thread since.
    replies: list[FullMessage]


class Child(TypedDict):
    id: str
    title: str
    status: str
    result: str
    merged_commit: str | None


class Workspace(TypedDict):
    """Where a project delivers, each turn has one. A launcher that is given a step runs no model."""

    url: str
    settings: DeliverySettings
    branch: str
    thread_id: int
    # Unless it is the bot's own work, it gets a copy that is thrown away.
    is_own: bool
    head: str | None
    step: Literal["push", "check", "merge"] | None
    # This box may have work on it that is not pushed.
    must_push: bool
    red_base: str | None
    passed_tree: str | None
    # For a reviewer: the author's note, the files, and how the check went. For a new owner: why it last went back.
    notes: dict[str, str]


# None where the item's project does not deliver.
OPEN_WORKSPACE: Hook[[Standby, BatchItem, float], Workspace | None] = Hook()


class BriefingItem(TypedDict):
    why: Why
    message: FullMessage
    is_repeat: bool
    # Why the bot may only answer this, and take no work from it.
    reply_only: str | None
    task: TaskNote | None
    # The first line of the thread that a reply is in.
    thread_preview: str | None
    # The bot's own question, if this answers one or replies to one; and the ask, if it is still open.
    question: str | None
    open_ask: int | None


class BriefingArea(TypedDict):
    channel: str
    path: str
    name: str
    purpose: str
    scope: str
    context: Context | None


class BriefingFile(AttachmentView):
    message_id: int


class Briefing(TypedDict):
    id: int
    # Names the session and the checkout of a pool bot; empty for the root of its workspace.
    place: str
    is_managed: bool
    repositories: list[Repository]
    areas: list[BriefingArea]
    items: list[BriefingItem]
    meanwhile: list[CompactMessage]
    # Names each piece of work in the batch, for the launcher to keep its session under.
    work: list[str]
    # Of the bot's last turn in the first item's thread.
    last_session: str | None
    model: str | None
    effort: str | None
    # For how many seconds after a heartbeat was sent the run may go on, if the heartbeat is answered.
    lease: float
    # Of each item, or of the task that it hands off.
    threads: list[int]
    workspace: Workspace | None
    # Of the first item's task, the nearest first.
    parents: list[Parent]
    # That task's own, when its children have ended.
    request: Parent | None
    children: list[Child]
    # Those of its items first, then the newest of their threads and of the tasks above.
    attachments: list[BriefingFile]
    # The names of the fleet's secrets that a confined bot gets.
    secrets: list[str]


def open_turn(db: Connection, batch: Batch, lease: float, now: float) -> Briefing:
    bot, first = batch.bot, batch.items[0]
    items = [_brief_item(db, bot, item) for item in batch.items]
    may_work = any(not item["reply_only"] for item in items)
    place = first.place.key if bot.is_pool and (may_work or first.place.key in bot.checkouts) else ""
    streak = max((item.cause.streak for item in batch.items), key=len)
    has_a_person = any(item.message.author_kind == HUMAN and item.why != "reminder" for item in batch.items)
    is_step, is_review = first.why in STEPS, first.why == "review"
    model, effort = (None, None) if is_step else sessions.model_and_effort(bot, None if is_review else first.task)
    turn = turns.start(
        db,
        now,
        lease,
        model=model,
        effort=effort,
        agent_id=bot.agent_id,
        launcher=bot.launcher,
        harness=bot.harness,
        is_step=is_step,
        place=place,
        project=first.place.key or None,
        cause=first.why,
        message_id=first.message.id,
        is_repeat=any(item["is_repeat"] for item in items),
        sees_through=db.newest_message_id(),
        caused_by=streak[0].turn_id if streak else None,
        is_in_streak=not has_a_person and any(item.cause.is_a_bot for item in batch.items),
    )
    for item in batch.items:
        turns.add_item(db, turn, item.message.id, item.why)
        if item.root.id != item.message.thread_id:
            turns.add_item(db, turn, item.root.id, "task")
        if item.why in OFFERED:
            offers.apply(db, item.message.id, offers.Transition.OFFER, offered_to=bot.agent_id)
    lines = [] if is_step or is_review else _meanwhile(db, bot, {item.message.id for item in batch.items})
    for message in () if is_step or is_review else (*(item.message for item in batch.items), *lines):
        shown = {"turn_id": turn.id, "shown_after": turn.sees_through}
        deliveries.apply(db, deliveries.Transition.SHOW, deliveries.OF_MESSAGE, bot.agent_id, message.id, **shown)
    db.execute("UPDATE standbys SET last_turn_at = ?, unpushed = NULL WHERE agent_id = ?", (now, bot.agent_id))
    leases.keep_during_turns(db, now)
    return {
        "id": turn.id,
        "place": place,
        "is_managed": bool(place and first.place.area),
        "repositories": first.place.repositories if place else [],
        "areas": _areas(db, bot, batch.items),
        "items": items,
        "meanwhile": [_as_it_is(own.compact()) for own in lines if not _is_clutter(db, own, first)],
        "work": [f"review-{turn.id}-{int(now)}"]
        if is_review
        else list(dict.fromkeys(sessions.work_of(item.root) for item in batch.items)),
        "last_session": None if is_review else sessions.last_in_thread(db, bot, first.root.id),
        "model": model,
        "effort": effort,
        "lease": lease * LAUNCHERS_SHARE,
        "threads": list(dict.fromkeys(item.root.id for item in batch.items)),
        "workspace": OPEN_WORKSPACE(db, bot, first, now) if may_work else None,
        "parents": []
        if is_step or not first.task
        else [_request(db, bot, own) for own in subtasks.ancestors(db, first.task)],
        "request": _request(db, bot, first.task) if first.task and first.why == "children" else None,
        "children": [] if is_step else _children(db, bot, first),
        "attachments": [] if is_step else _files(db, bot, batch.items),
        "secrets": _secrets(batch.items) if may_work else [],
    }


def _secrets(items: list[BatchItem]) -> list[str]:
    """Where one run is for several places, those that each of them lists."""
    lists = [own.place.area.project.secrets if own.place.area else [] for own in items]
    return [name for name in lists[0] if all(name in others for others in lists)]


def _files(db: Connection, bot: Standby, items: list[BatchItem]) -> list[BriefingFile]:
    tasks = [items[0].task, *subtasks.ancestors(db, items[0].task)] if items[0].task else []
    threads = {item.root.id for item in items}
    threads |= {own or 0 for task in tasks for own in (task.thread_id, *moving.former_threads(db, task))}
    around = [reading.get(db, message_id) for message_id in attachments.in_threads(db, threads, MAX_FILES)]
    messages = {message.id: message for message in (*(item.message for item in items), *around)}
    files: list[BriefingFile] = []
    for message in messages.values():
        for own in message.attachments if message.author == bot.handle or bot.listens_to(message.author) else ():
            if len(files) < MAX_FILES and sum(file["size"] for file in files) + own.size <= MAX_FILES_BYTES:
                files.append({**own.view(), "message_id": message.id})
    return files


def _brief_item(db: Connection, bot: Standby, item: BatchItem) -> BriefingItem:
    message, task = item.message, item.task
    root = reading.get(db, message.thread_id) if message.reply_to else None
    # Its own last turn on this thread, or for an offer anyone's, did not end well.
    last_outcome = db.value(
        """SELECT outcome FROM turn_items JOIN turns ON turns.id = turn_id
           WHERE thread_id = ? AND turn_items.message_id = ? AND (agent_id = ? OR ?) AND NOT is_step
             AND (cause = 'review') = ? ORDER BY turn_id DESC LIMIT 1""",
        (message.thread_id, message.id, bot.agent_id, item.why in OFFERED, item.why == "review"),
    )
    if task and message.id == task.thread_id and message.body == REDACTED:
        message = dataclasses.replace(message, body=f"Task: {task.title}\n\n{task.description}".strip(), _full=b"")
    if not bot.listens_to(message.author):
        # Only a reminder gets here: the bot took this task by itself.
        message = dataclasses.replace(message, body="", meta_json="{}", tags=[], attachments=(), _full=b"")
    question = asks.question_behind(db, message.id, bot.agent_id)
    is_its_own = task is not None and task.assignee == bot.handle and task.claimed_at is not None
    return {
        "why": item.why,
        "message": _as_it_is(message.full()),
        "is_repeat": last_outcome not in (None, "ok") and item.why not in STEPS,
        "reply_only": None if is_its_own or item.why in STEPS else item.place.hindrance(bot),
        "task": task and _task_note(db, bot, task),
        "thread_preview": root.preview if root and bot.listens_to(root.author) else None,
        "question": question.text if question else None,
        "open_ask": question.open_ask if question else None,
    }


def _task_note(db: Connection, bot: Standby, task: Task) -> TaskNote:
    is_heard = bot.listens_to(task.created_by)
    return {
        "id": task.id,
        "status": task.status,
        "owner": task.assignee,
        "has_pieces": bool(subtasks.unfinished(subtasks.children(db, task))),
        "claim_expires_at": iso(int(task.claim_expires_at))
        if task.claim_expires_at and not task.is_lease_still
        else None,
        "title": task.title if is_heard else "",
        "description": task.description if is_heard else "",
    }


def _request(db: Connection, bot: Standby, task: Task) -> Parent:
    by_people = f"""SELECT m.id FROM messages AS m INDEXED BY messages_by_thread JOIN agents ON agents.id = author_id
                    WHERE thread_id = ?1 AND m.id > ?1 AND kind = '{HUMAN}' AND notice IS NULL
                    ORDER BY m.id DESC LIMIT {MAX_LINES}"""
    root = reading.get(db, task.thread_id or 0)
    request = f"{task.title}\n\n{task.description}".strip() if root.notice else root.body
    replies = [reading.get(db, message_id) for message_id in db.column(by_people, (root.id,))]
    heard = paging.take(
        (own for own in replies if bot.listens_to(own.author)), MAX_LINES, MAX_REPLY_BYTES, Message.full
    )
    return {
        "id": task.id,
        "request": request if bot.listens_to(root.author) else "",
        "replies": [_as_it_is(reply.full()) for reply in reversed(heard.items)],
    }


def _children(db: Connection, bot: Standby, item: BatchItem) -> list[Child]:
    return [
        {
            "id": child.id,
            "title": child.title if bot.listens_to(child.created_by) else "",
            "status": child.status,
            "result": quoting.clipped(_result(db, bot, child), MAX_RESULT_BYTES),
            "merged_commit": child.change.get("merged_commit"),
        }
        for child in (subtasks.children(db, item.task) if item.task else subtasks.made_in(db, item.root.id))
    ]


def account_of(db: Connection, bot: Standby, task: Task) -> str:
    """What its authors said on handing it in, each time."""
    return "\nThen: ".join(note for actor, note in records.submit_notes(db, task) if bot.listens_to(actor))


def _result(db: Connection, bot: Standby, task: Task) -> str:
    if task.change.get("merged_commit"):
        return account_of(db, bot, task)
    if bot.only_from:
        return records.last_note(db, task, task.assignee) if task.assignee and bot.listens_to(task.assignee) else ""
    return records.last_note(db, task, task.assignee if task.status == "done" else None)


def _areas(db: Connection, bot: Standby, items: list[BatchItem]) -> list[BriefingArea]:
    """Each project before its groups."""
    found = [item.place.area for item in items if item.place.area]
    areas = {area.channel: area for own in found for area in (Area(own.project), own)}
    return [_brief_area(db, bot, area) for area in areas.values()]


def _brief_area(db: Connection, bot: Standby, area: Area) -> BriefingArea:
    current = context.current(db, area)
    # A seed publishes itself, so anyone may have written it.
    is_trusted = current.get("approved_by") or bot.listens_to(current["author"] or "")
    return {
        "channel": area.channel,
        "path": area.path,
        "name": area.subject.name,
        "purpose": area.subject.purpose,
        "scope": area.group.scope if area.group else "",
        "context": current if current["revision"] and is_trusted else None,
    }


def _meanwhile(db: Connection, bot: Standby, in_batch: set[int]) -> list[Message]:
    """The newest of what it was not woken for since its last good turn, oldest first."""
    inbox = dict(
        db.execute(
            """SELECT message_id, wake FROM deliveries INDEXED BY unhandled_deliveries
               WHERE agent_id = ? AND state != 'handled' AND message_id > ? ORDER BY message_id DESC LIMIT ?""",
            (bot.agent_id, bot.told_through, MESSAGES_LOOKED_AT),
        ).fetchall()
    )
    recent = db.execute(
        """SELECT m.id, slug, project FROM messages AS m CROSS JOIN channels AS c ON c.id = channel_id
           WHERE m.id > ? ORDER BY m.id DESC LIMIT ?""",
        (bot.told_through, MESSAGES_LOOKED_AT),
    ).fetchall()
    watched = {slug for slug, project in {row[1:] for row in recent} if places.is_watched_by(bot, slug, project)}
    heard = {*inbox, *(message_id for message_id, slug, _ in recent if slug in watched)}
    on_offer = "SELECT thread_id FROM json_each(?) CROSS JOIN offers ON thread_id = value WHERE state = 'waiting'"
    still_to_come = in_batch | {message_id for message_id, wake in inbox.items() if wake}
    still_to_come.update(db.column(on_offer, (str(list(heard)),)))
    lines = []
    for message_id in sorted(heard - still_to_come, reverse=True):
        message = reading.get(db, message_id)
        if (
            message.author != bot.handle
            and bot.listens_to(message.author)
            and message.notice != "failure"
            and message.body != REDACTED
        ):
            lines.append(message)
        if len(lines) == MAX_LINES:
            break
    return lines[::-1]


def _is_clutter(db: Connection, message: Message, item: BatchItem) -> bool:
    """Where a project delivers: the record of other changes, and the request, which the prompt has whole."""
    if not item.place.delivers:
        return False
    above = [own.thread_id for own in subtasks.ancestors(db, item.task)] if item.task else []
    return bool(message.notice) or message.thread_id in above


def _as_it_is(encoded: bytes) -> Any:
    """A message's meta may hold numbers that orjson cannot encode."""
    return orjson.Fragment(encoded)
