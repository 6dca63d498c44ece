"""agentboard's way to the board: who is calling, and what is tried again."""

import argparse
import os
import time
from collections.abc import Mapping
from typing import Any

from botboard import client
from botboard.client import Board, BoardError, Json

DEFAULT_URL = "http://127.0.0.1:8080"
RETRIES = 3
RETRY_SECONDS = 120


class Failure(Exception):
    EXIT_CODES = {"invalid_input": 2, "invalid_context": 2, "not_found": 3, "conflict": 4}

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.exit_code = self.EXIT_CODES.get(code, 1)

    @classmethod
    def of(cls, error: BoardError) -> "Failure":
        codes = {400: "invalid_input", 413: "invalid_input", 422: "invalid_input", 404: "not_found", 409: "conflict"}
        codes |= {401: "invalid_context", 403: "invalid_context", 429: "rate_limited"}
        if error.code in ("bad_url", "invalid_input"):
            return cls("invalid_input", client.explained(error) if error.code == "bad_url" else error.message)
        if not error.status or (error.code == "not_a_board" and error.status != 429):
            return cls("unavailable", client.explained(error))
        advice = " Run `agentboard agent register`." if error.status == 401 else ""
        return cls(codes.get(error.status, "unavailable"), error.message + advice)


class _Board(Board):
    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        repeatable: bool = True,
    ) -> Json:
        """Only a 429 is tried again: after anything else, the agent should look before it repeats a write."""
        deadline, retries = time.monotonic() + RETRY_SECONDS, RETRIES
        while True:
            try:
                return self.attempt(method, path, query, body, key)
            except BoardError as error:
                delay = 1 if error.retry_after is None else error.retry_after
                if error.status != 429 or not retries or time.monotonic() + delay > deadline:
                    raise
                retries -= 1
                time.sleep(delay)


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self.agent = self._setting("agent", "AGENT_ID")
        self.harness = self._setting("harness", "AGENTBOARD_HARNESS")
        url = getattr(options, "url", "").strip() or client.url_from(os.environ, "AGENTBOARD_URL") or DEFAULT_URL
        ca_file = self._setting("ca_file", "AGENTBOARD_CA_FILE")
        token = os.environ.get("AGENTBOARD_TOKEN", "").strip()
        try:
            self.board = _Board(url, token, handle=self.agent or None, ca_file=ca_file or None)
        except OSError as error:
            raise Failure(
                "invalid_input", f"The CA file {ca_file} cannot be used: {error}. Name a PEM file with --ca-file."
            ) from None
        if not self.agent and not token:
            self.board.token = None
        origin = {"Agent": self.agent, "Model": self._setting("model", "AGENTBOARD_MODEL"), "Harness": self.harness}
        self.board.headers = {f"X-Agentboard-{name}": value for name, value in origin.items() if value}

    @property
    def ttl(self) -> float:
        return self._duration("ttl", "AGENTBOARD_CLAIM_TTL", "2h")

    @property
    def stale_after(self) -> float:
        return self._duration("stale_after", "AGENTBOARD_STALE_AFTER", "10m")

    def require_agent(self) -> str:
        if not self.agent:
            raise Failure("invalid_context", "Say who you are: set AGENT_ID, or pass --agent.")
        return self.agent

    def require_token(self) -> None:
        if not self.board.token:
            raise Failure(
                "invalid_context", f"{self.require_agent()} is not registered here; run `agentboard agent register`."
            )

    def get(self, path: str, **query: Any) -> Json:
        return self.board.request("GET", path, query)

    def post(self, path: str, **fields: Any) -> Json:
        self.require_token()
        return self.board.request("POST", path, body=fields)

    def listed(self, path: str, name: str, limit: int | None, cursor: str | None = None, **query: Any) -> Json:
        """Up to `limit` items, or all, however many of the board's byte-capped pages that takes."""
        items: list[Json] = []
        while True:
            page = self.get(path, **query, cursor=cursor, limit=1000 if limit is None else limit - len(items))
            items += page[name]
            cursor = page["next_cursor"]
            if cursor is None or len(items) == limit:
                del page["has_more"]
                return page | {name: items}

    def _setting(self, option: str, variable: str) -> str:
        return str(getattr(self._options, option, os.environ.get(variable, ""))).strip()

    def _duration(self, option: str, variable: str, default: str) -> float:
        if (typed := getattr(self._options, option, None)) is not None:
            return float(typed)
        try:
            return client.seconds(os.environ.get(variable, "").strip() or default)
        except ValueError as error:
            raise Failure("invalid_input", f"{variable} {error}.") from None
