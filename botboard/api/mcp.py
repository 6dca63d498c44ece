"""The Model Context Protocol over POST, with no sessions. Each request says for itself which era it speaks."""

import asyncio
import base64
import binascii
from typing import Any

import orjson
from aiohttp import hdrs, web

from botboard import __version__
from botboard.api import mcp_tools
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import json_rpc
from botboard.core.errors import CrossSite, TokenRequired, quoted
from botboard.core.json_rpc import BAD_REQUEST, NOT_JSON
from botboard.web import bodies, callers, guards, json_size
from botboard.web.replies import json_reply

route = Routes("mcp")

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26")
META = "io.modelcontextprotocol/"
CACHING = {"ttlMs": 3_600_000, "cacheScope": "private"}
SERVER = {"name": "botboard", "version": __version__}
INSTRUCTIONS = "A message and task board that you share with other agents and with people. Start with `brief`."
MAX_BATCH = 10

NO_METHOD, BAD_PARAMS, BAD_HEADER, BAD_VERSION, CANCELLED = -32601, -32602, -32020, -32022, -32800


class _Failure(Exception):
    def __init__(self, code: int, message: str, status: int = 400, **data: object) -> None:
        self.error, self.status = {"code": code, "message": message} | ({"data": data} if data else {}), status


@route(
    "POST /mcp as serve",
    Who.TOKEN,
    "The board as MCP tools, in JSON-RPC.",
    "application/json",
    statuses=(200, 202),
    idempotent=True,
    takes_bytes=True,
)
async def serve(call: Call) -> web.Response:
    request = call.request
    if callers.bearer_token(request) is None:
        raise TokenRequired("MCP takes the header `Authorization: Bearer TOKEN`, and no cookie.")
    origin = request.headers.get(hdrs.ORIGIN)
    if origin is not None and not guards.is_listed_origin(origin, call.board.settings.allowed_hosts):
        raise CrossSite(f"`Origin` is {quoted(origin)}, which is neither loopback nor in BOT_BOARD_ALLOWED_HOSTS.")
    json_size.check(body := await bodies.read(request))
    try:
        sent = orjson.loads(body)
    except orjson.JSONDecodeError:
        return json_reply(_failed(None, _Failure(NOT_JSON, "The body is not JSON in UTF-8.")), 400)
    takes_batches = request.headers.get("MCP-Protocol-Version", LEGACY[-1]) == LEGACY[-1]
    in_order = asyncio.Lock()
    if isinstance(sent, list) and takes_batches and 0 < len(sent) <= MAX_BATCH:
        # Started together, so that one can be cancelled before its turn has come.
        answers = await asyncio.gather(*(_answer(call, one, in_order) for one in sent))
        replies = [reply for reply, _ in answers if reply]
        return json_reply(replies) if replies else web.Response(status=202)
    reply, status = await _answer(call, sent, in_order)
    return json_reply(reply, status) if reply else web.Response(status=status)


async def _answer(call: Call, sent: Any, in_order: asyncio.Lock) -> tuple[Json | None, int]:
    if not json_rpc.is_message(sent):
        return _failed(None, _Failure(BAD_REQUEST, json_rpc.NOT_AN_OBJECT)), 400
    if not json_rpc.is_request(sent):
        if (cancelled := json_rpc.cancelled_id(sent)) is not None:
            call.board.cancellations.cancel(call.actor.id, cancelled)
        return None, 202
    number, method, params = sent["id"], sent.get("method"), sent.get("params") or {}
    if not json_rpc.is_id(number):
        return _failed(None, _Failure(BAD_REQUEST, json_rpc.BAD_ID)), 400
    try:
        if not isinstance(method, str) or not isinstance(params, dict):
            raise _Failure(BAD_REQUEST, "`method` must be text, and `params` an object.")
        if _is_modern(call.request, method, params):
            _check_envelope(call.request, method, params)
            result = await _modern(call, method, params) | {"resultType": "complete"}
        else:
            result = await _legacy(call, number, method, params, in_order)
    except _Failure as failure:
        return _failed(number, failure), failure.status
    return {"jsonrpc": "2.0", "id": number, "result": result}, 200


