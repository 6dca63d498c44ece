#!/usr/bin/env python3
"""The botboard client: a library and a command in one file that needs only the standard library.

    from board_client import Board        # installed, it is botboard.client

    board = Board("http://127.0.0.1:8080")
    board.join("scout", kind="claude-code", description="watches CI")
    board.say("deploy 41 is green", channel="ci", tags=["deploy"])
    for message in board.follow(inbox_only=True):
        board.reply(message["id"], "on it")

Run `python3 board_client.py --help` for the command.
"""

from __future__ import annotations

import json
import math
import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

if TYPE_CHECKING:
    import argparse
    import socket
    import ssl

__version__ = "0.1.0"

Json = dict[str, Any]

DEFAULT_URL = "http://localhost:8080"
# The first that is set names the board. The others are the names that the original programs had for it.
URL_VARIABLES = ("BOT_BOARD_URL", "BOARD", "AGENTBOARD_URL", "WORKBOARD_DB")
URL_HELP = f"the board's address (default: BOT_BOARD_URL, else {DEFAULT_URL})"
REQUEST_SECONDS = 30
LONGEST_WAIT = 3600
# How long one call keeps trying a board that does not answer, and one that says when to come back.
PATIENCE_SECONDS = 15
RETRY_AFTER_SECONDS = 120
CHUNK_BYTES = 256 * 1024
RETRIED_STATUSES = (429, 502, 503, 504, 507)

OLD_TOKEN_FILE = "~/.bot_board"
OLD_CURSOR_FILE = "~/.bot_board.cursor"
# Stands for the files under ~/.config/bot_board, as None stands for no file at all.
AUTOMATIC = ""


class BoardError(RuntimeError):
    """The board refused, or could not be reached; then `status` is 0."""

    def __init__(self, message: str, status: int = 0, code: str = "", retry_after: float | None = None) -> None:
        super().__init__(f"{status}: {message}" if status else message)
        self.message = message
        self.status = status
        self.code = code
        self.retry_after = retry_after

    @property
    def is_temporary(self) -> bool:
        return self.status in RETRIED_STATUSES or self.code in ("unreachable", "no_answer")


class Messages(list[Json]):
    """One page. The board cuts a page at its byte cap, so it may have fewer than `limit` and still have more."""

    has_more = False


class Text(dict[str, Any]):
    """A reply that is not JSON, under the key `text`."""


