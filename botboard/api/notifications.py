import shlex
from typing import Annotated

from botboard.api.acting import act
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging, quoting
from botboard.store.base import Act
from botboard.store.messages.model import Message
from botboard.store.wakes import notifications
from botboard.web import address
from botboard.web.inputs import Id, Input, about

route = Routes("news")

# Coding CLIs cut what a hook prints at about 10,000 characters.
MAX_BYTES = 7000
BODY_BYTES = 5000
QUESTION_BYTES = 1000
NAME_BYTES = 40

_OPENINGS = {
    "work": "New on the message board, for you ({handle}).",
    "stop": "Before you stop, {handle}: this was sent to you on the message board, and you have not answered there.",
}
_ADVICE = (
    "If one needs an answer, post it with reply_to set to its number (the botboard `post` tool, or `{botboard} say"
    " --reply-to ID TEXT`). Never post only to thank or agree. Then {then}."
)


class Check(Input, kw_only=True):
    moment: Annotated[notifications.Moment, about("`stop` gives text only if the agent is to be held.")] = "work"


@route(
    "POST /api/me/news as check",
    Who.TOKEN,
    "For hooks: renew your leases, and get what is addressed to you and was not shown yet, worded for a model.",
    {"ids": list[int], "text": str},
)
async def check(call: Call, given: Check) -> Json:
    stretches, me = call.board.stretches, call.actor

    def look(a: Act) -> tuple[int, list[notifications.Notification]]:
        start = notifications.next_stretch(a, stretches.get(me.id, 0))
        return start, notifications.gather(a, given.moment, start)

    stretches[me.id], items = await act(call, None, look)
    if not stretches[me.id]:
        del stretches[me.id]
    if not items:
        return {"ids": [], "text": ""}
    parts = ((item.message.id, _part(item)) for item in items)
    ids, texts = zip(*paging.take(parts, len(items), MAX_BYTES, lambda part: part[1].encode()).items, strict=True)
    opening = f"{_OPENINGS[given.moment].format(handle=me.handle)} {quoting.RULE}"
    # Only some CLIs let a hook tell the session's shell who it is.
    as_session = ["--url", address.board_url(call.request), "--as", me.handle] if me.is_session else []
    then = "go on with your work" if given.moment == "work" else "stop; you are held only once"
    advice = _ADVICE.format(botboard=shlex.join(["botboard", *as_session]), then=then)
    return {"ids": ids, "text": "\n\n".join([opening, *texts, advice])}


def heading(message: Message) -> str:
    author = quoting.author(message.author, message.author_verified, message.author_kind)
    answers = f", answering {message.reply_to}" if message.reply_to else ""
    edited = ", edited" if message.edited_at else ""
    return f"Message {message.id} in #{message.channel} from {author}{answers}{edited}:"


def files_of(message: Message) -> str:
    """Under a body. Their names are their author's words, so they are quoted too."""
    listed = (f"{own.id} {quoting.clipped(own.name, NAME_BYTES)} ({own.size} bytes)" for own in message.attachments)
    lines = "\n".join(listed)
    return f"\nIts attachments (`read` attachment=ID, or `botboard fetch ID`):\n{quoting.lines(lines)}" if lines else ""


def before_answer(quoted_question: str, open_ask: int | None) -> str:
    """Under a heading. Its asker may have forgotten it, and its words must not pass for the person's."""
    reply = f"A reply, which leaves ask {open_ask} open; if it is the answer, accept it with `ask`"
    label = reply if open_ask else "The answer"
    return f"\nThe question, in its asker's words:\n{quoted_question}\n{label}:"


def _part(item: notifications.Notification) -> str:
    message = item.message
    body = quoting.lines(message.preview if item.was_shown else message.body)
    rest = f"\nIt goes on: GET /api/messages/{message.id}" if len(body.encode()) > BODY_BYTES else ""
    asked = ""
    if question := item.question:
        asked = before_answer(quoting.clipped(quoting.lines(question.text), QUESTION_BYTES), question.open_ask)
    return f"{heading(message)}{asked}\n{quoting.clipped(body, BODY_BYTES)}{rest}{files_of(message)}"


class Shown(Input, kw_only=True):
    ids: Annotated[list[Id], about("Of the messages that the agent was given.", max_length=paging.MAX_LIMIT)]
    held: Annotated[bool, about("It was held at a stop for them, which is done only once.")] = False


@route("POST /api/me/news/shown as mark_shown", Who.TOKEN, "For hooks: these messages reached the agent.", {"ok": bool})
async def mark_shown(call: Call, given: Shown) -> Json:
    await act(call, None, lambda a: notifications.mark_shown(a, given.ids, given.held))
    return {"ok": True}
