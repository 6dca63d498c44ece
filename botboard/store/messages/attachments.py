"""Files on messages. Their bytes are rows too, so whatever copies or purges the database does the same to them."""

import codecs
import re
import secrets
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from botboard.core.clock import DAY
from botboard.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge, quoted
from botboard.store.base import Act, Connection, idempotency
from botboard.store.messages.model import TEXT, Attachment

CHUNK_BYTES = 256 * 1024
CHUNKS_DELETED_PER_JOB = 4
MAX_NAME_BYTES = 200
MAX_ON_A_MESSAGE = 10
MAX_UNATTACHED = 50
UNATTACHED_SECONDS = DAY
SNIFFED_BYTES = 4096
PREVIEW_LINES = 6
PREVIEW_CHARS = 600
MEGABYTE = 10**6
# Of a text that came without one.
TEXT_NAME = "attachment.txt"

_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Limits(NamedTuple):
    file_megabytes: int
    total_megabytes: int

    def check_file(self, size: int) -> None:
        if size > self.file_megabytes * MEGABYTE:
            raise TooLarge(f"A file may have {self.file_megabytes} MB; send a part of it, or compress it.")

    def check_total(self, db: Connection, more: int) -> None:
        if db.value("SELECT total(size) FROM attachments") + more > self.total_megabytes * MEGABYTE:
            raise TooLarge(
                f"The board's {self.total_megabytes} MB for attachments are used up; an admin can raise"
                " BOT_BOARD_ATTACHMENTS_TOTAL_MEGABYTES, or redact messages that have files."
            )


class Stored(NamedTuple):
    number: int
    uploader_id: int
    message_id: int | None
    attachment: Attachment


_BY_ID: idempotency.Memory[Attachment] = idempotency.Memory(
    note=lambda attachment: attachment.id, recall=lambda db, attachment_id: get(db, attachment_id).attachment
)


def tidy_name(typed: str) -> str:
    """Without its folders, and without what could disguise its ending or break out of a line or a code span."""
    last = re.split(r"[/\\]", typed)[-1]
    name = " ".join("".join(" " if unicodedata.category(own)[0] == "C" else own for own in last).split())
    if not name.strip("."):
        raise Invalid("`name` is empty; send the file's name, such as build.log.")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise Invalid(f"`name` has {len(name.encode())} bytes; keep it to {MAX_NAME_BYTES}.")
    return name.replace("`", "'")


def media_type(start: bytes) -> str:
    """From a file's first bytes, whatever its name or its sender says."""
    if image := next((kind for kind, magic in _IMAGES.items() if re.match(magic, start, re.DOTALL)), None):
        return image
    start = start[:SNIFFED_BYTES]
    # A log may have a few bytes that are not UTF-8.
    is_garbled = start.decode(errors="replace").count("\ufffd") > len(start) // 20 + 1
    is_binary = b"\0" in start or is_garbled or start.startswith(b"%PDF-")
    return "application/octet-stream" if is_binary else TEXT


def begin(act: Act, name: str, declared_size: int, limits: Limits) -> int:
    """The number that the chunks go under."""
    sql = "SELECT count(*) FROM attachments WHERE message_id IS NULL AND uploader_id = ? AND created_at > 0"
    if act.db.value(sql, (act.actor.id,)) >= MAX_UNATTACHED:
        raise Conflict(f"You have {MAX_UNATTACHED} uploads that no message has; post or delete some, or wait a day.")
    limits.check_total(act.db, declared_size)
    return act.db.insert("attachments", uploader_id=act.actor.id, name=name, created_at=int(act.now))


def append(db: Connection, number: int, content: bytes) -> None:
    size = db.value("SELECT size FROM attachments WHERE number = ? AND created_at > 0", (number,))
    if size is None:
        raise Conflict("The upload took too long and has expired; send it again.")
    for start in range(0, len(content), CHUNK_BYTES):
        db.insert(
            "attachment_chunks", attachment=number, start=size + start, content=content[start : start + CHUNK_BYTES]
        )
    db.update("attachments", "number = ?", (number,), size=size + len(content))


def finish_once(
    act: Act, number: int, limits: Limits, key: idempotency.Key | None, content: object
) -> tuple[Attachment, bool]:
    """The attachment, and whether it is new. If it is not, what was just sent is dropped."""

    def finish() -> Attachment:
        limits.check_total(act.db, 0)
        return _finish(act.db, number)

    attachment, is_new = idempotency.once(act.db, key, content, finish, _BY_ID, act.now)
    abandon(act.db, number)
    return attachment, is_new


def add_whole(db: Connection, uploader_id: int, name: str, content: bytes, now: float) -> str:
    """All in one write, for a file that came within a request. Returns its id."""
    number = db.insert("attachments", uploader_id=uploader_id, name=name, created_at=int(now))
    append(db, number, content)
    return _finish(db, number).id


def _finish(db: Connection, number: int) -> Attachment:
    attachment_id, kind = secrets.token_hex(10), media_type(read(db, number, 0, SNIFFED_BYTES))
    db.update("attachments", "number = ?", (number,), id=attachment_id, media_type=kind)
    return get(db, attachment_id).attachment


def abandon(db: Connection, number: int) -> None:
    _discard(db, "number = ? AND id IS NULL", number)


