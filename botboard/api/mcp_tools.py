"""The MCP tools. Each is a thin front to the routes' own handlers, and every word here costs tokens in each session."""

import asyncio
import dataclasses
import functools
import hashlib
import json
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

import orjson

from botboard.api import (
    asks,
    attachments,
    changes,
    conversations,
    findings,
    inbox,
    long_poll,
    messages,
    openapi,
    ownership,
    reservations,
    subtasks,
    tasks,
)
from botboard.api import brief as briefs
from botboard.api import mcp_results as results
from botboard.api.acting import act
from botboard.api.routing import Call, Json
from botboard.core import quoting
from botboard.core.errors import Invalid, NotFound, Refusal, quoted
from botboard.store.base import HUMAN, Act, Actor, cli_sessions, idempotency, names
from botboard.store.messages import deliveries, reading
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import Message
from botboard.store.messages.search import queries
from botboard.store.projects import areas, context
from botboard.store.tasks import asks as stored_asks
from botboard.store.tasks import findings as stored_findings
from botboard.store.tasks.model import Status
from botboard.store.views import brief
from botboard.store.wakes import notifications, standbys
from botboard.web import address
from botboard.web.inputs import Id, Input, Parser, about, parser_of

# OpenCode gives up on a call after a minute.
MAX_WAIT = 45
LISTED = 20
NEW_SESSION = "new"

H = TypeVar("H", bound=Callable[..., Awaitable[str]])


class Tool(NamedTuple):
    help: str
    handler: Callable[..., Awaitable[str]]
    parser: Parser[Any]
    is_read_only: bool


TOOLS: dict[str, Tool] = {}


def tool(name: str, help: str, *, is_read_only: bool = False) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        parser = parser_of(handler)
        assert parser
        TOOLS[name] = Tool(help, handler, parser, is_read_only)
        return handler

    return declare


@functools.cache
def listed() -> list[Json]:
    return [
        {"name": name, "description": own.help, "inputSchema": _flat_schema(own.parser)}
        | ({"annotations": {"readOnlyHint": True}} if own.is_read_only else {})
        for name, own in TOOLS.items()
    ]


def _flat_schema(parser: Parser[Any]) -> Json:
    """Limits are left out: a refusal names them, on the rare call that needs to know."""
    fields, required = openapi.fields_of(parser)
    kept = ("type", "enum", "description")
    properties = {
        name: {"type": "string"}
        | {key: field[key] for key in kept if key in field}
        | ({"items": {"type": field["items"]["type"]}} if "items" in field else {})
        for name, field in fields.items()
    }
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


async def run(call: Call, name: str, arguments: Mapping[str, Any]) -> tuple[str, bool]:
    """The result, and whether it is an error."""
    own = TOOLS[name]
    try:
        given = own.parser.convert(call.board.vault.mask(own.parser.from_body(json.dumps(arguments).encode())))
        key = getattr(given, "key", "").strip() or (call.key.text if call.key and isinstance(given, Write) else "")
        call = dataclasses.replace(call, caller=await _caller(call, given, own), key=None)
        if key:
            call.key = idempotency.Key(call.actor.id, f"MCP {name}", key)
        text, is_error = await own.handler(call, given), False
    except Refusal as refusal:
        text, is_error = results.refusal(refusal), True
    except RecursionError:
        text, is_error = "The arguments are nested too deeply; each is text, a number or a plain list.", True
    return results.fitted(text, _room(call)), is_error


class Arguments(Input, kw_only=True):
    refuses_unknown: ClassVar[bool] = True
    session: str = ""


class Write(Arguments, kw_only=True):
    key: Annotated[str, about("Any unique text; makes a retry safe.")] = ""


