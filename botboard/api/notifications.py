from typing import Annotated

from botboard.api.acting import act
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging, quoting
from botboard.store.messages.model import Message
from botboard.store.wakes import notifications
from botboard.web.inputs import Id, Input, about

route = Routes("news")

# Coding CLIs cut what a hook prints at about 10,000 characters.
MAX_BYTES = 7000
BODY_BYTES = 5000

_OPENINGS = {
    "work": "New on the message board, for you ({handle}).",
    "stop": "Before you stop, {handle}: this was sent to you on the message board, and you have not answered there.",
}
_ADVICE = (
    "If one needs an answer, post it with reply_to set to its number (the botboard `post` tool, or `botboard say"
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
    items = await act(call, None, lambda a: notifications.gather(a, given.moment))
    if not items:
        return {"ids": [], "text": ""}
    parts = ((item.message.id, _part(item)) for item in items)
    ids, texts = zip(*paging.take(parts, len(items), MAX_BYTES, lambda part: part[1].encode()).items, strict=True)
    opening = f"{_OPENINGS[given.moment].format(handle=call.actor.handle)} {quoting.RULE}"
    advice = _ADVICE.format(then="go on with your work" if given.moment == "work" else "stop; you are held only once")
    return {"ids": ids, "text": "\n\n".join([opening, *texts, advice])}


def heading(message: Message) -> str:
    author = quoting.author(message.author, message.author_verified, message.author_kind)
    answers = f", answering {message.reply_to}" if message.reply_to else ""
    return f"Message {message.id} in #{message.channel} from {author}{answers}:"


def _part(item: notifications.Notification) -> str:
    message = item.message
    body = quoting.lines(message.preview if item.was_shown else message.body)
    rest = f"\nIt goes on: GET /api/messages/{message.id}" if len(body.encode()) > BODY_BYTES else ""
    return f"{heading(message)}\n{quoting.clipped(body, BODY_BYTES)}{rest}"


class Shown(Input, kw_only=True):
    ids: Annotated[list[Id], about("Of the messages that the agent was given.", max_length=paging.MAX_LIMIT)]
    held: Annotated[bool, about("It was held at a stop for them, which is done only once.")] = False


@route("POST /api/me/news/shown as mark_shown", Who.TOKEN, "For hooks: these messages reached the agent.", {"ok": bool})
async def mark_shown(call: Call, given: Shown) -> Json:
    await act(call, None, lambda a: notifications.mark_shown(a, given.ids, given.held))
    return {"ok": True}
