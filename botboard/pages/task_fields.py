"""The fields that making a task and editing one share, and the lists that they are picked from."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web

from botboard.core.box_labels import MAX_MEMORY_MB
from botboard.core.errors import Invalid, Refusal, quoted
from botboard.core.text import with_unix_newlines
from botboard.pages import amounts
from botboard.pages.edits import Editing
from botboard.pages.filters import in_words
from botboard.pages.markdown import plain
from botboard.pages.visits import Pages, Visit
from botboard.store.base import Connection, agents
from botboard.store.tasks import dependencies, details, listing, records
from botboard.store.tasks.model import Task
from botboard.web.inputs import Input, about
from botboard.web.replies import json_reply

page = Pages()

CHOICES = 8
HANDLES = 200
MATCHES_COMPARED = 200


class Fields(Editing, kw_only=True):
    """All are text, so that the store refuses them and the form can be shown again."""

    title: str = ""
    description: str = ""
    priority: str = "3"
    repo: str = ""
    labels: str = ""
    model: str = ""
    effort: str = ""
    needs: str = ""
    memory_mb: str = ""
    depends_on: str = ""
    parent: str = ""
    # What was typed in each picker, and not picked.
    find_depends_on: str = ""
    find_parent: str = ""
    channel: str = ""

    def details(self) -> dict[str, Any]:
        priority = self.priority.strip()
        if not (
            priority.isascii() and priority.isdigit() and len(priority) < 8 and int(priority) <= details.MAX_PRIORITY
        ):
            raise Invalid(
                f"`priority` must be a whole number from 0 to {details.MAX_PRIORITY}, not {quoted(priority)}."
            )
        return {name: getattr(self, name) for name in ("title", "repo", "model", "effort")} | {
            "description": with_unix_newlines(self.description),
            "priority": int(priority),
            "labels": self.labels.split(","),
            "needs": [self.needs],
            "memory_mb": amounts.count(self.memory_mb.strip() or "0", "memory_mb", 0, MAX_MEMORY_MB),
            "depends_on": _ids(self.depends_on),
            "parent": self.parent.strip(),
        }


F = TypeVar("F", bound=Fields)


def resolved(db: Connection, form: F, own_id: str = "") -> F:
    """The form as if the tasks that were typed had been picked."""
    depends_on, parent = form.depends_on, form.parent
    if form.find_depends_on.strip():
        found = _only_match(db, form.find_depends_on, "find_depends_on", own_id)
        depends_on = ", ".join(sorted({*_ids(depends_on), found}))
    if form.find_parent.strip():
        parent = _only_match(db, form.find_parent, "find_parent", own_id)
    return msgspec.structs.replace(form, depends_on=depends_on, parent=parent)


def _only_match(db: Connection, typed: str, field: str, own_id: str) -> str:
    """A whole id comes before a whole title, and that before words of a title."""
    typed = " ".join(typed.split())
    if len(typed) > listing.MAX_QUERY:
        raise Invalid(f"`{field}` may have at most {listing.MAX_QUERY} characters; type a few words of a title.")
    found = [task for task in listing.matching(db, typed, MATCHES_COMPARED) if task.id != own_id]
    by_title = [task for task in found if plain(task.title).casefold() == typed.casefold()]
    found = [task for task in found if task.id == typed] or by_title or found
    if not found:
        raise Invalid(f"`{field}` has {quoted(typed)}, which matches no other task; change it, or clear it.")
    if len(found) > 1:
        raise Invalid(f"`{field}` has {quoted(typed)}, which matches several tasks; pick one from its list.")
    return found[0].id


@contextmanager
def titles_in_refusals(db: Connection) -> Iterator[None]:
    """The store names tasks by id, for programs. An id that could be an ordinary word is left as it is."""

    def titled(word: re.Match[str]) -> str:
        task = records.find(db, word[0])
        return f"“{plain(task.title)}”" if task else word[0]

    try:
        yield
    except Refusal as refusal:
        refusal.args = (re.sub(r"(?<![\w'`-])\w+(?:-\w+)+", titled, str(refusal)),)
        raise


def shown(task: Task) -> dict[str, str]:
    """What each of the Fields has for this task."""
    texts = ("title", "description", "repo", "model", "effort", "parent", "channel")
    lists = {name: ", ".join(getattr(task, name)) for name in ("labels", "depends_on", "needs")}
    numbers = {"priority": str(task.priority), "memory_mb": str(task.memory_mb or "")}
    return {name: getattr(task, name) or "" for name in texts} | lists | numbers


def _ids(typed: str) -> list[str]:
    return typed.replace(",", " ").split()


async def handles(visit: Visit) -> list[str]:
    if visit.viewer is None:
        return []
    listed = await visit.board.db.read(agents.last_seen_first, HANDLES, visit.board.presence.last_seen())
    return [agent["handle"] for agent in listed]


class Choosing(Input, kw_only=True):
    q: Annotated[str, about("Words of a title.", max_length=listing.MAX_QUERY)] = ""
    ids: Annotated[str, about("In place of a search, those that were chosen.")] = ""


@page("GET /live/tasks", is_script=True)
async def choices(visit: Visit, query: Choosing) -> web.Response:
    def read(db: Connection) -> list[Task]:
        chosen = (records.find(db, own) for own in _ids(query.ids)[: dependencies.MAX_PREREQUISITES])
        return list(filter(None, chosen)) if query.ids else listing.matching(db, query.q, CHOICES)

    return json_reply({"tasks": list(map(_choice, await visit.board.db.search(read)))})


def _choice(task: Task) -> dict[str, str]:
    hint = " · ".join(filter(None, (in_words(task.status), task.channel)))
    return {"id": task.id, "label": plain(task.title), "hint": hint}