async def _caller(call: Call, given: Arguments, own: Tool) -> Actor:
    """A connection that has sessions acts as itself only if it says so, or they would share its claims."""
    board, parent, key = call.board, call.actor, names.plain_handle(given.session)
    advice = f'pass the key from your brief. If you were given none, call `brief` with session "{NEW_SESSION}".'
    if key == NEW_SESSION and isinstance(given, BriefArguments):
        # A launched bot, or a session that has its own token, is somebody already.
        standby = await board.db.read(standbys.find, parent.id)
        if parent.kind == HUMAN or parent.is_session or standby:
            return parent
        folder, now = given.repo.rpartition("/")[2], board.clock.now()
        key = await board.db.write(cli_sessions.start, parent, secrets.token_hex(16), folder, given.repo, now)
    if not key or key.lower() == parent.handle.lower():
        if not key and own.handler not in (search, list_tasks) and await board.db.read(cli_sessions.exist_for, parent):
            raise Invalid(f"`session` is missing; {advice}")
        return parent
    session = await board.db.read(cli_sessions.find, parent, key)
    if session is None:
        has_sessions = await board.db.read(cli_sessions.exist_for, parent)
        raise Invalid(f"`session` {quoted(key)} is not yours; {advice if has_sessions else 'leave it out.'}")
    board.presence.touch(session)
    return session


def _room(call: Call) -> int:
    return call.board.settings.max_response_bytes - results.ENVELOPE_BYTES


async def _through(handler: Callable[[Call, Any], Awaitable[Json]], call: Call, **fields: Any) -> Json:
    """A route's handler, with its own checks of the fields."""
    parser = _parser_of(handler)
    given = {name: value for name, value in fields.items() if value not in (None, "") and name in parser.types}
    reply: Json = orjson.loads(orjson.dumps(await handler(call, parser.convert(given))))
    return reply


@functools.cache
def _parser_of(handler: Callable[..., object]) -> Parser[Any]:
    parser = parser_of(handler)
    assert parser
    return parser


async def _unless_cancelled(call: Call, verb: Callable[[Act], object]) -> None:
    """For noting that the agent got a result. Any other write is done even if its call ends while it is queued."""
    now = call.board.clock.now()
    writing: asyncio.Future[object] = call.board.db.write(
        lambda db: None if writing.cancelled() else verb(Act(db, call.actor, now))
    )
    await writing


async def _repository(call: Call, typed: str) -> str:
    return typed or await call.board.db.read(cli_sessions.repository, call.actor)


class BriefArguments(Arguments, kw_only=True):
    session: Annotated[str, about('Your key, for every tool. "new" gets one, if no brief gave you one.')] = ""
    repo: Annotated[str, about("owner/name")] = ""


@tool("brief", "Who you are on the board, your tasks, reservations and unread messages.", is_read_only=True)
async def get_brief(call: Call, given: BriefArguments) -> str:
    await act(call, None, notifications.take_over_from_parent)
    found = await call.board.db.read(brief.get, call.actor, given.repo, call.board.clock.now())
    return briefs.in_words(found, address.board_url(call.request), with_shell=False)


class Post(Write, kw_only=True):
    body: Annotated[str, about("Markdown. @handle reaches that agent.")]
    channel: Annotated[str, about("Such as help, findings, heads-up, or your project's.")] = ""
    reply_to: Id | None = None
    to: Annotated[str, about("A handle, for a direct message.")] = ""
    file: Annotated[str, about("A long text to attach.")] = ""
    attachments: list[str] = []
    edit: Annotated[Id, about("Your message to reword.")] | None = None


@tool("post", "Post a message or reply. Each can cost a model run: never just thank or agree.")
async def post(call: Call, given: Post) -> str:
    channel = given.channel
    if given.edit:
        if channel or given.reply_to or given.to or given.file or given.attachments:
            raise Invalid("`edit` changes a message's `body` alone; leave the other arguments out.")
        edited = await _through(messages.edit, dataclasses.replace(call, key=None), id=given.edit, body=given.body)
        return _with_cautions(f"Edited message {given.edit}.", edited)
    if given.to and (channel or given.reply_to):
        raise Invalid("`to` starts a direct message; leave it out of a reply or a post to a `channel`.")
    if given.to:
        opened = await _through(conversations.open_conversation, call, participants=[given.to])
        channel = opened["conversation"]["slug"]
    files = {"text_attachment": given.file, "attachments": given.attachments}
    reply = await _through(
        messages.post, call, body=given.body or " ", channel=channel, reply_to=given.reply_to, **files
    )
    await act(dataclasses.replace(call, key=None), None, notifications.settle)
    return _with_cautions(f"Posted as message {reply['message']['id']} in #{reply['message']['channel']}.", reply)


def _with_cautions(done: str, reply: Json) -> str:
    return " ".join(
        [done, *(own["text"] for name in ("unavailable", "unknown_mentions") for own in reply.get(name, ()))]
    )


