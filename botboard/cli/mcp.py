"""`botboard mcp`: carries MCP from standard input to the board, so that no CLI's settings need to hold a token."""

import argparse
import base64
import json
import os
import socket
import sys
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from botboard.cli import connections
from botboard.client import PATIENCE_SECONDS, Board, BoardError, Json
from botboard.core import json_rpc, private_files

LONGEST_WAIT = 45
# Their answers are kept, so that a session which starts while the board is away still gets its tools.
REMEMBERED = ("initialize", "server/discover", "tools/list")


def run(options: argparse.Namespace) -> int:
    cli, url = options.cli, getattr(options, "url", None)
    board, is_connection = connections.board_of(cli, url) or (Board(url), False)
    if url and not is_connection and not connections.is_launched():
        raise BoardError(f"{cli} is not connected to {url} on this account; run `botboard connect {cli} --url {url}`")
    bridge = _Bridge(board, is_connection)
    workers: list[threading.Thread] = []
    for line in sys.stdin.buffer:
        if line.strip() and (call := bridge.take(line)):
            workers = [worker for worker in workers if worker.is_alive()]
            workers.append(threading.Thread(target=bridge.carry, args=(call,), daemon=True))
            workers[-1].start()
    deadline = time.monotonic() + 2
    for worker in workers:
        worker.join(max(deadline - time.monotonic(), 0))
    return 0


class _Call:
    """A request on its way. The board ends a call whose connection closes, so that is how one is cancelled."""

    def __init__(self, sent: Json, line: bytes) -> None:
        self.sent, self.line = sent, line
        self.cancelled = threading.Event()
        self._connection: socket.socket | None = None

    def use(self, connection: socket.socket) -> None:
        self._connection = connection
        if self.cancelled.is_set():
            raise ConnectionAbortedError

    def cancel(self) -> None:
        self.cancelled.set()
        if self._connection:
            # Closing it would not wake its reader, and TLS's own shutdown is not safe beside one.
            with suppress(OSError):
                socket.socket.shutdown(self._connection, socket.SHUT_RDWR)


class _Bridge:
    def __init__(self, board: Board, is_connection: bool) -> None:
        self._board, self._is_connection = board, is_connection
        self._version = ""
        self._output = threading.Lock()
        self._calls: WeakValueDictionary[str | int, _Call] = WeakValueDictionary()

    def take(self, line: bytes) -> _Call | None:
        """A request to carry. Lines are taken in order, so that no cancellation can overtake its request."""
        try:
            sent = json.loads(line)
        except (ValueError, RecursionError):
            self._refuse(json_rpc.NOT_JSON, "That line is not JSON.")
            return None
        if not json_rpc.is_message(sent):
            self._refuse(json_rpc.BAD_REQUEST, json_rpc.NOT_AN_OBJECT)
        elif not json_rpc.is_request(sent):
            if (number := json_rpc.cancelled_id(sent)) is not None and (call := self._calls.get(number)):
                call.cancel()
        elif not json_rpc.is_id(sent["id"]):
            self._refuse(json_rpc.BAD_REQUEST, json_rpc.BAD_ID)
        else:
            call = _Call({"method": None} | sent, line)
            if call.sent["method"] != "initialize":
                self._calls[sent["id"]] = call
            return call
        return None

    def carry(self, call: _Call) -> None:
        sent = call.sent
        try:
            reply = self._ask(call)
        except BoardError as error:
            reply = self._without_board(sent, error)
        if sent["method"] == "initialize" and "result" in reply:
            self._version = reply["result"]["protocolVersion"]
        if not call.cancelled.is_set():
            self._write(reply | {"id": sent["id"]})

    def _ask(self, call: _Call) -> Json:
        sent = call.sent
        method, version = sent["method"], _at(sent, "params", "_meta", "io.modelcontextprotocol/protocolVersion")
        headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "Idempotency-Key": os.urandom(16).hex(),
            "MCP-Protocol-Version": version or self._version,
            "Mcp-Method": _encoded(method),
            "Mcp-Name": _encoded(_at(sent, "params", "name")),
        }
        board = self._board_for(_at(sent, "params", "arguments", "session"))
        until = time.monotonic() + (PATIENCE_SECONDS if method == "tools/call" else 0)
        while True:
            try:
                reply = board.exchange("POST", "/mcp", call.line, headers, LONGEST_WAIT, on_connect=call.use)
                break
            except BoardError as error:
                is_late = time.monotonic() + (error.retry_after or 0) > until
                if not error.is_temporary or is_late or call.cancelled.wait(error.retry_after or 0.25):
                    raise
        if method in REMEMBERED and "result" in reply:
            with suppress(OSError):
                private_files.write(self._memory(sent), json.dumps(reply))
        return reply

    def _board_for(self, key: object) -> Board:
        """One CLI may read the entry that is meant for another, so a saved session goes by its own token."""
        if self._is_connection and isinstance(key, str) and 0 < len(key) <= 128:
            saved = Board(self._board.url, handle=key)
            if (saved.token or "").endswith(f":{key}"):
                return saved
        return self._board

    def _without_board(self, sent: Json, error: BoardError) -> Json:
        advice = "Go on without it, and try again later." if error.is_temporary else "Ask for `botboard doctor`."
        message = f"The board did not take this: {error}. {advice}"
        if sent["method"] == "tools/call":
            modern = {"resultType": "complete"} if not self._version else {}
            return {"result": {"content": [{"type": "text", "text": message}], "isError": True} | modern}
        if sent["method"] == "ping":
            return {"result": {}}
        saved = private_files.read(self._memory(sent))
        return dict(json.loads(saved)) if saved else {"error": {"code": -32603, "message": message}}

    def _memory(self, sent: Json) -> Path:
        era = _at(sent, "params", "protocolVersion") or self._version
        name = f"{self._board.url} {sent['method']} {era}"
        return connections.folder() / "mcp" / f"{zlib.crc32(name.encode(errors='replace')):08x}.json"

    def _refuse(self, code: int, message: str) -> None:
        self._write({"id": None, "error": {"code": code, "message": message}})

    def _write(self, reply: Json) -> None:
        with self._output, suppress(BrokenPipeError):
            print(json.dumps({"jsonrpc": "2.0"} | reply, separators=(",", ":")), flush=True)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _encoded(value: object) -> str:
    text = str(value or "")
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    return text if is_plain else f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
