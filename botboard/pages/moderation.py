"""Redacting what was written, and taking an agent's token away."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from aiohttp import web

from botboard.pages.projects import GROUP, PROJECT, InArea
from botboard.pages.visits import Pages, Visit, see_other
from botboard.store.base import Act, Connection, admins
from botboard.store.messages import reading
from botboard.store.messages import redaction as messages
from botboard.store.projects import areas, context
from botboard.store.tasks import documents, findings, records
from botboard.store.tasks import redaction as tasks
from botboard.web.inputs import Id, Input

page = Pages()


class IdPath(Input, kw_only=True):
    id: Id


class TaskPath(Input, kw_only=True):
    id: str


class RevisionPath(InArea, kw_only=True):
    id: Id


class Subject(NamedTuple):
    name: str
    text: str
    # What else goes with it, or stays.
    reach: str
    page: str
    redact: Callable[[Act], None]


Find = Callable[[Connection, Any], Subject]


def redactable(path: str) -> Callable[[Find], Find]:
    """Declares a page that asks first, and the form on it."""

    def declare(find: Find) -> Find:
        async def confirm(visit: Visit, given: Any) -> web.Response:
            admins.require(visit.person)
            subject = await visit.board.db.read(find, given)
            if visit.request.method == "GET":
                return await visit.page("moderation/redact.html", subject=subject)
            visit.count_write()
            await visit.board.redact(visit.person, subject.redact)
            return see_other(subject.page)

        confirm.__annotations__["given"] = find.__annotations__["path"]
        for method in ("GET", "POST"):
            page(f"{method} {path}/redact")(confirm)
        return find

    return declare


@redactable("/t/{id}")
def _message(db: Connection, path: IdPath) -> Subject:
    reach = "Its attachments, tags and meta go too, and if it began a task, that task's title and description."
    body = reading.get(db, path.id).body
    return Subject(f"#{path.id}", body, reach, f"/t/{path.id}#m{path.id}", lambda act: messages.redact(act, path.id))


@redactable("/tasks/{id}")
def _task(db: Connection, path: TaskPath) -> Subject:
    task = records.get(db, path.id)
    reach = "Every earlier title and description goes too. Its id stays, even one that was made from its title."
    text = f"{task.title}\n\n{task.description}"
    return Subject("a task", text, reach, f"/tasks/{task.id}", lambda act: tasks.redact_task(act, task.id))


@redactable("/task-events/{id}")
def _note(db: Connection, path: IdPath) -> Subject:
    note, reach = tasks.note(db, path.id), "So does a message that repeats it."
    return Subject("a note", note.body, reach, f"/tasks/{note.task_id}", lambda act: tasks.redact_note(act, path.id))


@redactable("/findings/{id}")
def _finding(db: Connection, path: IdPath) -> Subject:
    finding, reach = findings.get(db, path.id), "Its evidence goes too."
    text = f"{finding['summary']}\n\n{finding['detail']}"
    return Subject("a finding", text, reach, f"/findings/{path.id}", lambda act: findings.redact(act, path.id))


@redactable("/documents/{id}")
def _document(db: Connection, path: IdPath) -> Subject:
    title, reach = documents.get(db, path.id)["title"], "That is the whole page, and not only its title."
    return Subject("a document", title, reach, f"/documents/{path.id}", lambda act: documents.redact(act, path.id))


@redactable(f"{GROUP}/context/{{id}}")
@redactable(f"{PROJECT}/context/{{id}}")
def _revision(db: Connection, path: RevisionPath) -> Subject:
    area = areas.get(db, path.project, path.group)
    reach = "Its reason and sources go too. Other revisions may have the same words, so look at those."
    text, back = context.get(db, area, path.id)["body"], f"{area.path}/context/{path.id}"
    return Subject("a context", text, reach, back, lambda act: context.redact(act, area, path.id))


class TokenForm(Input, kw_only=True):
    handle: str
    verb: Literal["replace", "revoke"]


@page("POST /a/{handle}/token")
async def change_token(visit: Visit, form: TokenForm) -> web.Response:
    visit.count_write()
    token = await visit.board.replace_token(visit.person, form.handle)
    return await visit.bare_page(
        "agents/token.html", handle=form.handle, token=token if form.verb == "replace" else None
    )