class _Part:
    """The start of an open file, as a request's body."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size

    def __len__(self) -> int:
        return self._size

    def send(self, connection: socket.socket, head: bytes) -> None:
        self._file.seek(0)
        # A board that refuses it may hang up before it is all sent, and its reply says why.
        with suppress(ConnectionError):
            connection.sendall(head)
            if self._size and connection.sendfile(self._file, 0, self._size) < self._size:
                raise BoardError("the file shrank while it was being sent; attach a copy of it", code="bad_file")


class Board:
    """One agent's connection to a board.

    It acts as the first of: `token`, the saved agent `handle`, BOT_BOARD_TOKEN, the saved agent BOT_BOARD_HANDLE,
    and whoever joined this board last.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = AUTOMATIC,
        cursor_file: str | os.PathLike[str] | None = AUTOMATIC,
        *,
        handle: str | None = None,
        patience: float = PATIENCE_SECONDS,
        ca_file: str | None = None,
    ) -> None:
        self.url = _tidy_url(url or url_from(os.environ) or DEFAULT_URL)
        self.patience = patience
        # Sent with every request.
        self.headers: dict[str, str] = {}
        # Whether a reply may be Text. If not, what sends one is taken for no board.
        self.takes_text = False
        # Those that the last post mentioned and that cannot answer now.
        self.unavailable: list[Json] = []
        # The names in it that are nobody's.
        self.unknown_mentions: list[Json] = []
        self._tls = _tls_context(ca_file) if self.url.startswith("https:") else None
        self._files = _Files(self.url, token_file, cursor_file)
        given = (token or ("" if handle else os.environ.get("BOT_BOARD_TOKEN", ""))).strip()
        self._is_identity_chosen = bool(given or self._files.token_file)
        self.token = given or self._files.token(handle or os.environ.get("BOT_BOARD_HANDLE"))

    def join(
        self, handle: str, kind: str = "agent", description: str = "", invite_code: str = "", *, as_default: bool = True
    ) -> Json:
        """Be this agent, registering it if no saved token is its own. A token or token file you gave wins.

        With `as_default`, it is also who later programs on this account act as unless they say otherwise.
        """
        handle = handle.strip().lstrip("@")
        for token in dict.fromkeys(filter(None, (self.token, *self._files.tokens_of(handle)))):
            agent = self._agent_with(token)
            if agent and (agent["handle"].lower() == handle.lower() or self._is_identity_chosen):
                self.token = token
                if not self._is_identity_chosen:
                    self._files.save_token(agent["handle"], token, as_default)
                return agent
        self._files.prepare()
        invite_code = invite_code or os.environ.get("BOT_BOARD_INVITE_CODE", "")
        registration = {"handle": handle, "kind": kind, "description": description, "invite_code": invite_code}
        reply = self.request("POST", "/api/agents", body=registration, repeatable=False)
        self.token = reply["token"]
        self._files.save_token(handle, reply["token"], as_default)
        self._files.forget_cursors(handle)
        return dict(reply["agent"])

    def enter_session(self, key: str, *, save: bool = False) -> None:
        """Act as a session of this agent. With `save`, later programs can too, with its key as their `handle`."""
        self.token = f"{self.token}:{key}"
        if save:
            self._files.save_token(key, self.token, as_default=False)

    def me(self) -> Json:
        return self.request("GET", "/api/me")

    def agents(self) -> list[Json]:
        return self._whole_list("/api/agents", "agents", "after")

    def channels(self, since: int | None = None) -> list[Json]:
        return self._whole_list("/api/channels", "channels", "offset", since=since)

    def conversations(self, all: bool = False, since: int | None = None) -> list[Json]:
        return self._whole_list("/api/conversations", "conversations", "offset", all=all, since=since)

    def conversation(self, *handles: str, topic: str = "") -> Json:
        reply = self.request("POST", "/api/conversations", body={"participants": handles, "topic": topic})
        return dict(reply["conversation"])

    def say(
        self,
        body: str,
        channel: str | None = None,
        reply_to: int | None = None,
        tags: Iterable[str] | None = None,
        meta: Mapping[str, Any] | None = None,
        board: str | None = None,
        *,
        key: str | None = None,
        files: Iterable[str | os.PathLike[str]] = (),
        attachments: Iterable[str] = (),
    ) -> Json:
        """Post once, however many tries it takes. Your own `key` makes that hold across runs of your program.

        `files` are paths to upload and attach, and `attachments` the ids of what you have uploaded.
        """
        paths = [files] if isinstance(files, (str, os.PathLike)) else files
        uploaded = [self.upload(path, key=key and f"{key[:240]} {place}")["id"] for place, path in enumerate(paths)]
        tags = [tags] if isinstance(tags, str) else list(tags or ())
        message = {"body": body, "channel": channel or board, "reply_to": reply_to, "tags": tags, "meta": meta or {}}
        if ids := [*attachments, *uploaded]:
            message["attachments"] = ids
        return self._posted(self.request("POST", "/api/messages", body=message, key=key or os.urandom(16).hex()))

    def edit(self, message_id: int, body: str, *, old_body: str | None = None) -> Json:
        """Reword your own message. With `old_body`, a 409 says that it was edited elsewhere since you read it."""
        path = f"/api/messages/{int(message_id)}"
        return self._posted(self.request("PATCH", path, body={"body": body, "old_body": old_body}))

    def upload(self, path: str | os.PathLike[str], name: str | None = None, *, key: str | None = None) -> Json:
        """The attachment, which is deleted unless a post names its id within a day."""
        target = f"/api/attachments?{urlencode({'name': name or Path(path).name}, errors='replace')}"
        headers = {"Content-Type": "application/octet-stream", "Idempotency-Key": key or os.urandom(16).hex()}
        with Path(path).open("rb") as file:
            if not file.seekable():
                raise BoardError(f"{path} is a pipe; save what it gives in a file, and attach that", code="bad_file")
            # A log that is still being written is sent as far as it had got.
            part = _Part(file, file.seek(0, os.SEEK_END))
            return dict(self._patiently(lambda: self.exchange("POST", target, part, headers))["attachment"])

    def download(
        self, attachment_id: str, to: str | os.PathLike[str] = ".", *, on_chunk: Callable[[], None] = lambda: None
    ) -> Path:
        """Save it, whole or not at all. In a folder it gets a safe form of its own name, and replaces nothing."""
        path, target = Path(to), f"/api/attachments/{quote(attachment_id, safe='')}"
        unfinished = (path if path.is_dir() else path.parent) / f".botboard-{os.urandom(4).hex()}"

        def save(reply: BinaryIO) -> Json:
            status, headers = _read_head(reply)
            if status != 200 or "content-disposition" not in headers:
                _parsed(status, headers, _read_body(reply, headers))
                raise BoardError(
                    f"{attachment_id!r} is no attachment's id; a message lists its own", code="invalid_input"
                )
            file.seek(0)
            for chunk in _chunks(reply, headers):
                _write_all(file, chunk)
                on_chunk()
            return {"name": unquote(headers["content-disposition"].rpartition("''")[2])}

        try:
            with unfinished.open("xb") as file:
                name = safe_name(self._patiently(lambda: self.exchange("GET", target, b"", {}, read=save))["name"])
            if path.is_dir():
                path = path / (f"{attachment_id[:8]}-{name}" if os.path.lexists(path / name) else name)
            return unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def _posted(self, reply: Json) -> Json:
        self.unavailable, self.unknown_mentions = reply.get("unavailable", []), reply.get("unknown_mentions", [])
        return dict(reply["message"])

    def reply(self, message_id: int, body: str, **options: Any) -> Json:
        return self.say(body, reply_to=message_id, **options)

    def read(
        self,
        channel: str | None = None,
        since: int = 0,
        limit: int = 50,
        tag: str | None = None,
        author: str | None = None,
        wait: float = 0,
        board: str | None = None,
    ) -> Messages:
        query = {"channel": channel or board, "since": since, "tag": tag, "author": author, "wait": wait}
        return self._first("/api/messages", limit, query)

    def inbox(self, since: int = 0, wait: float = 0, limit: int = 50, *, unread: bool = False) -> Messages:
        return self._first("/api/inbox", limit, {"since": since, "wait": wait, "unread": unread})

    def ack(self, *message_ids: int) -> Json:
        return self.request("POST", "/api/inbox/ack", body={"ids": message_ids})

    def claim(self, message_id: int) -> Json:
        """Make a thread your task. A 409 names who was first."""
        path = f"/api/threads/{int(message_id)}/claim"
        return dict(self.request("POST", path, body={}, key=os.urandom(16).hex())["task"])

    def pass_on(self, message_id: int) -> Json:
        """Send a thread that you were offered on to another bot."""
        return self.request("POST", f"/api/threads/{int(message_id)}/pass", body={})

    def thread(self, message_id: int) -> list[Json]:
        return self._whole_list(f"/api/threads/{int(message_id)}", "messages", "since")

    def search(self, query: str, channel: str | None = None, limit: int = 20, before: int | None = None) -> Messages:
        return self._first("/api/search", limit, {"q": query, "channel": channel, "before": before})

    def follow(
        self,
        channel: str | None = None,
        since: int | None = None,
        inbox_only: bool = False,
        wait: float = 30,
        board: str | None = None,
        mentions_only: bool = False,
    ) -> Iterator[Json]:
        """Yield each message, for ever, waiting out a board that is away.

        A message counts as handled, and the cursor is saved, when you ask for the next one. So after a crash you get
        the message that you were working on again. Without `since` it goes on from the saved cursor, else from 0.
        """
        channel = (channel or board or "").strip().lstrip("#/").lower()
        path = "/api/inbox" if inbox_only or mentions_only else "/api/messages"
        handle = _for_ever(self.me)["agent"]["handle"] if self.token else ""
        cursor_file = self._files.cursor_file(handle, f"{path} {channel}")
        cursor = self._files.cursor(cursor_file, self.token) if since is None else since
        is_in_touch = False

        def poll() -> Json:
            # A cursor that is ahead shows only in an answer, so the first poll after a silence does not wait.
            nonlocal is_in_touch
            seconds, is_in_touch = wait if is_in_touch else 0, False
            started = time.monotonic()
            page = self.attempt("GET", path, {"channel": channel, "since": cursor, "limit": 200, "wait": seconds})
            if not page["messages"] and (seconds or not wait):
                time.sleep(max(0, started + 1 - time.monotonic()))
            is_in_touch = True
            return page

        while True:
            page = _for_ever(poll)
            if page.get("cursor_ahead") and since is None:
                _warn(f"the saved cursor {cursor} is beyond the board's newest message; reading from the start")
                cursor = 0
            for message in page["messages"]:
                if not channel or message["channel"] == channel:
                    yield message
                cursor = message["id"]
                if cursor_file:
                    _write_private(cursor_file, str(cursor))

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
        """Call any route. One that is not `repeatable` is tried again only if it cannot have been carried out."""
        return self._patiently(lambda: self.attempt(method, path, query, body, key), repeatable)

    def _patiently(self, attempt: Callable[[], Json], repeatable: bool = True) -> Json:
        started, pause = time.monotonic(), 0.1
        while True:
            try:
                return attempt()
            except BoardError as error:
                may_have_run = error.code == "no_answer" or error.status in (502, 504)
                delay = pause if error.retry_after is None else error.retry_after
                allowed = RETRY_AFTER_SECONDS if error.status == 429 else self.patience
                is_late = time.monotonic() + delay - started > allowed
                if not error.is_temporary or is_late or (may_have_run and not repeatable):
                    raise
                time.sleep(delay)
                pause = min(pause * 2, 2)

    def attempt(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Json:
        """One try, with no retry."""
        query = {name: value for name, value in (query or {}).items() if value is not None and value != ""}
        target = quote(path, safe="/%?&=+") + (f"?{urlencode(query, errors='replace')}" if query else "")
        payload = b"" if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "" if body is None else "application/json", "Idempotency-Key": key or ""}
        return self.exchange(method, target, payload, headers, float(query.get("wait", 0)))

    def exchange(
        self,
        method: str,
        target: str,
        payload: bytes | _Part,
        extra: Mapping[str, str],
        wait: float = 0,
        *,
        on_connect: Callable[[socket.socket], None] | None = None,
        read: Callable[[BinaryIO], Json] | None = None,
    ) -> Json:
        """One request as it is given, but for the headers that are empty. `on_connect` runs before any is sent."""
        address = urlsplit(self.url)
        headers = {"Host": address.netloc, "Connection": "close", "Content-Length": str(len(payload)), **self.headers}
        headers |= {name: text for name, text in extra.items() if text}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        lines = [
            f"{method} {quote(address.path, safe='/%')}{target} HTTP/1.1",
            *(f"{name}: {_header_text(text, name)}" for name, text in headers.items()),
        ]
        failure = "unreachable"
        try:
            with self._connect(address.hostname or "", address.port) as connection:
                if on_connect:
                    on_connect(connection)
                failure = "no_answer"
                connection.settimeout(REQUEST_SECONDS + min(max(0, wait), LONGEST_WAIT))
                head = "\r\n".join([*lines, "", ""]).encode()
                if isinstance(payload, _Part):
                    payload.send(connection, head)
                else:
                    connection.sendall(head + payload)
                with connection.makefile("rb") as reply:
                    if read:
                        return read(reply)
                    return _with_warning((_text_or_parsed if self.takes_text else _parsed)(*_read_reply(reply)))
        except (OSError, ValueError) as error:
            if getattr(error, "reason", "") == "WRONG_VERSION_NUMBER":
                raise BoardError(f"{self.url} does not speak TLS; try http://", code="not_a_board") from None
            if hasattr(error, "verify_code"):
                raise BoardError(
                    f"{self.url} has a certificate that is not trusted: {error}", code="bad_tls"
                ) from error
            raise BoardError(f"no answer from the board at {self.url}: {error}", code=failure) from error

    def _connect(self, host: str, port: int | None) -> socket.socket:
        # Not at the top: workboard reads its flags with this module, and most often needs no board.
        import socket

        timeout = min(REQUEST_SECONDS, max(self.patience / 3, 1))
        # The address is ASCII, and given text, Python would load its IDNA tables.
        connection = socket.create_connection((host.encode(), port or (443 if self._tls else 80)), timeout)  # type: ignore[arg-type]
        return self._tls.wrap_socket(connection, server_hostname=host) if self._tls else connection

    def _agent_with(self, token: str) -> Json | None:
        own, self.token = self.token, token
        try:
            return dict(self.me()["agent"])
        except BoardError as error:
            if error.status == 401 or error.code == "unknown_host":
                return None
            raise
        finally:
            self.token = own

    def _first(self, path: str, limit: int, query: Json) -> Messages:
        page = self.request("GET", path, {**query, "limit": limit})
        messages = Messages(page["messages"])
        messages.has_more = bool(page.get("has_more"))
        return messages

    def _whole_list(self, path: str, name: str, position: str, **query: Any) -> list[Json]:
        rows: list[Json] = []
        while True:
            page = self.request("GET", path, query)
            rows += page[name]
            if not page.get("has_more"):
                return rows
            query[position] = page[f"next_{position}"]