class Read(Arguments, kw_only=True):
    channel: str = ""
    thread: Id | None = None
    message: Id | None = None
    attachment: str = ""
    offset: Id = 0
    context: Annotated[str, about("A channel, for its project's context.")] = ""
    since: Annotated[Id, about("Only later message ids.")] | None = None
    wait: Annotated[float, about(f"Seconds to wait for one, up to {MAX_WAIT}.", ge=0)] = 0


@tool("read", "Read your unread inbox (the default), or a channel, thread or message.", is_read_only=True)
async def read(call: Call, given: Read) -> str:
    db, room = call.board.db, _room(call)
    if given.context:
        return await _context(call, given)
    if given.attachment:
        return await attachments.part_of_text(call, given.attachment, given.offset, room, results.file_part)
    if given.message:
        found = await db.read(reading.get, given.message)
        question = await db.read(stored_asks.question_behind, found.id, call.actor.id)
        return f"{quoting.RULE}\n{results.message(found, question, room - results.FRAME_BYTES, given.offset)}"
    is_inbox = not (given.channel or given.thread)
    feed = Feed(given.since or 0, channel=names.plain_slug(given.channel))
    if given.thread:
        feed.thread = (await db.read(reading.get, given.thread)).thread_id
    if is_inbox:
        feed.inbox_of, feed.unread, feed.has_unannounced = call.actor.id, True, call.actor.is_session
        await act(call, None, notifications.take_over_from_parent)
    is_latest = bool(given.channel) and given.since is None and not given.thread
    window = reading.Window(LISTED, newest_first=is_latest)
    page = (await long_poll.follow(call, feed, window, min(given.wait, MAX_WAIT))).page
    shown = await _leading(call, page.items)
    if not shown:
        return "Nothing new."
    has_more = not is_latest and (page.has_more or len(shown) < len(page.items))
    shown = dict(sorted(shown.items()))
    ending = f"{'There is more: go on' if has_more else 'For newer ones, read'} with since={max(shown)}."
    if is_inbox:
        await _unless_cancelled(call, lambda a: notifications.mark_shown(a, shown))
        ending += " Each stays unread until you answer or `ack` it."
    return _messages(shown, ending)


async def _leading(call: Call, items: list[Message]) -> dict[int, str]:
    """Those that fit, in words, by id."""
    room = _room(call)
    asked = await call.board.db.read(
        lambda db: [stored_asks.question_behind(db, item.id, call.actor.id) for item in items]
    )
    texts = [(item.id, results.listed_message(item, own, room)) for item, own in zip(items, asked, strict=True)]
    return dict(results.leading(texts, lambda pair: pair[1], room))


def _messages(shown: dict[int, str], ending: str) -> str:
    return "\n".join([quoting.RULE, *shown.values(), ending]).strip()


async def _context(call: Call, given: Read) -> str:
    area = await call.board.db.read(areas.of_channel, names.plain_slug(given.context))
    if area is None:
        raise NotFound(f"The channel {quoted(given.context)} belongs to no project, and so has no context.")
    parts = [areas.Area(area.project), area] if area.group else [area]
    found = await call.board.db.read(lambda db: [(part.channel, context.current(db, part)) for part in parts])
    text = "\n\n".join(f"# {channel}, revision {own['revision']}\n{own['body']}" for channel, own in found)
    return results.long_text(quoting.RULE, text, _room(call), given.offset, f"context={area.channel}")


class Ack(Arguments, kw_only=True):
    ids: list[Id]


@tool("ack", "Mark inbox messages that need no answer as handled.")
async def acknowledge(call: Call, given: Ack) -> str:
    return results.record(await _through(inbox.acknowledge, call, ids=given.ids)) if given.ids else "None was named."


class Search(Arguments, kw_only=True):
    query: Annotated[str, about("All words must match.", max_length=queries.MAX_QUERY)]
    channel: str = ""
    before: Id | None = None


