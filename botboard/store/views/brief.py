"""What an agent needs to take up its work again, small enough to be told after every compaction."""

from typing import Any, TypedDict

import orjson

from botboard.core import git_urls, paging, quoting
from botboard.core.clock import iso_or_none
from botboard.store.base import Actor, Connection, cli_sessions, links
from botboard.store.messages import inbox, reading
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import Message
from botboard.store.projects import areas, context
from botboard.store.projects.areas import Area
from botboard.store.tasks import asks, records, reservations

MAX_BYTES = 2000
LISTED = 8
TITLE_BYTES = 70
PATHS_BYTES = 120
QUESTION_BYTES = 120

_HELD = "assignee = ? AND status IN ('assigned', 'in_progress', 'blocked', 'review')"


class TaskLine(TypedDict):
    id: str
    title: str
    status: str
    claim_expires_at: str | None
    claim_expired: bool


class ReservationLine(TypedDict):
    repo: str
    paths: str
    expires_at: str


class UnreadLine(TypedDict):
    id: int
    author: str
    author_verified: bool
    preview: str
    # Of the ask that it answers.
    question: str | None
    open_ask: int | None


class ProjectPointer(TypedDict):
    channel: str
    context_revision: int
    context: str


class Brief(TypedDict):
    handle: str
    is_session: bool
    repo: str | None
    project: ProjectPointer | None
    # Each list has as many as fit, and each total counts them all.
    tasks: list[TaskLine]
    tasks_total: int
    reservations: list[ReservationLine]
    reservations_total: int
    unread: list[UnreadLine]
    unread_total: int
    next: str


def get(db: Connection, actor: Actor, typed_repo: str, now: float) -> Brief:
    repo = links.repository_key(typed_repo) if typed_repo.strip() else cli_sessions.repository(db, actor)
    tasks = records.select(db, f"{_HELD} ORDER BY status != 'in_progress', priority LIMIT {LISTED}", (actor.handle,))
    held = paging.first(reservations.listed(db, reservations.START, "", actor.handle, now), inbox.COUNT_CAP)
    unread = reading.page(db, Feed(inbox_of=actor.id, unread=True), reading.Window(LISTED, newest_first=True)).items
    # A preview would get round the list of those whom a bot hears.
    is_guarded = db.value("SELECT only_from != '[]' FROM standbys WHERE agent_id = ?", (actor.id,))
    brief: Brief = {
        "handle": actor.handle,
        "is_session": actor.is_session,
        "repo": repo or None,
        "project": _pointer(db, repo, [task.channel for task in tasks if task.channel]),
        "tasks": [
            {
                "id": task.id,
                "title": quoting.clipped(task.title, TITLE_BYTES),
                "status": task.status,
                "claim_expires_at": iso_or_none(int(task.claim_expires_at) if task.claim_expires_at else None),
                "claim_expired": task.is_expired(now),
            }
            for task in tasks
        ],
        "tasks_total": db.value(f"SELECT count(*) FROM tasks WHERE {_HELD}", (actor.handle,)),
        "reservations": [
            {
                "repo": own["repo"],
                "paths": quoting.clipped(" ".join(own["paths"]), PATHS_BYTES),
                "expires_at": own["expires_at"],
            }
            for own in held[:LISTED]
        ],
        "reservations_total": len(held),
        "unread": [] if is_guarded else [_unread_line(db, actor, message) for message in unread],
        "unread_total": 0 if is_guarded else inbox.count(db, actor, unread=True),
        "next": "",
    }
    brief["next"] = _next_step(brief)
    while len(orjson.dumps(brief)) > MAX_BYTES and shorten(brief):
        pass
    return brief


def _unread_line(db: Connection, reader: Actor, message: Message) -> UnreadLine:
    question = asks.question_behind(db, message.id, reader.id)
    return {
        "id": message.id,
        "author": message.author,
        "author_verified": message.author_verified,
        "preview": quoting.clipped(message.preview, TITLE_BYTES),
        "question": quoting.clipped(" ".join(question.text.split()), QUESTION_BYTES) if question else None,
        "open_ask": question.open_ask if question else None,
    }


def shorten(brief: Brief) -> bool:
    """Drop the last line of its longest list, if there is one."""
    lists: list[list[Any]] = [brief["unread"], brief["reservations"], brief["tasks"]]
    longest = max(lists, key=len)
    return bool(longest and longest.pop())


def _next_step(brief: Brief) -> str:
    if any(task["claim_expired"] for task in brief["tasks"]):
        return "A claim of yours has run out: reclaim that task before you go on with it."
    if brief["unread_total"]:
        return "Read what is unread, and answer or acknowledge it."
    if brief["tasks_total"]:
        return "Go on with your task; claim it first if it is only assigned."
    return "Nothing on the board needs you."


def _pointer(db: Connection, repo: str, task_channels: list[str]) -> ProjectPointer | None:
    area = next(filter(None, (areas.of_channel(db, slug) for slug in task_channels)), None) or _with(db, repo)
    if area is None:
        return None
    revision = context.current(db, area)["revision"]
    return {"channel": area.channel, "context_revision": revision, "context": f"/api/channels/{area.channel}/project"}


def _with(db: Connection, repo: str) -> Area | None:
    sql = """SELECT slug, json_extract(value, '$.url') FROM projects JOIN channels USING (slug), json_each(repositories)
             WHERE NOT archived AND instr(lower(value), ?) ORDER BY key, projects.id"""
    rows = db.execute(sql, (repo,)).fetchall() if repo else []
    return next((areas.of_channel(db, slug) for slug, url in rows if git_urls.key(url) == repo), None)
