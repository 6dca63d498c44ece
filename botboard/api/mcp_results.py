"""The results of MCP tools, as text that costs few tokens and fits the byte cap once it is wrapped in JSON."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import orjson

from botboard.api import notifications
from botboard.core import paging, quoting
from botboard.core.errors import Refusal
from botboard.store.messages.model import Message
from botboard.store.tasks.asks import Question

T = TypeVar("T")

# For the JSON-RPC envelope, and for the lines around a list.
ENVELOPE_BYTES, FRAME_BYTES = 350, 300
LISTED_BODY_BYTES = 2000
CUT = "… (cut: the HTTP API has it whole)"

_WHAT_NEXT = {
    "not_found": "Find what exists with `search` or `tasks`.",
    "conflict": "Do not send the same call again.",
    "forbidden": "Do not send the same call again.",
    "invalid_input": "Mend the arguments and call again.",
    "unavailable": "Call again in a few seconds, with the same `key`.",
}


def refusal(error: Refusal) -> str:
    sentence = str(error).replace("`Idempotency-Key`", "`key`")
    return f"{sentence} {_WHAT_NEXT.get(error.code, '')}".strip()


def fitted(text: str, room: int) -> str:
    """As much of the text as takes this many bytes as a JSON string."""
    if len(orjson.dumps(text)) <= room:
        return text
    room -= len(orjson.dumps(CUT))
    low, high = 0, min(len(text), room)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if len(orjson.dumps(text[:middle])) <= room else (low, middle - 1)
    return text[:low] + CUT


def leading(items: Sequence[T], write: Callable[[T], str], room: int) -> list[T]:
    return paging.take(items, len(items), room - FRAME_BYTES, lambda item: orjson.dumps(write(item)) + b"\n").items


def long_text(heading: str, text: str, room: int, offset: int, subject: str) -> str:
    """As much of it as fits, quoted, and how to get the rest."""
    part, room = text[offset : offset + room], room - len(orjson.dumps(heading + subject)) - 50
    while len(part) > 1 and (size := len(orjson.dumps(quoting.lines(part)))) > room:
        part = part[: max(min(len(part) * room // size, len(part) - 1), 1)]
    end = offset + len(part)
    rest = f"\nIt goes on: read {subject} offset={end}" if end < len(text) else ""
    return f"{heading}\n{quoting.lines(part)}{rest}"


def before_answer(question: Question | None, room: int) -> str:
    room = min(notifications.QUESTION_BYTES, room // 3)
    return (
        notifications.before_answer(fitted(quoting.lines(question.text), room), question.open_ask) if question else ""
    )


def message(item: Message, question: Question | None, room: int, offset: int = 0) -> str:
    heading = notifications.heading(item) + ("" if offset else before_answer(question, room))
    files = fitted(notifications.files_of(item), room // 2) if item.attachments and not offset else ""
    return long_text(heading, item.body, room - len(orjson.dumps(files)), offset, f"message={item.id}") + files


def file_part(reply: Mapping[str, Any]) -> str:
    file = reply["attachment"]
    rest = f"\nIt goes on: read attachment={file['id']} offset={reply['next_offset']}" if reply["has_more"] else ""
    return f"{quoting.RULE}\nAn attachment of {file['size']} bytes:\n{quoting.lines(reply['text'])}{rest}"


def listed_message(item: Message, question: Question | None, room: int) -> str:
    return message(item, question, min(LISTED_BODY_BYTES, room - FRAME_BYTES))


def record(fields: Any, *names: str) -> str:
    """One line of JSON, with these fields unless they are empty."""
    kept = {name: fields[name] for name in names or fields if fields.get(name) not in (None, "", [], False)}
    return orjson.dumps(kept).decode()


def records(rows: Sequence[Any], names: Sequence[str], has_more: bool, room: int) -> str:
    lines = leading([fitted(record(row, *names), room - FRAME_BYTES) for row in rows], str, room)
    more = ["There are more: narrow the request."] if has_more or len(lines) < len(rows) else []
    return "\n".join([*lines, *more]) or "None."
