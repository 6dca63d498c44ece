"""What happens to every page request: who is looking, what they sent, and the shell around the answer."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler as WebHandler

from botboard.core.errors import Invalid, NotFound, RateLimited, Refusal, TokenRequired
from botboard.pages import submissions
from botboard.runtime import attention
from botboard.runtime.board import Board
from botboard.store.base import HUMAN, Act, Actor, Connection, idempotency
from botboard.store.views.overview import Overview
from botboard.web import address, bodies, callers, inputs, templates
from botboard.web.keys import BOARD
from botboard.web.replies import error_reply, html_reply

Handler = Callable[..., Awaitable[web.StreamResponse]]
T = TypeVar("T")
H = TypeVar("H", bound=Handler)

# On a live update, which needs no rail. It holds the count of changes that the tab was told of, or `now`.
UPDATE_HEADER = "Live-Update"


@dataclass(frozen=True, slots=True)
class Refused:
    """A form that is shown again, with what was typed and why it was not taken."""

    form: str
    typed: dict[str, Any]
    refusal: Refusal

    @property
    def field(self) -> str | None:
        return next((name for name in re.findall(r"`(\w+)`", str(self.refusal)) if name in self.typed), None)


@dataclass(slots=True)
class Visit:
    board: Board
    request: web.Request
    viewer: Actor | None
    # Of a form that the script sent.
    key: str | None = None
    # The length of the queue, once it is known.
    needs: int | None = None

    @property
    def person(self) -> Actor:
        """The viewer of something that takes signing in."""
        if self.viewer is None or self.viewer.kind != HUMAN:
            raise TokenRequired("Sign in first.")
        return self.viewer

    @property
    def as_of(self) -> int | None:
        """An answer that has this many of the board's changes will do."""
        told = self.request.headers.get(UPDATE_HEADER, "")
        return int(told) if re.fullmatch(r"[0-9]{1,18}", told) else None

    @property
    def zone(self) -> ZoneInfo:
        """The reader's, which the pages' script keeps in a cookie."""
        try:
            return ZoneInfo(unquote(self.request.cookies.get("zone", "UTC")))
        except (KeyError, ValueError, OSError):
            return ZoneInfo("UTC")

    async def render(self, template: str, **values: object) -> str:
        # Fifty long messages of Markdown can take a second, which parked agents must not wait out.
        return await asyncio.to_thread(templates.render, self.request, template, viewer=self.viewer, **values)

    async def queue(self, wanted: attention.Wanted) -> attention.Queue:
        found = await self.board.attention(wanted)
        self.needs = found.total
        return found

    async def overview(self, own_as_of: int | None = None) -> Overview:
        """With `own_as_of`, what is the viewer's own is newer than the rest has to be."""
        board, needs = self.board, self.needs
        if needs is None:
            needs = (await board.tabs.shared("queue", self.as_of, lambda: board.attention(attention.COUNT_ALONE))).total
        key = ("overview", self.viewer, needs)
        return await board.tabs.shared(key, own_as_of or self.as_of, lambda: board.overview(self.viewer, needs))

    async def page(self, template: str, refusal: Refusal | None = None, **values: object) -> web.Response:
        """A page in the shell. With a refusal it has that status, and shows the sentence."""
        around = values.get("overview") or await self.overview()
        shell = {"overview": around, "here": self.request.path, "changes": self.board.db.changes.head}
        return await self.bare_page(template, refusal, **shell | values)

    async def bare_page(self, template: str, refusal: Refusal | None = None, **values: object) -> web.Response:
        is_update = UPDATE_HEADER in self.request.headers
        html = await self.render(template, refusal=refusal, path=self.request.raw_path, is_update=is_update, **values)
        return error_reply(refusal, html) if refusal else html_reply(html)

    async def form_page(self, template: str, path: str, refused: Refused | None, **values: object) -> web.Response:
        """A page with forms. After a refusal the browser shows `path`, and not where the form was sent."""
        shown = {
            "here": "/" + path.split("/")[1],
            "address": path if self.request.method == "POST" else "",
            "refused": refused,
        }
        return await self.page(template, refused.refusal if refused else None, **shown | values)

    async def act(self, verb: Callable[[Act], T]) -> T:
        person, now = self.person, self.board.clock.now()
        self.count_write()
        key, self.key = idempotency.Key(person.id, "form", self.key) if self.key else None, None

        def write(db: Connection) -> T:
            if key and not idempotency.is_first_use(db, key, now):
                raise submissions.AlreadyDone
            return verb(Act(db, person, now))

        return await self.board.db.write(write)

    async def attempt(self, name: str, form: inputs.Input, verb: Callable[[Act], T]) -> T | Refused:
        try:
            return await self.act(verb)
        except TokenRequired:
            raise
        except Refusal as refusal:
            return Refused(name, msgspec.structs.asdict(form), refusal)

    def came_from(self, otherwise: str) -> str:
        """The board's own page that sent this form."""
        path = self.request.headers.get("Referer", "").removeprefix(address.board_url(self.request))
        return path if re.fullmatch(r"/([a-z][!-~]*)?", path) and not path.startswith("/admin/") else otherwise

    def count_write(self) -> None:
        if wait := self.board.write_limit.spend(self.viewer.id if self.viewer else self.request.remote):
            raise RateLimited("That was too many changes in a minute; wait a moment and try again.", retry_after=wait)


