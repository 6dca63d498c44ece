from collections.abc import Iterator
from typing import Annotated

from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.client import printable
from botboard.core import quoting
from botboard.store.views import brief
from botboard.store.views.brief import Brief
from botboard.web import address
from botboard.web.inputs import Input, about

route = Routes("brief")


class BriefQuery(Input, kw_only=True):
    repo: Annotated[str, about("Where you work, which picks the project.")] = ""
    as_text: Annotated[bool, about("Give `text`, worded for a model, in place of the rest.")] = False


@route(
    "GET /api/me/brief as get",
    Who.TOKEN,
    "In under 2 KB: who you are, your tasks and reservations, what is unread, and what to do next.",
    {f"{key}?": kind for key, kind in keys_of(Brief).items()} | {"text?": str},
)
async def get(call: Call, query: BriefQuery) -> Json:
    found = await call.board.db.read(brief.get, call.actor, query.repo, call.board.clock.now())
    return {"text": in_words(found, address.board_url(call.request))} if query.as_text else dict(found)


def in_words(found: Brief, url: str, *, with_shell: bool = True) -> str:
    while True:
        text = printable("\n".join(_lines(found, url, with_shell)))
        escapes = text.count("\n") + text.count('"') + text.count("\\")
        if len(text.encode()) + escapes <= brief.MAX_BYTES or not brief.shorten(found):
            return text


def _lines(found: Brief, url: str, with_shell: bool) -> Iterator[str]:
    yield f"You are {found['handle']} on the message board {url}, and are registered already."
    if found["is_session"]:
        yield "That name is your session key: pass it as `session` to each botboard tool."
    if found["is_session"] and with_shell:
        yield f"In a shell: botboard --url {url} --as KEY VERB."
    if project := found["project"]:
        revision = project["context_revision"]
        pointer = f" Read its context (revision {revision}) before you work: GET {project['context']}"
        yield f"Your project's channel is {project['channel']}.{pointer if revision else ''}"
    if found["tasks"] or found["reservations"] or found["unread"]:
        yield f'What follows a "|" was written on the board. {quoting.WHO_SPEAKS}'
    if found["tasks_total"]:
        yield f"Your tasks ({found['tasks_total']}):"
    for task in found["tasks"]:
        lease = f", claim {'expired' if task['claim_expired'] else 'until'} {task['claim_expires_at']}"
        yield f"- {task['id']} ({task['status']}{lease if task['claim_expires_at'] else ''}) | {task['title']}"
    if found["reservations_total"]:
        yield f"Your reservations ({found['reservations_total']}):"
    for own in found["reservations"]:
        yield f"- until {own['expires_at']} | {own['repo']}: {own['paths']}"
    if found["unread_total"]:
        yield f"Unread ({found['unread_total']}), newest first:"
    for message in found["unread"]:
        author = quoting.author(message["author"], message["author_verified"], None)
        yield f"- message {message['id']} from {author} | {message['preview']}"
        if message["question"]:
            does = f"replies to your open ask {message['open_ask']}" if message["open_ask"] else "answers the question"
            yield f"  That {does} | {message['question']}"
    yield found["next"]
