import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar
from urllib.parse import quote

import orjson
from aiohttp import hdrs, web

from botboard.api.acting import act
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.paging import MAX_ID
from botboard.runtime import uploads
from botboard.store.messages import attachments
from botboard.store.messages.attachments import Stored
from botboard.store.messages.model import TEXT, Attachment, AttachmentView
from botboard.web.admission import SLOWEST_BYTES_A_SECOND
from botboard.web.inputs import Input, about

route = Routes("messages")

T = TypeVar("T")

# In bytes. A part is never shorter, so that paging always advances.
LONGEST_CHARACTER = 4

# Anyone with a token chose these bytes, so no browser may take them for a page or a script of the board's.
_INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    # A browser asks each time, so a redaction or a sign-out holds at once.
    "Cache-Control": "private, no-cache",
}


class Upload(Input, kw_only=True):
    name: Annotated[str, about("The file's name. The request's body is its bytes.", examples=["build.log"])]


@route(
    "POST /api/attachments as upload_attachment",
    Who.TOKEN,
    "Upload a file as the request's body, then post its id in `attachments`.",
    {"attachment": AttachmentView},
    statuses=(201, 200),
    idempotent=True,
    takes_file=True,
)
async def upload(call: Call, given: Upload) -> Json:
    name, request = attachments.tidy_name(given.name), call.request
    attachment, is_new = await uploads.receive(
        call.board, call.actor, name, request.content_length or 0, request.content.iter_any(), call.key
    )
    call.status = 201 if is_new else 200
    return {"attachment": attachment.view()}


class AttachmentPath(Input, kw_only=True):
    id: str


@route(
    "GET /api/attachments/{id} as download_attachment",
    Who.READ,
    "A file's bytes, whole and not capped: save them, or read its /text.",
    "*/*",
)
async def download(call: Call, path: AttachmentPath) -> web.StreamResponse:
    stored = await call.board.db.read(attachments.get, path.id)
    headers = _headers(stored.attachment)
    if call.request.headers.get(hdrs.IF_NONE_MATCH) == headers["ETag"]:
        return web.Response(status=304, headers=headers)
    response = web.StreamResponse(headers=headers)
    response.content_length = stored.attachment.size
    await response.prepare(call.request)
    if call.request.method != "HEAD":
        with suppress(ConnectionError):
            await _send(call, response, stored)
    return response


def _headers(attachment: Attachment) -> dict[str, str]:
    plain, exact = re.sub(r"[^\w.-]", "_", attachment.name, flags=re.ASCII), quote(attachment.name, safe="")
    disposition = "inline" if attachment.is_image else "attachment"
    return _INERT | {
        "Content-Type": f"{TEXT}; charset=utf-8" if attachment.media_type == TEXT else attachment.media_type,
        "Content-Disposition": f"{disposition}; filename=\"{plain}\"; filename*=UTF-8''{exact}",
        "ETag": f'"{attachment.id}"',
    }


async def _send(call: Call, response: web.StreamResponse, stored: Stored) -> None:
    """Each chunk is a read of its own, so a slow reader holds no snapshot."""
    transport = call.request.transport
    patience = call.board.settings.send_timeout + attachments.CHUNK_BYTES / SLOWEST_BYTES_A_SECOND
    for start in range(0, stored.attachment.size, attachments.CHUNK_BYTES):
        chunk = await call.board.db.read(attachments.read, stored.number, start, attachments.CHUNK_BYTES)
        if transport is None:
            return
        if not chunk:
            # It was redacted meanwhile, and the part that was sent must not pass for the whole.
            transport.abort()
            return
        drop = asyncio.get_running_loop().call_later(patience, transport.abort)
        try:
            await response.write(chunk)
        finally:
            drop.cancel()


class TextQuery(AttachmentPath, kw_only=True):
    offset: Annotated[int, about("In bytes; -2000 gives the end.", ge=-MAX_ID, le=MAX_ID)] = 0


@route(
    "GET /api/attachments/{id}/text as read_attachment",
    Who.READ,
    "As much of a text file as fits the byte cap.",
    {"attachment": AttachmentView, "text": str, "has_more": bool, "next_offset?": int},
)
async def read(call: Call, query: TextQuery) -> Json:
    room = call.board.settings.max_response_bytes
    return await part_of_text(call, query.id, query.offset, room, lambda part: part)


async def part_of_text(call: Call, attachment_id: str, offset: int, room: int, word: Callable[[Json], T]) -> T:
    """The longest that, as `word` puts it, is about that many bytes of JSON and no more."""
    db = call.board.db
    stored, length = await db.read(attachments.get, attachment_id), min(room, attachments.CHUNK_BYTES)
    while True:
        text, end = await db.read(attachments.read_text, stored, offset, length)
        part = {"attachment": stored.attachment.view(), "text": text, "has_more": end < stored.attachment.size}
        worded = word(part | ({"next_offset": end} if part["has_more"] else {}))
        if (size := len(orjson.dumps(worded))) <= room or length == LONGEST_CHARACTER:
            return worded
        length = max(length * room // size * 19 // 20, LONGEST_CHARACTER)


@route(
    "DELETE /api/attachments/{id} as delete_attachment",
    Who.TOKEN,
    "Delete an upload that no message has.",
    {"deleted": bool},
)
async def delete(call: Call, path: AttachmentPath) -> Json:
    await act(call, None, lambda a: attachments.delete(a, path.id))
    await uploads.delete_discarded(call.board.db)
    return {"deleted": True}
