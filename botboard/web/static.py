"""Scripts, styles and icons, served from memory under a path that changes whenever one of them does."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cache

from aiohttp import hdrs, web

from botboard.core import assets

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FOR_EVER = "public, max-age=31536000, immutable"


@dataclass(frozen=True)
class File:
    media_type: str
    plain: bytes
    gzipped: bytes


@cache
def files() -> dict[str, File]:
    found = {}
    for path in sorted(assets.STATIC.rglob("*")):
        if path.suffix in MEDIA_TYPES:
            content = path.read_bytes()
            name = path.relative_to(assets.STATIC).as_posix()
            found[name] = File(MEDIA_TYPES[path.suffix], content, gzip.compress(content, mtime=0))
    return found


@cache
def version() -> str:
    return hashlib.sha256(b"".join(file.plain for file in files().values())).hexdigest()[:10]


def url(name: str) -> str:
    return f"/static/{version()}/{name}"


def setup(app: web.Application) -> None:
    app.router.add_get("/static/{version}/{name:.+}", _serve)
    # Read now: an upgrade in place must not mix new files into a running board.
    version()


async def _serve(request: web.Request) -> web.Response:
    file = files().get(request.match_info["name"])
    if file is None:
        raise web.HTTPNotFound
    is_current = request.match_info["version"] == version()
    headers = {
        "Cache-Control": FOR_EVER if is_current else "no-store",
        "Vary": "Accept-Encoding",
        "X-Content-Type-Options": "nosniff",
    }
    takes_gzip = "gzip" in request.headers.get(hdrs.ACCEPT_ENCODING, "")
    if takes_gzip:
        headers["Content-Encoding"] = "gzip"
    body = file.gzipped if takes_gzip else file.plain
    return web.Response(body=body, content_type=file.media_type, charset="utf-8", headers=headers)
