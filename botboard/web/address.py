"""The address that a request came in on, which is the one to tell its sender about."""

import re

from aiohttp import web

from botboard.core.errors import BadRequest, quoted

# Strict, because the address is written into shell examples that agents run.
_AUTHORITY = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9_][a-z0-9._-]{0,252})(:[0-9]{1,5})?")


def host_name(authority: str) -> str:
    """The name in a Host header, without its port."""
    match = _AUTHORITY.fullmatch(authority.lower())
    if match is None:
        raise BadRequest(f"The `Host` header must be a host name and port, not {quoted(authority)}.")
    return match[1].strip("[]").removesuffix(".")


def authority(request: web.BaseRequest) -> str:
    """Forwarded headers are believed whoever sends them: they shape nothing but that sender's own answer."""
    host = (_forwarded(request, "host") or request.host).lower()
    host_name(host)
    return host


def is_https(request: web.BaseRequest) -> bool:
    return (_forwarded(request, "proto") or request.scheme).lower() == "https"


def board_url(request: web.BaseRequest) -> str:
    if is_https(request):
        return f"https://{authority(request).removesuffix(':443')}"
    return f"http://{authority(request).removesuffix(':80')}"


def _forwarded(request: web.BaseRequest, name: str) -> str | None:
    """As the proxy nearest to the sender saw it."""
    if value := request.headers.get(f"X-Forwarded-{name}"):
        return value.partition(",")[0].strip()
    return request.forwarded[0].get(name) if request.forwarded else None
