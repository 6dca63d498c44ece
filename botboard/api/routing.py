"""A route is declared once. Routing, validation, /api, OpenAPI and the reference page all read the declaration."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar, get_type_hints

from aiohttp import web

from botboard.runtime.board import Board
from botboard.store.base import Actor, idempotency
from botboard.web.inputs import Parser, parser_of

Json = dict[str, Any]
Handler = Callable[..., Awaitable[Json | web.StreamResponse]]
H = TypeVar("H", bound=Handler)


class Who(Enum):
    OPEN = "anyone"
    READ = "anyone, or any token under private reads"
    TOKEN = "any token"
    HUMAN = "a human's token"
    BOT = "any token but a human's"
    VERIFIED = "a verified human: an admin, or an operator of a project"
    ADMIN = "an admin"
    EDITOR = "a manager of the admin project, or a bot in its pool"
    KEEPER = "the keeper of an approved box"
    RUNNER = "a runner of routines that an admin approved"
    APPROVER = "a human who manages the admin project"
    # These depend on what the call is about, so the store judges them.
    MANAGER = "an admin, or an operator of the project"
    OPERATOR = "an admin; or where a box names its operators, one of them"
    AUTHOR = "the message's author"
    CLAIMANT = "the claimant, or a manager of the project"


@dataclass(slots=True)
class Call:
    """One request to a route. A handler may change `status`."""

    board: Board
    request: web.Request
    caller: Actor | None
    key: idempotency.Key | None
    status: int

    @property
    def actor(self) -> Actor:
        """The caller of a route that needs a token."""
        assert self.caller is not None
        return self.caller


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    who: Who
    help: str
    feature: str
    operation_id: str
    handler: Handler
    parser: Parser[Any] | None
    # The reply's keys and their types, where a key that ends in "?" may be absent; or the media type if not JSON.
    output: Mapping[str, object] | str
    statuses: tuple[int, ...] = (200,)
    # The keys of a 202, if they are others.
    accepted_output: Mapping[str, object] | None = None
    idempotent: bool = False
    # Left out of what ordinary agents are shown. Who may call it does not depend on this.
    administrative: bool = False
    # In bytes, for a route that takes more than the others.
    max_request: int | None = None
    # Its handler reads the body itself, which is no JSON.
    takes_bytes: bool = False
    # Its body is a file, which its handler reads, and its fields are in the query.
    takes_file: bool = False
    # A launcher calls it in mid-run, so it is counted apart from what the run itself writes.
    is_beside_run: bool = False

    @property
    def name(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def path_fields(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    @property
    def ignored_key(self) -> str:
        """Where a write's reply names the fields that it did not know."""
        return "ignored_fields" if "ignored" in self.output else "ignored"

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE") and not self.takes_file


@dataclass
class Routes:
    """The routes of one feature. Its name is their tag in OpenAPI, and opens each operation id."""

    feature: str
    administrative: bool = False
    declared: list[Route] = field(default_factory=list)

    def __call__(
        self, name: str, who: Who, help: str, output: Mapping[str, object] | str, **options: Any
    ) -> Callable[[H], H]:
        """Declare "METHOD /path as operation". Generated clients rely on the operation's name, so it never changes.

        The handler takes a Call and, if the route has input, an annotated Input. The options are fields of Route.
        """

        def declare(handler: H) -> H:
            method, path, _, operation = name.split()
            names = self.feature, f"{self.feature}_{operation}"
            options.setdefault("administrative", self.administrative)
            self.declared.append(Route(method, path, who, help, *names, handler, parser_of(handler), output, **options))
            return handler

        return declare


ROUTES = web.AppKey("routes", list[Route])


def keys_of(*shapes: type) -> dict[str, object]:
    """The keys of TypedDicts, for a reply that has them at its top level."""
    return {key: kind for shape in shapes for key, kind in get_type_hints(shape).items()}