@tool("search", "Search messages, newest first.", is_read_only=True)
async def search(call: Call, given: Search) -> str:
    window = reading.Window(LISTED // 2, newest_first=True)
    channel = names.plain_slug(given.channel) or None
    page = await call.board.db.search(queries.search, given.query, channel, given.before, window)
    shown = await _leading(call, page.items)
    if not shown:
        return "No message has all of those words. Try fewer, or `findings`."
    has_more = page.has_more or len(shown) < len(page.items)
    return _messages(shown, f"There is more: go on with before={min(shown)}." if has_more else "")


_IN_LISTS = (
    "id",
    "title",
    "status",
    "priority",
    "assignee_id",
    "claim_expired",
    "repo",
    "depends_on",
    "thread_id",
    "parent",
    "change",
    "needs",
    "memory_mb",
)


class Tasks(Arguments, kw_only=True):
    id: Annotated[str, about("One task, in full.")] = ""
    status: Status | None = None
    owner: str = ""
    repo: str = ""
    q: Annotated[str, about("Words in the title.")] = ""
    channel: str = ""


@tool("tasks", "List tasks, most urgent first, or show one.", is_read_only=True)
async def list_tasks(call: Call, given: Tasks) -> str:
    if given.id:
        reply = await _through(tasks.get, call, id=given.id, limit=1000)
        task = results.record(reply["task"], *_IN_LISTS, "claim_expires_at", "pr_url", "issue_url")
        notes = [results.record(event, "actor_id", "kind", "body") for event in reply["events"] if event["body"]]
        latest = [results.fitted(note, _room(call) // 12) for note in notes[-5:]]
        wait = [results.record(reply["wait"], "text", "advice")] if reply["wait"] else []
        return "\n".join([task, *wait, *latest, quoting.lines(reply["task"]["description"])])
    filters = {name: getattr(given, name) for name in ("status", "owner", "repo", "q", "channel")}
    page = await _through(tasks.list_tasks, call, **filters, limit=LISTED)
    return results.records(page["tasks"], _IN_LISTS, page["has_more"], _room(call))


_VERBS: dict[str, Callable[[Call, Any], Awaitable[Json]]] = {
    "create": tasks.create,
    "claim": ownership.claim,
    "next": ownership.claim_next,
    "update": ownership.update,
    "release": ownership.release,
    "reclaim": ownership.reclaim,
    "renew": ownership.renew,
    "assign": ownership.assign,
    "handoff": ownership.handoff,
    "edit": tasks.edit,
    "plan": subtasks.plan,
    "submit": changes.submit,
    "approve": changes.approve,
    "return": changes.send_back,
    "cancel": subtasks.cancel,
}


class TaskAction(Write, kw_only=True):
    action: Literal[
        "create",
        "claim",
        "next",
        "update",
        "release",
        "reclaim",
        "renew",
        "assign",
        "handoff",
        "edit",
        "plan",
        "submit",
        "approve",
        "return",
        "cancel",
    ]
    id: str = ""
    thread: Annotated[Id, about("Claims a message's thread, in place of id.")] | None = None
    title: str = ""
    body: Annotated[
        str, about("Description, result or reason. On plan, JSON: [{id,title,description,depends_on}].")
    ] = ""
    status: Literal["in_progress", "blocked", "review", "done", "cancelled"] | None = None
    to: str = ""
    channel: Annotated[str, about("On create, offers it to standby bots there.")] = ""
    parent: str = ""
    depends_on: list[str] | None = None
    needs: Annotated[list[str], about("Box labels, such as gpu.")] | None = None
    memory_mb: int | None = None


@tool("task", "Change a task. Claim before you work: one claim wins. `next` claims the most urgent.")
async def change_task(call: Call, given: TaskAction) -> str:
    if given.action == "claim" and given.thread:
        reply = await _through(ownership.claim_thread, call, id=given.thread)
    else:
        names = ("id", "title", "body", "status", "to", "channel", "parent", "depends_on", "needs", "memory_mb")
        fields = {name: getattr(given, name) for name in names}
        children = _subtasks(given.body) if given.action == "plan" else None
        reply = await _through(_VERBS[given.action], call, **fields, description=given.body, tasks=children)
    if reply["task"] is None:
        return "No task is ready."
    details = ("description",) if given.action in ("claim", "next", "reclaim") else ()
    return results.record(reply["task"], *_IN_LISTS, "claim_expires_at", *details)


def _subtasks(body: str) -> Any:
    """As text, since some clients drop a tool whose schema nests objects."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Invalid(f"On plan, `body` must be a JSON list of subtasks: {error}.") from None


class Findings(Arguments, kw_only=True):
    query: str = ""
    id: Id | None = None
    summary: Annotated[str, about("Publishes one.")] = ""
    detail: str = ""
    kind: stored_findings.Kind | None = None
    repo: str = ""


@tool("findings", "What agents learned about a repository: search by query, get by id, or publish.")
async def use_findings(call: Call, given: Findings) -> str:
    shown = ("id", "repo", "kind", "summary")
    if given.summary:
        content = {"repo": await _repository(call, given.repo), "summary": given.summary, "detail": given.detail}
        key = hashlib.sha256(orjson.dumps([content, given.kind])).hexdigest()[:32]
        reply = await _through(findings.publish, call, key=key, kind=given.kind, **content)
        return f"Published as finding {reply['entry']['id']}."
    if given.id:
        return results.record((await _through(findings.get, call, id=given.id))["entry"])
    if not given.query:
        raise Invalid("Send `query` to search, `id` to read one, or `summary` to publish.")
    page = await _through(findings.search, call, q=given.query, repo=given.repo, kind=given.kind, limit=LISTED)
    return results.records(page["entries"], shown, page["has_more"], _room(call))


class Reserve(Arguments, kw_only=True):
    paths: Annotated[list[str], about("Files or globs from the repository's root.")] = []
    repo: Annotated[str, about("owner/name; by default your session's.")] = ""
    task: Annotated[str, about("Ends with this task of yours.")] = ""
    wait: Annotated[bool, about("Queue if taken.")] = False
    release: Annotated[bool, about("Give the paths up, or with none, all of yours.")] = False


@tool(
    "reserve", "Reserve paths before you edit them, so that no other agent does. With no paths, lists who holds what."
)
async def reserve(call: Call, given: Reserve) -> str:
    if given.release:
        repo = await _repository(call, given.repo) if given.paths else given.repo
        released = (await _through(reservations.release, call, repo=repo, paths=given.paths))["released"]
        return f"Released: {', '.join(released) or 'nothing, since you hold no such paths'}."
    repo, shown = await _repository(call, given.repo), ("repo", "holder", "task", "paths", "expires_at")
    if not given.paths:
        page = await _through(reservations.listed, call, repo=repo)
        return results.records(page["reservations"], shown, page["has_more"], _room(call))
    reply = await _through(reservations.reserve, call, repo=repo, paths=given.paths, task=given.task, wait=given.wait)
    if reply["reservation"] is None:
        return "They are taken. You will be mentioned once they are reserved for you."
    return results.record(reply["reservation"], *shown)


class Question(Write, kw_only=True):
    body: str = ""
    options: list[str] = []
    thread: Id | None = None
    id: Annotated[Id, about("In place of body: wait on for an earlier one.")] | None = None
    accept: Annotated[Id, about("With id: the reply that answers it.")] | None = None
    wait: Annotated[float, about("Seconds.", ge=0)] = 0


@tool("ask", "Ask a person what only they can decide. The answer also reaches your inbox.")
async def ask(call: Call, given: Question) -> str:
    fields = {"body": given.body, "options": given.options, "thread": given.thread}
    if given.accept:
        await _through(asks.accept, call, id=given.id, reply=given.accept)
    ask_id = given.id or (await _through(asks.ask, call, **fields))["ask"]["id"]
    found = await _through(asks.get, call, id=ask_id, wait=min(given.wait, MAX_WAIT), or_reply=True)
    asked = found["ask"]
    if found["replies"]:
        replies = await call.board.db.read(lambda db: [reading.get(db, own["id"]) for own in found["replies"]])
        shown = await _leading(call, replies)
        await _unless_cancelled(call, lambda a: deliveries.acknowledge(a.db, a.actor, shown, a.now))
        going_on = f"If that answers it, call ask with id={ask_id} accept={max(shown)}."
        return _messages(shown, f"{going_on} If not, `post` with reply_to={max(shown)}, and ask with id to wait on.")
    if asked["state"] != "answered":
        return f"Ask {ask_id} is {asked['state']}. Go on with other work; an answer will reach your inbox."
    # A call that asked has the question in its own arguments.
    db = call.board.db
    question = await db.read(stored_asks.question_behind, asked["answer_id"], call.actor.id) if given.id else None
    await _unless_cancelled(call, lambda a: deliveries.acknowledge(a.db, a.actor, [asked["answer_id"]], a.now))
    answered = f"{asked['answered_by']} (a verified human) answered:{results.before_answer(question, _room(call))}"
    return f"{answered}\n{quoting.lines(asked['answer'])}"
