"""Calling a route by the name that the route table has for it, and noting what that cost."""

import re
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from botboard.core.database.connection import connect
from scripts.bench.aged.building import Aged
from scripts.bench.aged.meter import Reading
from scripts.bench.aged.serving import MeteredBoard

ADMIN, AGENT, OTHER, BOT = "admin", "agent-0", "agent-1", "bot-0"
# The busiest of those that deliver changes, and of those that do not.
DELIVERING, PROJECT = "project-0", "project-1"
# Their bodies are JSON. Any other is a form.
JSON_PATHS = ("/api/", "/live/", "/mcp")


class Refused(Exception):
    pass


class Neighbours(NamedTuple):
    """The addresses of stand-ins for what a board calls."""

    forge: str
    phone: str


class Tour:
    def __init__(self, aged: Aged, board: MeteredBoard, neighbours: Neighbours) -> None:
        self.size, self.tokens, self.neighbours = aged.size, dict(aged.tokens), neighbours
        self.readings: dict[str, list[Reading]] = {}
        self._board = board
        self._numbers = count(1)

    def __call__(self, call: str, who: str | None = AGENT, /, **fields: Any) -> Any:
        """`call` is "METHOD /path", then maybe a query, then maybe a remark. Fields that it does not name are sent."""
        method, target = call.split()[:2]
        sent = {name: value for name, value in fields.items() if f"{{{name}}}" not in target}
        target, headers, body = target.format_map(fields), {}, b""
        if method in ("GET", "DELETE"):
            target += f"{'&' if '?' in target else '?'}{urlencode(sent, doseq=True)}" if sent else ""
        elif target.startswith(JSON_PATHS):
            body = orjson.dumps(sent)
        else:
            body = urlencode(sent, doseq=True).encode()
        if method != "GET":
            headers["Idempotency-Key"] = self.name("key")
        return self.send(f"{call} ({fields['verb']})" if "verb" in fields else call, who, target, body, headers)

    def send(self, call: str, who: str | None, target: str, body: bytes, headers: Mapping[str, str]) -> Any:
        """The reply's JSON, or its text. Of a redirect, where it leads. A stream is only opened."""
        token = {"Authorization": f"Bearer {self.tokens[who]}"} if who else {}
        with closing(HTTPConnection("127.0.0.1", self._board.port)) as connection:
            connection.request(call.split()[0], target, body or None, {**token, **headers})
            with connection.getresponse() as reply:
                kind = reply.headers.get_content_type()
                content = b"" if kind == "text/event-stream" else reply.read()
                self.readings.setdefault(call, []).append(self._board.read())
        text = content.decode(errors="replace")
        if reply.status >= 400:
            reason = re.findall(r'role="alert"[^>]*>(.*?)</(?:p|div)>', text, re.DOTALL) or text[:400]
            raise Refused(f"{call} as {target}: {reply.status} {reason}")
        return reply.headers.get("Location") or (orjson.loads(text) if kind == "application/json" and text else text)

    def read(self, targets: str, who: str | None = AGENT, /, **fields: Any) -> None:
        for target in targets.split():
            self(f"GET {target}", who, **{name: own for name, own in fields.items() if f"{{{name}}}" in target})

    def name(self, kind: str) -> str:
        return f"tour-{kind}-{next(self._numbers)}"

    def look_up(self, sql: str, *parameters: object) -> Any:
        """For what a person would find on a page."""
        with closing(connect(self._board.folder / "board.db", read_only=True)) as db:
            return db.value(sql, parameters)

    def register(self, kind: str) -> str:
        handle = self.name(kind)
        self.tokens[handle] = self("POST /api/agents", None, handle=handle, kind=kind)["token"]
        return handle

    def post(self, body: str, who: str = AGENT, **fields: Any) -> int:
        return int(self("POST /api/messages", who, body=body, **fields)["message"]["id"])

    def task(self, who: str = AGENT, **fields: Any) -> str:
        given = {"id": self.name("task"), "title": "Mend the retry", "channel": PROJECT} | fields
        return str(self("POST /api/tasks", who, **given)["task"]["id"])

    def oldest_task(self) -> str:
        return str(self.look_up("SELECT id FROM tasks WHERE id LIKE 'task-%' ORDER BY number LIMIT 1"))

    def revision(self, task: str) -> int:
        return int(self.look_up("SELECT revision FROM tasks WHERE id = ?", task))
