"""Creating a task and describing it."""

import secrets
from collections.abc import Collection, Mapping
from typing import Any

from botboard.core.errors import Conflict, Invalid
from botboard.store.base import Act, links, names, texts
from botboard.store.messages import channels
from botboard.store.tasks import dependencies, guards, notices, records, subtasks
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import Changed

MAX_TITLE = 300
MAX_DESCRIPTION = 16_000
MAX_PRIORITY = 1_000_000

# They would be read as routes.
RESERVED_IDS = ("next",)


def create(
    act: Act, task_id: str | None, channel: str, given: Mapping[str, Any], above: Collection[str] | None = None
) -> Changed:
    """`above` is as for `subtasks.lineage`."""
    title = texts.line(given["title"], "title", MAX_TITLE, required=True)
    task_id = (
        names.valid_id(task_id, "id") if task_id else f"{names.slugged(title, 100) or 'task'}-{secrets.token_hex(8)}"
    )
    if task_id in RESERVED_IDS or records.find(act.db, task_id):
        raise Conflict(f"The task `id` {task_id} is taken; choose another, or leave it out.")
    slug = names.valid_slug(channel, "channel") if channel.strip() else None
    if slug and slug.startswith(channels.CONVERSATION_PREFIX):
        raise Invalid("`channel` must be a channel and not a conversation; to give the task to someone, assign it.")
    task = Task(task_id, title, act.actor.handle, act.now, act.now, channel=slug)._replace(**_tidy(act, task_id, given))
    task = task._replace(**subtasks.lineage(act, task, given.get("parent") or "", above))
    if task.parent and not slug:
        task = task._replace(channel=records.get(act.db, task.parent).channel)
    return records.insert(act, task._replace(thread_id=notices.open_thread(act, task)))


def edit(act: Act, task_id: str, revision: int | None, given: Mapping[str, Any], kind: str = "edit") -> Changed:
    """What is None in `given` stays, and an empty link, repo or list clears it."""
    task = guards.current(act, task_id, revision)
    fields = _tidy(act, task_id, given)
    if given.get("parent") not in (None, task.parent or ""):
        fields |= subtasks.lineage(act, task._replace(**fields), given["parent"])
    if not fields:
        raise Invalid(f"There is nothing to change; send one of {', '.join(f'`{name}`' for name in given)}.")
    require_may_edit(act, task)
    if fields.get("unmet") and (
        task.status not in ("open", "in_progress", "blocked") or (task.assignee and task.run_id)
    ):
        raise guards.refusal(act, task, "only a task that is open, in progress or blocked can be made to wait")
    reworded = [name for name in ("title", "description") if fields.get(name) not in (None, getattr(task, name))]
    notices.tell_owner_of_edit(act, task, reworded)
    return records.change(act, task, kind, **fields)


def require_may_edit(act: Act, task: Task) -> None:
    if not (subtasks.is_run_by(act, task) or guards.oversees(act, task)):
        guards.require_say(act, task)
    guards.require_part_in_run(act, task)


def _tidy(act: Act, task_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in given.items():
        match name if value is not None else None:
            case "title":
                fields[name] = texts.line(value, name, MAX_TITLE, required=True)
            case "description":
                fields[name] = texts.within(value, name, MAX_DESCRIPTION)
            case "priority":
                fields[name] = value
            case "repo":
                fields[name] = texts.line(value, name, links.MAX_REPO) or None
            case "model" | "effort":
                fields[name] = texts.model_choice(value, name) or None
            case "labels":
                fields[name] = tuple(names.valid_tags(value, name))
            case "needs":
                fields[name] = tuple(texts.labels_of_a_box(value, name))
            case "memory_mb":
                fields[name] = value or None
            case "issue_url" | "pr_url":
                fields[name] = links.on_a_forge(value, "pull" if name == "pr_url" else "issues", name)
            case "depends_on":
                fields |= dependencies.fields(act.db, task_id, value)
    return fields
