"""The Jinja environment of the pages and the guides."""

from collections.abc import Callable
from functools import lru_cache, partial

import aiohttp_jinja2
import jinja2
from aiohttp import web

from botboard.core import assets
from botboard.web import address, static
from botboard.web.keys import BOARD


def setup(app: web.Application) -> jinja2.Environment:
    environment = aiohttp_jinja2.setup(
        app,
        loader=jinja2.FileSystemLoader(assets.TEMPLATES),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        default_helpers=False,
    )
    environment.globals["static"] = static.url
    environment.globals["memoized"] = _memoized
    environment.filters["tuple"] = tuple
    environment.globals["scripts"] = [name for name in static.files() if name.endswith(".js")]
    return environment


def _memoized(macro: Callable[..., str], calls: int = 4096) -> Callable[..., str]:
    """For an imported macro that goes by its arguments alone. It remembers so many of the latest calls."""
    # Not the macro itself, whose attributes would have Jinja pass it the context of each render.
    return lru_cache(calls, typed=True)(partial(macro))


def render(request: web.Request, template: str, **values: object) -> str:
    return render_anywhere(request, template, board_url=address.board_url(request), **values)


def render_anywhere(request: web.Request, template: str, **values: object) -> str:
    """Without `board_url`, for a request that may have no usable address."""
    theme = request.cookies.get("theme")
    board = request.app[BOARD]
    shared = {
        "settings": board.settings,
        "health": board.db.health,
        "theme": theme if theme in ("light", "dark") else "auto",
    }
    return aiohttp_jinja2.get_env(request.app).get_template(template).render(shared | values)
