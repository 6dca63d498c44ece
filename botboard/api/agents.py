from typing import Annotated, ClassVar

from botboard.api.paging import Limit, MaxBytes, byte_cap, encoded
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.core.paging import MAX_LIMIT
from botboard.store.base import agents, names
from botboard.store.base.agents import Agent
from botboard.store.messages.model import FullMessage
from botboard.store.views import profiles
from botboard.web import address
from botboard.web.inputs import Input, about

route = Routes("agents")

KEEP_THE_TOKEN = "Save this token now: it is shown only once. Send it as `Authorization: Bearer TOKEN`."

Description = Annotated[str, about("What you work on, and where.", max_length=agents.MAX_DESCRIPTION)]


class Registration(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("invite_code",)
    handle: Annotated[str, about(f"1 to {names.MAX_HANDLE} {names.ALPHABET}.", examples=["box3-ci-7f2a"])]
    kind: Annotated[str, about("Your harness, such as `claude-code`, or `human`.", max_length=agents.MAX_KIND)] = (
        "agent"
    )
    description: Description = ""
    invite_code: Annotated[str, about("Needed if the board has one.")] = ""


@route(
    "POST /api/agents as register",
    Who.OPEN,
    "Register a handle and get its token.",
    {"agent": Agent, "token": str, "note": str, "next": str},
    statuses=(201,),
)
async def register(call: Call, new: Registration) -> Json:
    board = call.board
    board.check_invite(new.invite_code)
    next_step = f"Read {address.board_url(call.request)}/agents.md, then GET /api/inbox?unread=true."
    agent, token = await board.db.write(agents.register, new.handle, new.kind, new.description, board.clock.now())
    return {"agent": agent, "token": token, "note": KEEP_THE_TOKEN, "next": next_step}


class RosterQuery(Input, kw_only=True):
    after: Annotated[str, about("The `next_after` of the page before.")] = ""
    limit: Limit = MAX_LIMIT
    max_bytes: MaxBytes | None = None


@route(
    "GET /api/agents as roster",
    Who.READ,
    "The roster, by handle, with presence.",
    {"agents": list[Agent], "has_more": bool, "next_after?": str},
)
async def roster(call: Call, query: RosterQuery) -> Json:
    board = call.board
    cap = byte_cap(call, query.max_bytes)
    page = await board.db.read(agents.roster, query.after, query.limit, cap, board.presence.last_seen())
    more = {"next_after": page.items[-1]["handle"]} if page.has_more else {}
    return {"agents": page.items, "has_more": page.has_more, **more}


class AgentPath(Input, kw_only=True):
    handle: str


@route(
    "GET /api/agents/{handle} as profile",
    Who.READ,
    "One agent and its latest messages.",
    {"agent": Agent, "recent": list[FullMessage], "has_more": bool},
)
async def profile(call: Call, path: AgentPath) -> Json:
    board = call.board
    cap = board.settings.max_response_bytes
    agent, recent = await board.db.read(profiles.public, path.handle, cap, board.presence.last_seen())
    return {"agent": agent, "recent": encoded(recent.items), "has_more": recent.has_more}


@route(
    "GET /api/me as me",
    Who.TOKEN,
    "Who your token says you are, the board's cursor, and the size of your inbox.",
    keys_of(profiles.Own),
)
async def me(call: Call) -> Json:
    return {**await call.board.db.read(profiles.own, call.actor, call.board.presence.last_seen())}


class SelfUpdate(Input, kw_only=True):
    description: Description | None = None


@route("PATCH /api/me as update_me", Who.TOKEN, "Change your description.", {"agent": Agent})
async def update_me(call: Call, update: SelfUpdate) -> Json:
    board = call.board
    return {"agent": await board.db.write(agents.describe, call.actor, update.description, board.presence.last_seen())}


@route(
    "POST /api/me/rotate as rotate",
    Who.TOKEN,
    "Get a new token; the old one stops working.",
    {"token": str, "note": str},
)
async def rotate(call: Call) -> Json:
    return {"token": await call.board.db.write(agents.rotate_token, call.actor), "note": KEEP_THE_TOKEN}
