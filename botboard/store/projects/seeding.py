"""Asking a bot to gather a new group's first context. The request is a task, and its owner is the claimant."""

import secrets
from collections.abc import Iterable
from typing import Literal

from botboard.core.errors import Conflict, Forbidden, Invalid
from botboard.core.text import with_unix_newlines
from botboard.store.base import Act, Actor, Connection, publish, texts
from botboard.store.messages import channels, drafts, posting, reading
from botboard.store.messages.drafts import SEED_KIND, Draft
from botboard.store.messages.model import Message
from botboard.store.messages.threads import Thread
from botboard.store.projects import areas, notices
from botboard.store.projects.areas import Area, Group
from botboard.store.tasks import guards, lifecycle, records
from botboard.store.tasks.model import ACTIVE, DEFAULT_TTL, ENDED, Task, Transition

MAX_SCOPE = 2000
MAX_SOURCES = 20
MAX_SOURCE = 512

_REQUEST = """\
Seed the context of the group {link} from earlier work.

{scope}

Start from: {sources}

Repositories: {repositories}

1. Claim this first: `POST /api{path}/seed/claim` with this thread's id as `thread_id`. On a 409, leave it.
2. Read `GET /api{path}` for the group's purpose and scope, then the sources, and search the board up to \
message {cutoff}.
3. Write down what was decided, what worked, what failed and why, where things are, and what is still open. Keep \
experiments apart from decisions, and say where the evidence conflicts or is missing.
4. `POST /api{path}/context` with `base_revision` 0, `reason`, `body` and `sources` (URLs, `#ID`s or paths). That \
publishes it and closes this request. If you cannot finish, `DELETE` the claim."""


def tidy_sources(typed: Iterable[str]) -> list[str]:
    sources = list(dict.fromkeys(texts.line(source, "sources", MAX_SOURCE) for source in typed if source.strip()))
    if len(sources) > MAX_SOURCES:
        raise Invalid(f"`sources` has {len(sources)} entries; send at most {MAX_SOURCES}.")
    return sources


def open_task(db: Connection, group: Group) -> Task | None:
    task = records.of_thread(db, group.seed_thread_id)
    return task if task and task.status not in ENDED else None


def request(act: Act, area: Area, scope: str, sources: Iterable[str]) -> Message:
    """While one request is open, asking again gives that one."""
    db, group = act.db, _unseeded(area)
    scope, sources = texts.within(with_unix_newlines(scope), "scope", MAX_SCOPE, required=True), tidy_sources(sources)
    if task := open_task(db, group):
        return reading.get(db, task.thread_id or 0)
    cutoff = db.newest_message_id()
    body = _REQUEST.format(
        link=notices.link(area),
        path=area.path,
        scope=scope,
        sources=", ".join(sources) or "a search of the board",
        repositories=", ".join(repository["url"] for repository in area.project.repositories) or "none",
        cutoff=cutoff,
    )
    meta = notices.meta_of(area, SEED_KIND, sources=sources, scope=scope, source_cutoff=cutoff)
    message = posting.record(act, channels.HELP, body, meta)
    db.execute("UPDATE project_groups SET seed_thread_id = ? WHERE id = ?", (message.id, group.id))
    records.insert(act, task_for(act, area, message.id, scope, channels.HELP))
    publish(db, areas.ProjectChanged(area.project.slug))
    return message


def task_for(act: Act, area: Area, thread_id: int, scope: str, channel: str | None) -> Task:
    task_id, title = f"seed-{thread_id}-{secrets.token_hex(3)}", f"Seed the context of {area.channel}"
    task = Task(task_id, title, act.actor.handle, act.now, act.now, description=scope, labels=("seed",))
    return task._replace(channel=channel, thread_id=thread_id)


def claim(act: Act, area: Area, thread_id: int) -> Task:
    areas.require_active(area)
    task = open_task(act.db, _unseeded(area))
    if task is None:
        raise Conflict(f"The group {area.channel} has no open seeding request.")
    if thread_id != task.thread_id:
        raise Conflict(f"The seeding request of {area.channel} is thread {task.thread_id}; send that as `thread_id`.")
    if guards.is_live_owner(act, task):
        return task
    take = lifecycle.reclaim if task.is_expired(act.now) else lifecycle.claim
    return take(act, task.id, None, DEFAULT_TTL).task


def release(act: Act, area: Area) -> None:
    assert area.group
    task = open_task(act.db, area.group)
    if not (task and task.assignee == act.actor.handle) and not areas.can_manage(act.db, act.actor, area.project):
        raise Forbidden("Only its claimant or a manager of the project may release a seeding request.")
    if task and task.status != "open":
        records.apply(act, task, Transition.RELEASE)


def end(act: Act, area: Area, status: Literal["done", "cancelled"], why: str) -> None:
    """Close the group's request, if one is open."""
    assert area.group
    if task := open_task(act.db, area.group):
        if not (task.status in ACTIVE and task.assignee == act.actor.handle):
            status = "cancelled"
        posting.record(act, task.thread_id, why, notices.meta_of(area, SEED_KIND, done=True))
        if status == "done" and task.status == "blocked":
            task = records.apply(act, task, Transition.RESUME).task
        lifecycle.set_status(act, task, status, why)


def amend_reply(db: Connection, thread: Thread, draft: Draft) -> Draft:
    """Launchers know a seeding thread's messages by their kind."""
    area = areas.of_seed_thread(db, thread.id)
    if area and area.subject.archived:
        raise channels.closed(area.channel)
    if not area and draft.notifies is None and draft.meta.get("kind") == SEED_KIND:
        raise drafts.boards_own(SEED_KIND)
    return draft._replace(meta={**draft.meta, "kind": SEED_KIND}) if area else draft


def rule_against_end(db: Connection, actor: Actor, task: Task, status: str) -> str | None:
    """A request is done when its group has a context, and only a manager calls it off."""
    area = areas.of_seed_thread(db, task.thread_id or 0)
    if area and not (status == "cancelled" and areas.can_manage(db, actor, area.project)):
        return f"it ends with POST /api{area.path}/context, or you can release it"
    return None


def _unseeded(area: Area) -> Group:
    assert area.group
    if area.group.readiness == "ready":
        raise Conflict(f"The group {area.channel} has its context already; propose a draft to change it.")
    return area.group