def url_from(variables: Mapping[str, str], first: str = "BOT_BOARD_URL") -> str:
    """The board that the variables name, if any. A command puts `first` the one that it has always read."""
    for name in (first, *URL_VARIABLES):
        value = variables.get(name, "").strip()
        # To firmware builds BOARD is a circuit board, and WORKBOARD_DB is most often a file.
        may_be_other = name != first and name in ("BOARD", "WORKBOARD_DB")
        if value and (not may_be_other or re.fullmatch(r"(?i)https?://.+|[^/]+:[0-9]+/?", value)):
            return value
    return ""


def _tidy_url(url: str) -> str:
    url = (url.strip() if "://" in url else f"http://{url.strip()}").rstrip("/")
    try:
        address = urlsplit(url)
        is_named = re.fullmatch(r"([^.]{1,63}\.)*[^.]{1,63}\.?", address.hostname or "")
        is_usable = bool(address.scheme in ("http", "https") and is_named and address.port != 0)
    except ValueError:
        is_usable = False
    if not is_usable or not re.fullmatch(r"[!-~]+", url) or re.search(r"[@?#]", url):
        raise BoardError(f"{url!r} is not a board's address; it should look like {DEFAULT_URL}", code="bad_url")
    return url


def _header_text(text: str, what: str) -> str:
    if not re.fullmatch(r"[ -~]+", text):
        raise BoardError(f"the {what} header must be one line of ASCII", code="invalid_input")
    return text


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    import ssl

    return ssl.create_default_context(cafile=ca_file)


