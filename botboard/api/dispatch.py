"""What happens to every call before its handler: who it is from, whether they may, and what they sent."""

from contextlib import suppress
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from botboard.api.routing import Call, Route, Who
from botboard.core.errors import BadToken, Conflict, Forbidden, Invalid, RateLimited, Refusal, TokenRequired, quoted
from botboard.runtime.board import Board
from botboard.store.base import HUMAN, Actor, admins, idempotency, tokens
from botboard.store.fleet import boxes
from botboard.store.projects import administration
from botboard.store.routines import runners
from botboard.web import bodies, callers, early_reply
from botboard.web.inputs import Input, Parser, Unknown
from botboard.web.keys import BOARD

ORIGIN_HEADERS = ("X-Agentboard-Agent", "X-Agentboard-Model", "X-Agentboard-Harness")
MAX_ORIGIN = 200
_NO_FIELDS = Parser(Input)


def endpoint(route: Route) -> Handler:
    is_write = route.method != "GET"

    async def handle(request: web.Request) -> web.StreamResponse:
        board = request.app[BOARD]
        call = Call(board, request, await admit(board, request, route.who), None, route.statuses[0])
        if is_write:
            if call.caller and any(header in request.headers for header in ORIGIN_HEADERS):
                call.caller = _with_origin(call.caller, request)
            if route.idempotent and (key := request.headers.get("Idempotency-Key", "").strip()):
                stored = key if board.vault.mask(key) == key else tokens.digest(key)
                call.key = idempotency.Key(call.actor.id, route.name, stored)
            writer = call.caller.id if call.caller else request.remote
            if wait := board.write_limit.spend((writer, route.name) if route.is_beside_run else writer):
                await _refuse_unless_repeat(call, wait)
        unknown: Unknown = {}
        if route.parser is None:
            result = await route.handler(call)
            if is_write and isinstance(result, dict):
                # A route that takes nothing refuses no body, however broken.
                with suppress(Refusal, web.HTTPException):
                    await _input(route, _NO_FIELDS, request, unknown)
        else:
            try:
                result = await route.handler(call, await _input(route, route.parser, request, unknown))
            except Invalid as refusal:
                typos = (
                    f" {quoted(name)} is no field; did you mean `{meant}`?" for name, meant in unknown.items() if meant
                )
                refusal.args = (f"{refusal}{next(typos, '')}",)
                raise
        if not isinstance(result, dict):
            return result
        if unknown:
            result = {**result, route.ignored_key: {board.vault.mask(name): likely for name, likely in unknown.items()}}
        return early_reply.at_once(request, result, call.status)

    return handle


async def admit(board: Board, request: web.Request, who: Who) -> Actor | None:
    try:
        caller = await callers.identify(board, request)
    except BadToken:
        if who is Who.OPEN:
            return None
        raise
    if caller is None and who is not Who.OPEN and (who is not Who.READ or board.settings.private_reads):
        raise TokenRequired("Send the header `Authorization: Bearer TOKEN`; POST /api/agents gives you a token.")
    if caller and who in (Who.HUMAN, Who.OPERATOR, Who.APPROVER) and caller.kind != HUMAN:
        raise Forbidden("Only an agent of kind `human` may do this.")
    if caller and who is Who.BOT and caller.kind == HUMAN:
        raise Forbidden("This is for a bot's launcher, and the token is a human's.")
    if caller and who is Who.ADMIN:
        admins.require(caller)
    if caller and who is Who.VERIFIED and not await board.db.read(admins.is_verified, caller):
        raise Forbidden("This is for a verified human: an admin, or an operator of a project.")
    if caller and who is Who.KEEPER and not await board.db.read(boxes.is_approved_keeper, caller):
        raise Forbidden("This is for the keeper of a box that an admin has approved on /fleet.")
    if caller and who is Who.RUNNER and not await board.db.read(runners.is_approved, caller):
        raise Forbidden("This is for a runner that an admin has approved on /routines.")
    if caller and who in (Who.EDITOR, Who.APPROVER):
        await board.db.read(administration.require_editor, caller, board.settings.routines_project)
    return caller


def _with_origin(caller: Actor, request: web.Request) -> Actor:
    """The caller with the model and harness that it says it has now, which are recorded on what it writes."""
    handle, model, harness = values = [request.headers.get(header, "").strip() for header in ORIGIN_HEADERS]
    for header, value in zip(ORIGIN_HEADERS, values, strict=True):
        if len(value) > MAX_ORIGIN or not value.isprintable():
            raise Invalid(f"`{header}` must be at most {MAX_ORIGIN} printable characters.")
    model, harness = request.app[BOARD].vault.mask([model, harness])
    if handle and handle.lower() != caller.handle.lower():
        raise Forbidden(f"The token is {caller.handle}'s, and not that of {quoted(handle)}; use one or the other.")
    if harness and caller.harness not in (None, harness):
        raise Conflict(
            f"{caller.handle} is registered under the harness {quoted(caller.harness)}; another needs its own id."
        )
    return caller._replace(model=model or caller.model, harness=harness or caller.harness)


async def _refuse_unless_repeat(call: Call, wait: float) -> None:
    """A sender that lost the first answer has to learn that its write is stored, limit or no limit."""
    if call.key is None or not await call.board.db.read(idempotency.is_known, call.key):
        limit = call.board.write_limit.per_minute
        raise RateLimited(f"You may write {limit} times a minute; wait as `Retry-After` says.", retry_after=wait)


async def _input(route: Route, parser: Parser[Any], request: web.Request, unknown: Unknown) -> Any:
    values = parser.from_url(request.query.items()) if request.query_string else {}
    # A DELETE's fields are documented in its query, but to ignore a body would be to delete by the defaults.
    if (route.has_body or (route.method == "DELETE" and request.body_exists)) and not route.takes_bytes:
        values |= parser.from_body(await bodies.read(request, route.max_request), unknown)
    if request.match_info:
        for name in parser.input_type.path_only:
            values.pop(name, None)
        values |= parser.from_url(request.match_info.items())
    if route.method == "GET":
        return parser.convert(values)
    if request.query_string:
        parser.note_unknown(request.query, unknown)
    if any(likely in parser.input_type.filters and likely not in values for likely in unknown.values()):
        raise Invalid("Nothing was done, since it would have applied to more than you meant.")
    if route.max_request:
        # What is far too long is refused before it is searched for secrets.
        parser.convert(values)
    return parser.convert_masked(values, request.app[BOARD].vault.mask)
