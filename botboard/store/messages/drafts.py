"""What an author wants to post, tidied and held to the limits before it reaches the writer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from botboard.core.errors import Forbidden, Invalid, quoted
from botboard.store.base import names
from botboard.store.messages.attachments import MAX_ON_A_MESSAGE
from botboard.store.messages.model import Notice

MAX_META_BYTES = 16_000
MAX_META_DEPTH = 32

# Launchers act on these kinds. The board alone sends the first, and the second belongs to a seeding thread.
UPDATE_KIND = "context_update"
SEED_KIND = "context_seed"


class Draft(NamedTuple):
    body: str
    channel: str | None = None
    reply_to: int | None = None
    tags: list[str] = []
    meta: Mapping[str, Any] = {}
    task_id: str | None = None
    # For what the board writes in an agent's name: who it mentions, by id, whatever its text seems to say.
    notifies: Mapping[int, str] | None = None
    notice: Notice | None = None
    # The ids of its author's uploads.
    attachments: Sequence[str] = ()


def prepare(
    body: str,
    *,
    max_body: int,
    channel: str | None = None,
    reply_to: int | None = None,
    tags: Iterable[str] = (),
    meta: Mapping[str, Any] | None = None,
    attachments: Iterable[str] = (),
    has_text_attachment: bool = False,
    keep_indent: bool = False,
) -> Draft:
    ids = list(dict.fromkeys(attachments))
    if (count := len(ids) + has_text_attachment) > MAX_ON_A_MESSAGE:
        raise Invalid(f"`attachments` has {count} files; a message takes {MAX_ON_A_MESSAGE}.")
    body = tidy_body(body, max_body, has_files=bool(count), keep_indent=keep_indent)
    if meta:
        _check_meta(meta)
    slug = names.valid_slug(channel, "channel") if channel and channel.strip() else None
    # This is how a launcher that posts for itself, as bot_board's does, says that a run failed.
    notice: Notice | None = "failure" if meta and "launcher" in meta else None
    return Draft(body, slug, reply_to, names.valid_tags(tags), meta or {}, notice=notice, attachments=ids)


def tidy_body(typed: str, max_body: int, *, has_files: bool, keep_indent: bool) -> str:
    body = typed.strip()
    if keep_indent and "\n" in body:
        body = typed[: typed.index(body[0])].rpartition("\n")[2] + body
    if not body and not has_files:
        raise Invalid("`body` is empty; send some text.")
    if len(body) > max_body:
        raise Invalid(f"`body` has {len(body)} characters; send at most {max_body}, and attach the rest as a file.")
    return body


def _check_meta(meta: Mapping[str, Any]) -> None:
    level: list[Any] = [meta]
    for _ in range(MAX_META_DEPTH):
        children = (child for node in level for child in (node if isinstance(node, list) else node.values()))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            break
    else:
        raise Invalid(f"`meta` is nested too deeply; keep it to {MAX_META_DEPTH} levels.")
    if (size := len(msgspec.json.encode(meta))) > MAX_META_BYTES:
        raise Invalid(f"`meta` is {size} bytes of JSON; keep it to {MAX_META_BYTES}.")
    if meta.get("kind") == UPDATE_KIND:
        raise boards_own(UPDATE_KIND)


def boards_own(kind: str) -> Forbidden:
    return Forbidden(f"Only the board posts with `meta.kind` {quoted(kind)}; choose another kind.")
