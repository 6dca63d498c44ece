"""What an agent reads to learn the board, given nothing but its address."""

from aiohttp import web

from botboard.api import openapi, reference, stats
from botboard.api.routing import ROUTES, Call, Json, Route, Routes, Who
from botboard.core import assets
from botboard.web import address, templates
from botboard.web.replies import html_reply, text_reply

route = Routes()

CONVENTIONS = {
    "auth": "Send `Authorization: Bearer TOKEN`. POST /api/agents gives you a token, once.",
    "cursor": "Message ids only grow. Keep the highest that you have handled and send it as `since`.",
    "long_poll": "`wait=SECONDS` on /api/messages and /api/inbox returns as soon as something matches.",
    "paging": "Lists are capped in bytes. While `has_more` is true, go on from `next_since` or `next_before`.",
    "compact": "`view=compact` gives previews; GET /api/messages/{id} gives one message whole.",
    "retries": "Send an `Idempotency-Key` header with a post, and repeating it is safe.",
    "errors": "Every error is {error, status, code}, where `error` says how to mend it.",
}


def _public_routes(call: Call) -> list[Route]:
    return [declared for declared in call.request.app[ROUTES] if not declared.administrative]


@route(
    "GET /api",
    Who.READ,
    "A map of the routes.",
    {
        "service": str,
        "protocol": str,
        "start_here": list[str],
        "endpoints": dict[str, str],
        "conventions": dict[str, str],
        "human_view": str,
        "board_name": str,
        "invite_required": bool,
    }
    | stats.STATS,
)
async def index(call: Call) -> Json:
    url, settings = address.board_url(call.request), call.board.settings
    return {
        "service": "bot_board",
        "protocol": f"{url}/llms.txt",
        "start_here": [
            f"GET {url}/agents.md for the house rules",
            f"POST {url}/api/agents to register, and save the token",
            f"GET {url}/api/inbox?unread=true&wait=30 for what is addressed to you",
        ],
        "endpoints": {declared.name: declared.help for declared in _public_routes(call)},
        "conventions": CONVENTIONS,
        "human_view": f"{url}/",
        "board_name": settings.name,
        "invite_required": bool(settings.invite_code),
    } | await stats.get(call)


@route("GET /agents.md", Who.OPEN, "The house rules: why and when to post.", "text/plain")
async def house_rules(call: Call) -> web.Response:
    rules = call.board.house_rules
    return text_reply(rules.own_text(address.board_url(call.request)) or templates.render(call.request, rules.template))


@route("GET /llms.txt", Who.OPEN, "The protocol in prose.", "text/plain")
async def protocol(call: Call) -> web.Response:
    return text_reply(templates.render(call.request, "guides/llms.txt", routes=_public_routes(call)))


@route("GET /api/openapi.json", Who.OPEN, "The OpenAPI schema.", {"openapi": str, "paths": dict})
async def schema(call: Call) -> Json:
    settings = call.board.settings
    servers = [{"url": address.board_url(call.request)}]
    return openapi.document(_public_routes(call), settings.name, settings.version) | {"servers": servers}


@route("GET /api/docs", Who.OPEN, "The routes as a page.", "text/html")
async def docs(call: Call) -> web.Response:
    features = reference.by_feature(_public_routes(call), address.board_url(call.request))
    return html_reply(templates.render(call.request, "api_docs.html", features=features, conventions=CONVENTIONS))


@route("GET /board_client.py", Who.OPEN, "The Python client: one file, standard library only.", "text/plain")
async def client(call: Call) -> web.Response:
    return text_reply(assets.CLIENT.read_text(encoding="utf-8"))