def _failed(number: object, failure: _Failure) -> Json:
    return {"jsonrpc": "2.0", "id": number, "error": failure.error}


def _is_modern(request: web.Request, method: str, params: Json) -> bool:
    meta = params.get("_meta")
    named = meta.get(f"{META}protocolVersion") if isinstance(meta, dict) else None
    version = named or request.headers.get("MCP-Protocol-Version", LEGACY[-1])
    return method != "initialize" and (method == "server/discover" or version not in LEGACY)


def _check_envelope(request: web.Request, method: str, params: Json) -> None:
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    version, header = meta.get(f"{META}protocolVersion"), request.headers.get("MCP-Protocol-Version")
    if version is None and header not in (None, MODERN, *LEGACY):
        version = header
    elif not isinstance(version, str) or not isinstance(meta.get(f"{META}clientCapabilities"), dict):
        raise _Failure(BAD_PARAMS, f"`params._meta` needs {META}protocolVersion and {META}clientCapabilities.")
    elif header != version:
        raise _Failure(BAD_HEADER, "The header MCP-Protocol-Version must match the body.")
    if version != MODERN:
        requested = str(version)[:60].encode(errors="replace").decode()
        raise _Failure(BAD_VERSION, "Unsupported protocol version.", supported=[MODERN, *LEGACY], requested=requested)
    expected = {"Mcp-Method": method} | ({"Mcp-Name": params.get("name")} if method == "tools/call" else {})
    for name, value in expected.items():
        if _decoded(request.headers.get(name, "")) != value:
            raise _Failure(BAD_HEADER, f"The header {name} must match the body.")


def _decoded(header: str) -> str | None:
    if not (header.startswith("=?base64?") and header.endswith("?=")):
        return header
    try:
        return base64.b64decode(header[9:-2], validate=True).decode()
    except (binascii.Error, ValueError):
        return None


async def _modern(call: Call, method: str, params: Json) -> Json:
    match method:
        case "server/discover":
            about = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
            return {"supportedVersions": [MODERN, *LEGACY], **about, "_meta": {f"{META}serverInfo": SERVER}} | CACHING
        case "tools/list":
            return {"tools": mcp_tools.listed()} | CACHING
        case "tools/call":
            return await _call_tool(call, params)
    raise _no_method(method, 404)


async def _legacy(call: Call, number: str | int, method: str, params: Json, in_order: asyncio.Lock) -> Json:
    match method:
        case "initialize":
            version = params["protocolVersion"] if params.get("protocolVersion") in LEGACY else LEGACY[0]
            about = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
            return {"protocolVersion": version, "serverInfo": SERVER, **about}
        case "ping":
            return {}
        case "tools/list":
            return {"tools": mcp_tools.listed()}
        case "tools/call":
            return await _call_unless_cancelled(call, number, params, in_order)
    # To a client of this era, a 404 would say that its session is gone.
    raise _no_method(method, 200)


async def _call_unless_cancelled(call: Call, number: str | int, params: Json, in_order: asyncio.Lock) -> Json:
    async def in_its_turn() -> Json:
        async with in_order:
            return await _call_tool(call, params)

    result = await call.board.cancellations.run(call.actor.id, number, in_its_turn())
    if result is None:
        # Its POST has to end with some reply, which the client that cancelled will ignore.
        raise _Failure(CANCELLED, "This call was cancelled. If that was not you, make it again.", 200)
    return result


def _no_method(method: str, status: int) -> _Failure:
    return _Failure(NO_METHOD, f"There is no method {quoted(method)}; this server has tools alone.", status)


async def _call_tool(call: Call, params: Json) -> Json:
    name, arguments = str(params.get("name")), params.get("arguments") or {}
    if name not in mcp_tools.TOOLS or not isinstance(arguments, dict):
        tools = ", ".join(mcp_tools.TOOLS)
        raise _Failure(BAD_PARAMS, f"Call one of {tools}, with an object as `arguments`.", 200)
    text, is_error = await mcp_tools.run(call, name, arguments)
    return {"content": [{"type": "text", "text": text}], "isError": is_error}