@dataclass
class Pages:
    declared: list[web.RouteDef] = field(default_factory=list)

    def __call__(self, name: str, *, is_open: bool = False, is_script: bool = False) -> Callable[[H], H]:
        """Declare "METHOD /path". The handler takes a Visit and, if the page has input, an annotated Input.

        Private reads lock every page that is not open. What the page's own script calls speaks JSON both ways.
        """

        def declare(handler: H) -> H:
            method, path = name.split()
            self.declared.append(web.route(method, path, _endpoint(handler, is_open, is_script)))
            return handler

        return declare


def _endpoint(handler: Handler, is_open: bool, is_script: bool) -> WebHandler:
    parser = inputs.parser_of(handler)

    async def handle(request: web.Request) -> web.StreamResponse:
        key = await submissions.key_of(request) if request.method == "POST" and not is_script else None
        if key is None:
            return await answer(request, None)
        return await request.app[submissions.SUBMISSIONS].answer(key, lambda: answer(request, key))

    async def answer(request: web.Request, key: str | None) -> web.StreamResponse:
        board = request.app[BOARD]
        visit = Visit(board, request, await callers.identify(board, request), key)
        if visit.as_of is None or key or "Upgrade" in request.headers:
            return await attend(visit)
        with board.tabs.allowance.spending():
            return await (_shared(visit, attend) if request.method == "GET" else attend(visit))

    async def attend(visit: Visit) -> web.StreamResponse:
        board, request = visit.board, visit.request
        try:
            if board.settings.private_reads and not is_open and visit.viewer is None:
                raise TokenRequired("This board is private. Sign in to read it.")
            if parser is None:
                return await handler(visit)
            return await handler(visit, await _input(request, parser, is_script))
        except submissions.AlreadyDone:
            return see_other(visit.came_from("/"))
        except TokenRequired as refusal:
            if is_script:
                raise
            back = request.raw_path if request.method == "GET" else "/"
            return await visit.bare_page("sign_ins/sign_in.html", refusal, next=back, handle="")
        except (NotFound, Invalid) as refusal:
            if is_script or is_open:
                raise
            return await visit.page("not_found.html", refusal, suggestions=[])

    return handle


async def _shared(visit: Visit, attend: Callable[[Visit], Awaitable[web.StreamResponse]]) -> web.StreamResponse:
    """One person's tabs that show the same get the same answer."""
    request = visit.request
    key = (visit.viewer, address.board_url(request), request.raw_path, request.cookies.get("zone"))
    first = await visit.board.tabs.shared(key, visit.as_of, lambda: attend(visit))
    assert isinstance(first, web.Response)
    return web.Response(status=first.status, body=first.body, headers=first.headers)


async def _input(request: web.Request, parser: inputs.Parser[Any], is_script: bool) -> Any:
    if request.method != "POST":
        values = parser.from_url(request.query.items())
    elif is_script:
        values = parser.from_body(await bodies.read(request))
    else:
        values = parser.from_form(await bodies.read(request))
    values = {name: value for name, value in values.items() if name not in parser.input_type.path_only}
    values |= parser.from_url(request.match_info.items())
    is_write = request.method == "POST"
    return parser.convert_masked(values, request.app[BOARD].vault.mask) if is_write else parser.convert(values)


def see_other(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})
