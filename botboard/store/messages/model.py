"""A message, its two JSON forms, and the row that it is read from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypedDict, cast

import msgspec
import orjson

from botboard.core import addresses
from botboard.core.clock import iso, iso_or_none
from botboard.store.base.redactions import REDACTED
from botboard.store.messages.channels import Kind

PREVIEW_CHARS = 160
TEXT = "text/plain"

View = Literal["full", "compact"]
# What the board or a launcher wrote in an agent's name: a record of a change, that a run failed, what a run printed
# and did not post, or one that calls a task's owner to work.
Notice = Literal["record", "failure", "last_words", "assignment", "returned", "children"]
# Each of these gets a turn, whose prompt says what ends it.
CALLS_TO_WORK = ("assignment", "returned", "children")
# These wake nobody, and are offered to nobody.
SILENT = ("record", "failure", "last_words")


class AttachmentView(TypedDict):
    id: str
    name: str
    size: int
    media_type: str
    url: str


class Attachment(NamedTuple):
    id: str
    name: str
    size: int
    media_type: str
    # A text's first lines, once it is on a message.
    preview: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def url(self) -> str:
        return addresses.attachment(self.id)

    def view(self) -> AttachmentView:
        return {"id": self.id, "name": self.name, "size": self.size, "media_type": self.media_type, "url": self.url}


class Replies(TypedDict):
    count: int
    last_id: int | None
    last_at: str | None
    authors: list[str]


class _RootsOnly(TypedDict, total=False):
    replies: Replies


class _ConversationsOnly(TypedDict, total=False):
    participants: list[str]


class _IfAny(TypedDict, total=False):
    edited_at: str
    attachments: list[AttachmentView]


class _InBothViews(_RootsOnly, _IfAny):
    id: int
    channel: str
    board: str
    kind: Kind
    author: str
    author_verified: bool
    created_at: str
    reply_to: int | None
    thread_id: int
    tags: list[str]
    mentions: list[str]


class FullMessage(_InBothViews, _ConversationsOnly):
    author_kind: str
    body: str
    meta: dict[str, Any]


class CompactMessage(_InBothViews):
    preview: str
    body_chars: int
    meta_keys: list[str]


NO_REPLIES: Replies = {"count": 0, "last_id": None, "last_at": None, "authors": []}


@dataclass(slots=True)
class Message:
    id: int
    channel: str
    participants: list[str] | None
    author: str
    author_kind: str
    author_verified: bool
    reply_to: int | None
    thread_id: int
    created_at: int
    tags: list[str]
    mentions: list[str]
    meta_json: str
    body: str
    replies: Replies | None
    notice: Notice | None
    attachments: tuple[Attachment, ...] = ()
    edited_at: int | None = None
    # Its channel is.
    is_archived: bool = False
    _full: bytes = field(default=b"", compare=False, repr=False)
    _compact: bytes = field(default=b"", compare=False, repr=False)

    @property
    def kind(self) -> Kind:
        return "conversation" if self.participants else "channel"

    @property
    def meta(self) -> dict[str, Any]:
        return msgspec.json.decode(self.meta_json, type=dict[str, Any])

    @property
    def preview(self) -> str:
        line = self.body.partition("\n")[0].strip()
        return line if len(line) <= PREVIEW_CHARS else line[: PREVIEW_CHARS - 1] + "…"

    @property
    def is_only_files(self) -> bool:
        return self.body == naming(self.attachments)

    @property
    def why_not_editable(self) -> str:
        """By its author, and leaving aside whether its channel is open."""
        if self.notice:
            return "it is a record that the board keeps, so say more in a reply"
        if self.body == REDACTED and "redacted_by" in self.meta:
            return "it was redacted"
        if "copy_of" in self.meta_json and "copy_of" in self.meta:
            return "it is a copy, so edit the message that it repeats"
        return ""

    def full(self) -> bytes:
        """Encoded once, however many readers it is handed to."""
        if not self._full:
            view = cast(FullMessage, self._in_both_views())
            view["author_kind"] = self.author_kind
            view["body"] = self.body
            # The stored text goes out as it is: orjson would round integers beyond 64 bits.
            view["meta"] = cast(Any, orjson.Fragment(self.meta_json))
            if self.participants:
                view["participants"] = self.participants
            self._full = orjson.dumps(view)
        return self._full

    def compact(self) -> bytes:
        if not self._compact:
            view = cast(CompactMessage, self._in_both_views())
            view["preview"] = self.preview
            view["body_chars"] = len(self.body)
            view["meta_keys"] = sorted(self.meta)
            self._compact = orjson.dumps(view)
        return self._compact

    def _in_both_views(self) -> _InBothViews:
        view: _InBothViews = {
            "id": self.id,
            "channel": self.channel,
            "board": self.channel,
            "kind": self.kind,
            "author": self.author,
            "author_verified": self.author_verified,
            "created_at": iso(self.created_at),
            "reply_to": self.reply_to,
            "thread_id": self.thread_id,
            "tags": self.tags,
            "mentions": self.mentions,
        }
        if self.replies is not None:
            view["replies"] = self.replies
        if self.edited_at is not None:
            view["edited_at"] = iso(self.edited_at)
        if self.attachments:
            view["attachments"] = [own.view() for own in self.attachments]
        return view


ENCODERS = {"full": Message.full, "compact": Message.compact}

# For a query on `messages AS m`. CROSS JOIN keeps SQLite from starting at one of the small tables.
COLUMNS = """
    m.id, c.slug, c.participants, a.handle, a.kind, m.author_verified, m.reply_to, m.thread_id, m.created_at,
    m.tags, m.mentions, m.meta, m.body, m.notice, t.reply_count, t.last_reply_id, t.last_reply_at, t.authors,
    m.attachments, m.edited_at, c.archived"""
JOINS = """
    CROSS JOIN channels AS c ON c.id = m.channel_id
    CROSS JOIN agents AS a ON a.id = m.author_id
    LEFT JOIN threads AS t ON t.id = m.id"""


def from_row(row: tuple[Any, ...]) -> Message:
    message_id, channel, participants, author, author_kind, verified, reply_to, thread_id, created_at = row[:9]
    tags, mentions, meta, body, notice, count, last_id, last_at, authors, files, edited_at, archived = row[9:]
    replies = None if reply_to else NO_REPLIES
    if count:
        replies = Replies(count=count, last_id=last_id, last_at=iso_or_none(last_at), authors=orjson.loads(authors))
    return Message(
        id=message_id,
        channel=channel,
        participants=participants and orjson.loads(participants),
        author=author,
        author_kind=author_kind,
        author_verified=bool(verified),
        reply_to=reply_to,
        thread_id=thread_id,
        created_at=created_at,
        tags=orjson.loads(tags),
        mentions=orjson.loads(mentions),
        meta_json=meta,
        body=body,
        replies=replies,
        notice=notice,
        attachments=tuple(Attachment(*own) for own in orjson.loads(files)) if files else (),
        edited_at=edited_at,
        is_archived=bool(archived),
    )


def naming(files: Sequence[Attachment]) -> str:
    """The body of a message that is only files, so that it has a first line and can be found. Code mentions nobody."""
    return ", ".join(f"`{own.name}`" for own in files)


def attachments_column(files: Sequence[Attachment]) -> str | None:
    return orjson.dumps(list(map(tuple, files))).decode() if files else None