def abandon_all(db: Connection) -> None:
    """As a board starts: what it was receiving when it stopped."""
    _discard(db, "message_id IS NULL AND id IS NULL")


def get(db: Connection, attachment_id: str) -> Stored:
    sql = "SELECT number, uploader_id, message_id, id, name, size, media_type FROM attachments WHERE id = ?"
    row = db.execute(sql, (attachment_id,)).fetchone()
    if row is None:
        raise NotFound(
            f"There is no attachment {quoted(attachment_id)}; it was redacted, or no message took it within a day."
        )
    return Stored(row[0], row[1], row[2], Attachment(*row[3:]))


def read(db: Connection, number: int, start: int, length: int) -> bytes:
    """Fewer at the file's end, and none once it is deleted."""
    rows = db.execute(
        """SELECT start, content FROM attachment_chunks WHERE attachment = ?1 AND start < ?2 + ?3 AND start >= (
               SELECT max(start) FROM attachment_chunks WHERE attachment = ?1 AND start <= ?2) ORDER BY start""",
        (number, start, length),
    ).fetchall()
    return b"".join(content for _, content in rows)[start - rows[0][0] :][:length] if rows else b""


def read_text(db: Connection, stored: Stored, offset: int, length: int) -> tuple[str, int]:
    """Whole characters from about there, and the offset that follows. A negative one counts from the end."""
    _, name, size, kind, _ = stored.attachment
    if kind != TEXT:
        raise Invalid(f"{quoted(name)} is {kind}, not text; save it with `botboard fetch {stored.attachment.id}`.")
    start = max(size + offset, 0) if offset < 0 else min(offset, size)
    raw = read(db, stored.number, start, length)
    end, decoder = start + len(raw), codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(re.sub(rb"^[\x80-\xbf]{1,3}", b"", raw), final=end == size)
    return text, end - len(decoder.getstate()[0])


def unattached(db: Connection, author_id: int, ids: Iterable[str]) -> list[Attachment]:
    """For a message that is about to be stored, with their previews."""
    found = []
    for stored in (get(db, attachment_id) for attachment_id in ids):
        name = quoted(stored.attachment.name)
        if stored.uploader_id != author_id:
            raise Forbidden(f"`attachments` has {name}, which another agent uploaded; upload your own.")
        if stored.message_id:
            raise Conflict(f"`attachments` has {name}, which is on message {stored.message_id}; upload it again.")
        found.append(stored.attachment._replace(preview=_preview(db, stored)))
    return found


def _preview(db: Connection, stored: Stored) -> str:
    text = read_text(db, stored, 0, SNIFFED_BYTES)[0] if stored.attachment.media_type == TEXT else ""
    return "\n".join(_COLOURS.sub("", text).splitlines()[:PREVIEW_LINES])[:PREVIEW_CHARS].rstrip()


def attach(db: Connection, message_id: int, files: Sequence[Attachment]) -> None:
    db.executemany("UPDATE attachments SET message_id = ? WHERE id = ?", [(message_id, own.id) for own in files])


def in_threads(db: Connection, thread_ids: Iterable[int], limit: int) -> list[int]:
    """The newest messages there that have files."""
    sql = """SELECT id FROM messages INDEXED BY messages_by_thread
             WHERE thread_id IN (SELECT value FROM json_each(?)) AND attachments IS NOT NULL ORDER BY id DESC LIMIT ?"""
    return db.column(sql, (str(list(thread_ids)), limit))


def delete(act: Act, attachment_id: str) -> None:
    stored = get(act.db, attachment_id)
    if stored.uploader_id != act.actor.id and not act.actor.is_admin:
        raise Forbidden("Only its uploader or an admin can delete an upload.")
    if stored.message_id:
        raise Conflict(f"It is on message {stored.message_id}, and goes only if an admin redacts that.")
    _discard(act.db, "number = ?", stored.number)


def delete_of_message(db: Connection, message_id: int) -> None:
    _discard(db, "message_id = ?", message_id)


def expire(db: Connection, now: float) -> bool:
    """Says whether there may be more."""
    oldest = "SELECT number FROM attachments WHERE message_id IS NULL AND created_at < ? LIMIT 1"
    return _discard(db, f"number = ({oldest})", now - UNATTACHED_SECONDS) > 0


def first_discarded(db: Connection) -> int | None:
    number: int | None = db.value("SELECT number FROM attachments WHERE message_id IS NULL AND created_at = 0")
    return number


def delete_discarded(db: Connection) -> bool:
    """A few chunks, since each is written over. Says whether there may be more."""
    number = first_discarded(db)
    first = "SELECT rowid FROM attachment_chunks WHERE attachment = ? ORDER BY start LIMIT ?"
    deleted = db.execute(f"DELETE FROM attachment_chunks WHERE rowid IN ({first})", (number, CHUNKS_DELETED_PER_JOB))
    if deleted.rowcount < CHUNKS_DELETED_PER_JOB:
        db.execute("DELETE FROM attachments WHERE number = ?", (number,))
    return number is not None


def _discard(db: Connection, condition: str, *parameters: object) -> int:
    """Nobody can reach them from now on. A small one goes at once, and `expire` or a purge deletes the rest."""
    count = db.update("attachments", condition, parameters, id=None, message_id=None, created_at=0, size=0, name="")
    if count:
        delete_discarded(db)
    return count