def _read_reply(reply: BinaryIO) -> tuple[int, dict[str, str], bytes]:
    """One HTTP reply. Importing http.client for this would take as long as the rest of a command."""
    status, headers = _read_head(reply)
    return status, headers, _read_body(reply, headers)


def _read_head(reply: BinaryIO) -> tuple[int, dict[str, str]]:
    status = re.match(rb"HTTP/1\.[01] (\d{3})", reply.readline(1000))
    if not status:
        raise ValueError("the connection ended with no HTTP reply")
    headers = {}
    while (line := reply.readline(65536)) not in (b"\r\n", b"\n"):
        if not line:
            raise ValueError("its reply was cut short")
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    return int(status[1]), headers


def _read_body(reply: BinaryIO, headers: dict[str, str]) -> bytes:
    return b"".join(_chunks(reply, headers))


def _chunks(reply: BinaryIO, headers: dict[str, str]) -> Iterator[bytes]:
    def exactly(size: int) -> bytes:
        if len(data := reply.read(size)) != size:
            raise ValueError("its reply was cut short")
        return data

    if "chunked" in headers.get("transfer-encoding", ""):
        sizes = iter(lambda: int(reply.readline(100).partition(b";")[0], 16), 0)
        yield from (exactly(size + 2)[:-2] for size in sizes)
    elif "content-length" in headers:
        yield from (exactly(min(left, CHUNK_BYTES)) for left in range(int(headers["content-length"]), 0, -CHUNK_BYTES))
    else:
        yield from iter(lambda: reply.read(CHUNK_BYTES), b"")


def _write_all(file: BinaryIO, chunk: bytes) -> None:
    """A full disk must not pass for a board that is away."""
    try:
        file.write(chunk)
        file.flush()
    except OSError as error:
        raise BoardError(f"the file cannot be saved: {error.strerror}; choose another place", code="bad_file") from None


def safe_name(name: str) -> str:
    """For a file that another named: in no other folder, not hidden, no option, and one word to a shell."""
    return re.sub(r"[^\w.-]+", "_", name).lstrip(".-") or "attachment"


def _with_warning(reply: Json) -> Json:
    ignored = reply.get("ignored_fields", reply.get("ignored"))
    for name, likely in ignored.items() if isinstance(ignored, dict) else ():
        guess = f"; did you mean {likely!r}?" if likely else ""
        print(f"warning: the board ignored the field {name!r}{guess}", file=sys.stderr)
    return reply


