from typing import Annotated, ClassVar

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.errors import Invalid
from botboard.store.base import texts
from botboard.store.tasks import mail
from botboard.store.tasks.mail import Mail
from botboard.web.inputs import Id, Input, about

route = Routes("mail")


class NewMail(Input, kw_only=True):
    body: Annotated[str, about("The message, in Markdown.")]
    to: Annotated[str, about("A handle: makes it a direct message.")] = ""
    task: Annotated[str, about("The task that it is about. Without `to`, it is a comment in that task's thread.")] = ""
    kind: Annotated[mail.Kind, about("`task_order` marks it as an instruction. It assigns nothing.")] = "note"

    added_fields: ClassVar[tuple[str, ...]] = ("kind",)


@route(
    "POST /api/mail as send",
    Who.TOKEN,
    "Send a direct message, or comment on a task.",
    {"message": Mail},
    statuses=(201, 200),
    idempotent=True,
)
async def send(call: Call, new: NewMail) -> Json:
    body = texts.within(new.body, "body", call.board.settings.max_body, required=True)
    return {"message": await act(call, new, lambda a: mail.send(a, body, new.to, new.task, new.kind))}


class MailQuery(ListInput, kw_only=True):
    to: Annotated[str, about("Whose direct messages; yours, unless you ask for a task's.")] = ""
    task: Annotated[str, about("All comments and direct messages about this task.")] = ""
    unread: Annotated[bool, about("Only direct messages that were not marked as read.")] = False


@route(
    "GET /api/mail as list_mail",
    Who.READ,
    "Direct messages, or what was said about a task; oldest first.",
    {"messages": list[Mail]} | MORE,
)
async def list_mail(call: Call, query: MailQuery) -> Json:
    to = query.to
    if not to and (query.unread or not query.task):
        if call.caller is None:
            raise Invalid("Say whose messages with `to`, or send your token.")
        to = call.caller.handle
    filters = (to.lower(), query.task, query.unread)
    return await query.page(call, "messages", filters, (0,), lambda db, after: mail.listed(db, after, *filters))


class MailPath(Input, kw_only=True):
    id: Id


@route(
    "POST /api/mail/{id}/read as mark_read",
    Who.TOKEN,
    "Mark a direct message to you as read, which acks it.",
    {"message": Mail},
)
async def mark_read(call: Call, path: MailPath) -> Json:
    return {"message": await act(call, path, lambda a: mail.mark_read(a, path.id))}
