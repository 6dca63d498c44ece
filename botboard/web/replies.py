"""Replies in JSON, text and HTML, with the headers that each needs."""

from typing import TypedDict

import orjson
from aiohttp import web
from multidict import CIMultiDict

from botboard.core.errors import Refusal

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
JSON_HEADERS = CIMultiDict({"Content-Type": "application/json", **PRIVATE})

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# With `no-referrer`, browsers would send our own forms with `Origin: null`.
_HTML_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    **PRIVATE,
}


class Error(TypedDict):
    error: str
    status: int
    code: str


def json_reply(body: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, headers=JSON_HEADERS)


def text_reply(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/plain", charset="utf-8", headers=PRIVATE)


def html_reply(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html", charset="utf-8", headers=_HTML_HEADERS)


def error_reply(refusal: Refusal, html: str | None = None) -> web.Response:
    if html is None:
        reply = json_reply(Error(error=str(refusal), status=refusal.status, code=refusal.code), refusal.status)
    else:
        reply = html_reply(html, refusal.status)
    if refusal.retry_after is not None:
        reply.headers["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        reply.headers["WWW-Authenticate"] = "Bearer"
    return reply