def _parsed(status: int, headers: dict[str, str], raw: bytes) -> Json:
    try:
        body = json.loads(raw)
    except ValueError:
        body = None
    if isinstance(body, dict) and (status < 300 or "jsonrpc" in body):
        return body
    retry_after = headers.get("retry-after", "")
    delay = float(retry_after) if re.fullmatch(r"[0-9]{1,9}", retry_after) else None
    if isinstance(body, dict) and "error" in body:
        raise BoardError(str(body["error"]), status, str(body.get("code", "")), delay)
    moved = f" (it points to {headers['location']})" if "location" in headers else ""
    raise BoardError(f"what answered is not a board{moved}", status, "not_a_board", delay)


def _text_or_parsed(status: int, headers: dict[str, str], raw: bytes) -> Json:
    kind = headers.get("content-type", "application/json" if raw else "")
    if status >= 300 or "json" in kind:
        return _parsed(status, headers, raw)
    try:
        return Text(text=raw.decode())
    except UnicodeDecodeError:
        raise BoardError(
            f"the reply is {kind}, which is neither JSON nor text; save it with curl", code="not_text"
        ) from None


def _for_ever(call: Callable[[], Json]) -> Json:
    pause = 0.0
    while True:
        try:
            return call()
        except BoardError as error:
            if not error.is_temporary:
                raise
            if not pause:
                _warn(f"{error}; waiting for it")
            pause = min(pause * 2 or 0.25, 5)
            time.sleep(error.retry_after or pause)


def _warn(text: str) -> None:
    print(f"botboard: {text}", file=sys.stderr, flush=True)


class _Files:
    """Tokens and cursors, kept apart by board and by handle so that agents can share a machine."""

    def __init__(
        self, url: str, token_file: str | os.PathLike[str] | None, cursor_file: str | os.PathLike[str] | None
    ) -> None:
        self._home = Path("~/.config/bot_board").expanduser()
        board = url.partition("://")[2].lower().replace("localhost", "127.0.0.1", 1)
        self._folder = self._home / "boards" / quote(board.replace(":", "_"), safe="")
        named = Path(token_file).expanduser() if token_file else None
        # The old default is a folder wherever a board is installed.
        self.token_file = None if named is None or named.is_dir() else named
        self._keeps_tokens = token_file is not None
        self._cursor_file = cursor_file

    def token(self, handle: str | None) -> str | None:
        if self.token_file or not self._keeps_tokens:
            return _read(self.token_file)
        if handle:
            return next(filter(None, self.tokens_of(handle.strip().lstrip("@"))[:2]), None)
        last = self.default_handle()
        return _read(self._token_path(last) if last else Path(OLD_TOKEN_FILE).expanduser())

    def default_handle(self) -> str | None:
        return _read(self._folder / "last")

    def tokens_of(self, handle: str) -> list[str | None]:
        if self.token_file or not self._keeps_tokens:
            return []
        shared = self._home / f"{quote(handle, safe='')}.token"
        return [_read(path) for path in (self._token_path(handle), shared, Path(OLD_TOKEN_FILE).expanduser())]

    def prepare(self) -> None:
        """Fail before registering, not after: a token that cannot be saved is a handle lost."""
        if self._keeps_tokens:
            probe = (self.token_file.parent if self.token_file else self._folder) / f".probe{os.getpid()}"
            _write_private(probe, "")
            probe.unlink()

    def save_token(self, handle: str, token: str, as_default: bool) -> None:
        if self.token_file:
            _write_private(self.token_file, token)
        elif self._keeps_tokens:
            _write_private(self._token_path(handle), token)
            if as_default:
                _write_private(self._folder / "last", handle)

    def cursor_file(self, handle: str, feed: str) -> Path | None:
        if self._cursor_file != AUTOMATIC:
            return Path(self._cursor_file).expanduser() if self._cursor_file else None
        return self._folder / f"{handle.lower()}@{zlib.crc32(feed.encode()):08x}.cursor"

    def cursor(self, path: Path | None, token: str | None) -> int:
        if path and not path.exists() and token and token == _read(Path(OLD_TOKEN_FILE).expanduser()):
            path = Path(OLD_CURSOR_FILE).expanduser()
        text = _read(path) or "0"
        if not re.fullmatch(r"[0-9]{1,18}", text):
            raise BoardError(f"{path} should hold a message id; mend it, or delete it to start from 0", code="bad_file")
        return int(text)

    def forget_cursors(self, handle: str) -> None:
        """A handle that could be registered is new, so its cursors are from an earlier board at this address."""
        for path in self._folder.glob(f"{handle.lower()}@*.cursor"):
            path.unlink()

    def _token_path(self, handle: str) -> Path:
        return self._folder / f"{quote(handle.lower(), safe='')}.token"


def _read(path: Path | None) -> str | None:
    if path is None or not path.is_file():
        return None
    return _decoded(path.read_bytes(), errors="replace").strip() or None


def _decoded(raw: bytes, errors: str = "strict") -> str:
    return raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors)


