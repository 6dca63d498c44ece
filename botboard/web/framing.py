"""Handing aiohttp's parser one request at a time, so that what came before or with a request cannot change it.

The parser refuses `?q=café`, which curl sends as typed, so each URL has to be found before the parser sees it. Given
several requests at once, it also loses the good ones before a bad one, and those after an upgrade that it declines.
"""

import re
from typing import Any
from urllib.parse import quote_from_bytes

from aiohttp import EMPTY_PAYLOAD, StreamReader, web
from aiohttp.http import HttpProcessingError
from aiohttp.web_protocol import MAX_MSG_QUEUE_SIZE, _ErrInfo

_ASCII = bytes(range(128))
_LINE_ENDS = re.compile(rb"[\r\n]+")
_BLANK_LINE = b"\n\r\n"


class OneAtATime:
    """Stands in for a connection's parser. It cuts wherever a request may end, and the parser says if one did."""

    def __init__(self, connection: web.RequestHandler, parser: Any) -> None:
        self._connection, self._parse = connection, parser.feed_data
        self.message_consumed, self.pause_reading = parser.message_consumed, parser.pause_reading
        self.set_upgraded = parser.set_upgraded
        self._unread = bytearray()
        # The first bytes of a request whose head is still coming.
        self._opening, self._is_past_url = b"", False
        self._head: Any = None
        self._body: StreamReader | None = None
        self.answered_body: StreamReader | None = None

    def is_amid_request(self) -> bool:
        return bool(self._opening) if self._body is None else self._body is not self.answered_body

    def feed_data(self, data: bytes) -> tuple[list[Any], bool, bytes]:
        connection, unread = self._connection, self._unread
        requests: list[Any] = []
        if self._body is not None:
            # The parser may have paused within the last piece, and has to finish that first.
            piece = b""
            unread += data
        elif not data and not unread:
            return requests, False, b""
        elif unread or self._opening or not _needs_no_cut(data):
            unread += data
            piece = self._next_piece()
        else:
            piece = data
        try:
            while True:
                parsed, is_upgraded, tail = self._parse(piece)
                if parsed:
                    requests += parsed
                    self._head, self._body = parsed[-1]
                    self._opening, self._is_past_url = b"", False
                if self._body is not None and self._body.is_eof():
                    self._body = None
                if is_upgraded:
                    self._unread = bytearray()
                    return requests, True, tail + unread
                # aiohttp calls again when it has room.
                if not unread or connection._reading_paused:
                    break
                if self._body is None and len(connection._messages) + len(requests) >= MAX_MSG_QUEUE_SIZE:
                    break
                piece = self._next_piece()
        except HttpProcessingError as error:
            unread.clear()
            if self._body is not None:
                # Its handler would wait for the rest. Once it has answered, aiohttp would log the error as a bug.
                if self._body is not self.answered_body:
                    self._body.set_exception(error)
                self._body.feed_eof()
            requests.append((_ErrInfo(400, error, error.message), EMPTY_PAYLOAD))
        return requests, False, b""

    def _next_piece(self) -> bytes:
        unread, body = self._unread, self._body
        if body is not None and (length := self._head.headers.get("Content-Length", "").lstrip("0")):
            end = int(length) - body.total_bytes
        elif line_ends := _LINE_ENDS.match(unread):
            # They may finish a blank line that the packet before began.
            end = line_ends.end()
        else:
            # A head ends with a blank line, and so does a chunked body.
            found = unread.find(_BLANK_LINE)
            end = found + len(_BLANK_LINE) if found >= 0 else len(unread)
        piece = bytes(unread[:end])
        del unread[:end]
        return piece if body is not None or self._is_past_url else self._with_encoded_url(piece)

    def _with_encoded_url(self, piece: bytes) -> bytes:
        line, newline, rest = piece.partition(b"\n")
        self._opening = (self._opening + line).lstrip(b"\r")[: len(b"HEAD ")]
        self._is_past_url = bool(newline and self._opening)
        if line.isascii() or not self._opening.startswith((b"GET ", b"HEAD ")):
            return piece
        return quote_from_bytes(line, _ASCII).encode() + newline + rest


def _needs_no_cut(packet: bytes) -> bool:
    """Nearly every packet is one request with nothing to encode, and this saves it most of the work."""
    head, blank_line, body = packet.partition(_BLANK_LINE)
    return bool(blank_line) and head.isascii() and (not body or b"\nContent-Length: %d\r" % len(body) in head)