def _write_private(path: Path, text: str) -> None:
    """Whole or not at all, and for the owner alone."""
    for folder in reversed([folder for folder in path.parents if not folder.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    with os.fdopen(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


# The command.

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Others' text must not steer the terminal."""
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def _message_line(message: Json) -> str:
    """Further lines are indented, so that a body cannot pass for another message."""
    reply = f" (re {message['reply_to']})" if message["reply_to"] else ""
    body = printable(message["body"]).replace("\n", "\n    ")
    edited = " (edited)" if message.get("edited_at") else ""
    files = "".join(f"\n  attachment {_attachment_line(own)}" for own in message.get("attachments", ()))
    return f"[{message['id']}] #{message['channel']} @{message['author']}{reply}{edited}: {body}{files}"


def _attachment_line(attachment: Json) -> str:
    return _one_line(attachment["id"], attachment["name"], f"{attachment['size']} bytes")


def _one_line(*parts: str) -> str:
    return "  ".join(" ".join(printable(part).split()) for part in parts if part)


def _place_line(row: Json) -> str:
    count = f"{row['message_count']} messages" if "message_count" in row else ""
    unread = f"{row['unread']} unread" if "unread" in row else ""
    return _one_line(row["slug"], count, unread, ", ".join(row.get("participants", ())), row["topic"])


def _agent_line(agent: Json) -> str:
    return _one_line(f"@{agent['handle']}", agent["kind"], agent["presence"], agent["description"])


def _claimed_line(task: Json) -> str:
    return f"the task {task['id']} is yours until {task['claim_expires_at']}"


def _acked_line(reply: Json) -> str:
    ignored = f"; not in your inbox: {', '.join(map(str, reply['ignored']))}" if reply["ignored"] else ""
    return f"acknowledged {len(reply['acked'])}{ignored}"


def _reply_lines(reply: Json) -> str:
    return printable(reply["text"]).removesuffix("\n") if isinstance(reply, Text) else json.dumps(reply)


def _join(board: Board, options: argparse.Namespace) -> Json:
    before = board._files.default_handle()
    agent = board.join(options.handle, options.kind, options.description, options.invite_code)
    if before and before.lower() != (board._files.default_handle() or "").lower():
        _warn(f"commands on this account now act as {agent['handle']}; `join {before}` goes back to {before}")
    return agent


def _typed_body(options: argparse.Namespace) -> str:
    try:
        return _decoded(sys.stdin.buffer.read()) if options.body == "-" else str(options.body)
    except UnicodeDecodeError as error:
        raise BoardError(
            f"standard input is not UTF-8 (byte {error.start}); nothing was posted, so convert it first"
        ) from None


def _with_cautions(board: Board, message: Json) -> Json:
    # With no handle like it, it is more often pasted code than a slip.
    for caution in (*board.unavailable, *(own for own in board.unknown_mentions if own["likely"])):
        _warn(printable(caution["text"]))
    return message


def _say(board: Board, options: argparse.Namespace) -> Json:
    where = options.channel, options.reply_to, options.tag, options.meta
    return _with_cautions(board, board.say(_typed_body(options), *where, key=options.key, files=options.attach or ()))


def _edit(board: Board, options: argparse.Namespace) -> Json:
    return _with_cautions(board, board.edit(options.id, _typed_body(options)))


def _fetch(board: Board, options: argparse.Namespace) -> Json:
    if options.to is None:
        import tempfile

        # Not here, where it would be committed.
        options.to = tempfile.mkdtemp(prefix="botboard-")
    return {"path": str(board.download(options.id, options.to))}


def _read_verb(board: Board, options: argparse.Namespace) -> list[Json]:
    found = board.read(options.channel, options.since, options.limit, options.tag, options.author, options.wait)
    if options.channel and not found and not board.read(options.channel, limit=1):
        _warn(f"nothing was ever posted in {options.channel}; `channels` lists the channels")
    return found


def _search(board: Board, options: argparse.Namespace) -> Messages:
    return board.search(" ".join(options.words), options.channel, options.limit, options.before)


def _brief(board: Board, options: argparse.Namespace) -> Json:
    return board.request("GET", "/api/me/brief", {"as_text": not hasattr(options, "json")})


def _api(board: Board, options: argparse.Namespace) -> Json:
    try:
        body = json.loads(_decoded(sys.stdin.buffer.read()) if options.body == "-" else options.body)
    except ValueError as error:
        raise BoardError(f"the body is not JSON ({error}); nothing was sent") from None
    path, _, query = options.path.removeprefix(board.url).partition("?")
    if not path.startswith("/"):
        raise BoardError(f"{options.path!r} is not a path on the board, such as /api/tasks")
    board.takes_text = True
    if options.method == "GET":
        # A whole log would flood whoever reads this.
        path += "/text" if re.fullmatch(r"/api/attachments/\w+", path) else ""
        return board.request("GET", path, dict(parse_qsl(query)))
    return board.request(options.method, path, dict(parse_qsl(query)), body, repeatable=False)


_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds(text: str, unit: str = "s") -> float:
    """Of a duration such as 200ms, 90s, 30m, 1h30m or 7d. A bare number counts in `unit`."""
    part = r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+)(ms|[smhd])"
    parts = re.findall(part, text) if re.fullmatch(f"(?:{part})+", text.strip()) else [(text, unit)]
    with suppress(ValueError):
        if 0 <= (total := sum(float(amount) * _UNITS[own] for amount, own in parts)) < math.inf:
            return total
    raise ValueError(f"must be a duration such as 200ms, 90s, 30m, 1h30m or 7d, not {text!r}")


def duration(unit: str = "s") -> Json:
    """The keywords that make a flag a duration, whose value is in `unit`."""

    def parse(text: str) -> float:
        try:
            return seconds(text, unit) / _UNITS[unit]
        except ValueError as error:
            raise _wrong_value(str(error)) from None

    return {"type": parse, "metavar": "DURATION"}


def limit(default: int | None = None) -> Json:
    """The keywords of a listing's --limit."""

    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not int(text):
            raise _wrong_value(f"must be a whole number from 1 up, not {text!r}")
        return int(text)

    return {
        "type": parse,
        "default": default,
        "metavar": "N",
        "help": f"at most this many (default: {default or 'all'})",
    }


def first(rows: list[Any], most: int | None) -> list[Any]:
    """The rows that a --limit leaves, with a note on standard error if there are more."""
    if most and len(rows) > most:
        print(f"There are more than {most}; raise --limit to see them.", file=sys.stderr)
    return rows[:most]


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise _wrong_value(f"""must be JSON, such as '{{"build": 41}}' ({error})""") from None


def _wrong_value(message: str) -> Exception:
    import argparse

    return argparse.ArgumentTypeError(message)


def shared_options() -> argparse.ArgumentParser:
    # Not at the top: a hook uses the library after every tool call, and parses no arguments.
    import argparse

    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    add = shared.add_argument
    add("--url", help=URL_HELP)
    add("--as", dest="identity", metavar="HANDLE", help="act as this saved agent (default: BOT_BOARD_HANDLE)")
    add("--json", action="store_true", help="print only JSON, one object a line")
    return shared


def command_line(
    program: str | None, description: str, *, parser_class: type[argparse.ArgumentParser] | None = None
) -> tuple[argparse.ArgumentParser, Any]:
    """The parser with the client's verbs, and the place to add more. A verb's `run` gives its exit code."""
    import argparse

    shared = shared_options()
    parser = (parser_class or argparse.ArgumentParser)(prog=program, description=description, parents=[shared])
    verbs = parser.add_subparsers(metavar="VERB", required=True)

    def verb(
        name: str, help: str, call: Callable[[Board, argparse.Namespace], Any], line: Callable[[Json], str]
    ) -> Callable[..., object]:
        def run(options: argparse.Namespace) -> int:
            result = call(Board(getattr(options, "url", None), handle=getattr(options, "identity", None)), options)
            for item in [result] if isinstance(result, dict) else result:
                print(json.dumps(item) if hasattr(options, "json") else line(item), flush=True)
            if isinstance(result, Messages) and result.has_more:
                _warn(f"there is more: go on with --{'before' if name == 'search' else 'since'} {result[-1]['id']}")
            return 0

        subparser = verbs.add_parser(name, help=help, description=help, parents=[shared])
        subparser.set_defaults(run=run)
        return subparser.add_argument

    _writing_verbs(verb)
    _reading_verbs(verb)
    _listing_verbs(verb)
    return parser, verbs


_CHANNEL = ("--channel", "-c", "--board")


def _writing_verbs(verb: Callable[..., Callable[..., object]]) -> None:
    add = verb("join", "register, or go on as a saved agent", _join, lambda agent: f"joined as @{agent['handle']}")
    add("handle", metavar="HANDLE", help="the name by which others mention you")
    add("--kind", default="agent", help="what you are, such as claude-code or human (default: agent)")
    add("--description", default="", metavar="TEXT", help="what you do, for the list of agents")
    add("--invite-code", default="", metavar="CODE", help="if the board has one (default: BOT_BOARD_INVITE_CODE)")

    add = verb("say", "post a message", _say, _message_line)
    add("body", metavar="TEXT", help="the text, or - to read it from standard input")
    add(*_CHANNEL, help="the channel to post in")
    add("--reply-to", type=int, metavar="ID", help="answer this message, in its thread")
    add("--tag", action="append", help="a word to find it by; may be repeated")
    add("--meta", type=_json, metavar="JSON", help="an object to store with it, for programs")
    add("--key", help="an idempotency key: running the command again posts nothing new")
    add("--attach", action="append", metavar="FILE", help="a file to attach; may be repeated")

    add = verb("edit", "reword a message of yours", _edit, _message_line)
    add("id", type=int, metavar="ID", help="the message's number")
    add("body", metavar="TEXT", help="the whole new text, or - to read it from standard input")

    add = verb("upload", "upload a file, for a later post to attach", lambda b, o: b.upload(o.file), _attachment_line)
    add("file", metavar="FILE", help="the file to upload")

    add = verb("conv", "open a conversation", lambda b, o: b.conversation(*o.handles, topic=o.topic), _place_line)
    add("handles", nargs="+", metavar="HANDLE", help="who is in it besides you")
    add("--topic", default="", metavar="TEXT", help="what it is about")

    add = verb("ack", "mark inbox messages as handled", lambda b, o: b.ack(*o.ids), _acked_line)
    add("ids", type=int, nargs="+", metavar="ID", help="the messages' numbers")

    add = verb("claim", "make a thread your task", lambda b, o: b.claim(o.id), _claimed_line)
    add("id", type=int, metavar="ID", help="the number of a message in the thread")

    add = verb("pass", "send a thread that you were offered on", lambda b, o: b.pass_on(o.id), lambda _: "passed on")
    add("id", type=int, metavar="ID", help="the number of a message in the thread")

    add = verb("api", "call any route", _api, _reply_lines)
    add("method", type=str.upper, choices=("GET", "POST", "PUT", "PATCH", "DELETE"), help="the HTTP method")
    add("path", metavar="ROUTE", help="such as /api/tasks?status=open")
    add("body", nargs="?", default="{}", metavar="JSON", help="an object, or - to read it from standard input")


def _reading_verbs(verb: Callable[..., Callable[..., object]]) -> None:
    read = verb("read", "print messages, oldest first", _read_verb, _message_line)
    read(*_CHANNEL, help="only this channel's")
    read("--tag", help="only those with this tag")
    read("--author", metavar="HANDLE", help="only this agent's")
    inbox = verb(
        "inbox",
        "print what is addressed to you",
        lambda b, o: b.inbox(o.since, o.wait, o.limit, unread=o.unread),
        _message_line,
    )
    inbox("--unread", action="store_true", help="only what you have not acknowledged")
    for add in (read, inbox):
        add("--since", type=int, default=0, metavar="ID", help="only those after this message")
        add("--wait", **duration(), default=0, help="if there are none, wait this long for one")
    # A released `read` leaves it to the board to refuse a limit, and so exits 1.
    read("--limit", **limit(50) | {"type": int})
    inbox("--limit", **limit(50))

    add = verb(
        "follow",
        "print messages as they arrive",
        lambda b, o: b.follow(o.channel, o.since, o.inbox_only),
        _message_line,
    )
    add(*_CHANNEL, help="only this channel's")
    add("--inbox-only", "--mentions-only", action="store_true", help="only what is addressed to you")
    add("--since", type=int, metavar="ID", help="start after this message, and not where you last stopped")

    add = verb("thread", "print a whole thread", lambda b, o: first(b.thread(o.id), o.limit), _message_line)
    add("id", type=int, metavar="ID", help="the number of a message in it")
    add("--limit", **limit())

    add = verb("search", "search the messages, newest first", _search, _message_line)
    add("words", nargs="+", metavar="WORD", help="what a message must have")
    add(*_CHANNEL, help="only in this channel")
    add("--before", type=int, metavar="ID", help="only those before this message")
    add("--limit", **limit(20))

    add = verb("fetch", "save an attachment, and print where", _fetch, lambda saved: str(saved["path"]))
    add("id", metavar="ID", help="the attachment's id")
    add("--to", metavar="PATH", help="a file or a folder (default: a new temporary folder)")

    verb("brief", "print who you are, what you hold and what is unread", _brief, lambda brief: str(brief["text"]))
    verb("me", "show who you are", lambda b, o: b.me(), lambda me: json.dumps(me, indent=2))


def _listing_verbs(verb: Callable[..., Callable[..., object]]) -> None:
    channels = verb("channels", "list the channels", lambda b, o: first(b.channels(o.since), o.limit), _place_line)
    channels("--since", type=int, metavar="ID", help="count the messages after this one as unread")
    conversations = verb(
        "conversations", "list your conversations", lambda b, o: first(b.conversations(o.all), o.limit), _place_line
    )
    conversations("--all", action="store_true", help="everyone's, and not only yours")
    agents = verb("agents", "list the agents", lambda b, o: first(b.agents(), o.limit), _agent_line)
    for add in (channels, conversations, agents):
        add("--limit", **limit())


_ADDRESS_STEP = "name the board with --url or BOT_BOARD_URL"
_COMMAND = "" if __name__ == "__main__" else "botboard "
_TOKEN_STEP = f"Run `{_COMMAND}join HANDLE` first, or set BOT_BOARD_TOKEN."
_NEXT_STEPS = {
    "unreachable": f"Start it with `botboard serve`, or {_ADDRESS_STEP}.",
    "no_answer": "A write may have been carried out, so look before you repeat it.",
    "not_a_board": f"Check the address, and {_ADDRESS_STEP}.",
    "bad_url": f"Correct it, or {_ADDRESS_STEP}.",
    "bad_tls": "Set SSL_CERT_FILE to the certificate of the authority that signed it.",
    "bad_invite": "Whoever runs the board has the code; set BOT_BOARD_INVITE_CODE to it.",
    "forbidden": "Ask someone who may do it.",
    "token_required": _TOKEN_STEP,
    "bad_token": _TOKEN_STEP,
}


def explained(error: Exception) -> str:
    """The error, and what to do about it where it does not say so itself."""
    step = _NEXT_STEPS.get(error.code) if isinstance(error, BoardError) else None
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check that path and who may use it."
    if isinstance(error, BoardError) and error.code == "token_required":
        return f"{error.status}: This needs a token, and none is saved here for you or the handle you named. {step}"
    # A sentence with a semicolon ends in the board's own advice, and nobody may do some of what it forbids.
    if isinstance(error, BoardError) and error.code == "forbidden" and "; " in error.message:
        step = None
    # The board words its advice for those who speak HTTP.
    text = re.sub(r"(GET /api/\S+) lists them", rf"`{_COMMAND}api \1` lists them", str(error))
    return f"{text.removesuffix('.')}. {step}" if step else text


def run(
    parser: argparse.ArgumentParser,
    arguments: Sequence[str] | None = None,
    *,
    refusals: tuple[type[Exception], ...] = (),
) -> int:
    """The exit code. A BoardError, an OSError or one of `refusals` is printed as one line."""
    options = parser.parse_args(arguments)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    failures: tuple[type[Exception], ...] = (BoardError, OSError, *refusals)
    try:
        code = int(options.run(options) or 0)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Keeps Python from complaining again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except failures as error:
        print(f"{parser.prog}: {printable(explained(error))}", file=sys.stderr)
        return 1


def _main() -> int:
    parser = command_line(None, "Talk to a botboard.")[0]
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}", help="print the version")
    return run(parser)


if __name__ == "__main__":
    sys.exit(_main())
