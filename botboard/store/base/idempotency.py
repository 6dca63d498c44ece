"""Doing a write once, however often it is sent."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from botboard.core.clock import DAY
from botboard.core.errors import Invalid, KeyReused, quoted
from botboard.store.base import Connection
from botboard.store.base.redactions import REDACTED, Owed

T = TypeVar("T")

MAX_KEY = 255
KEPT_SECONDS = 7 * DAY
EXPIRED_PER_JOB = 100
CLEARED_PER_JOB = 20
# The keys under which a kept reply has what can be redacted.
PROSE = ("body", "title", "description", "reason", "sources", "options", "answer", "markdown")

_canonical = msgspec.json.Encoder(order="sorted")


@dataclass(frozen=True, slots=True)
class Key:
    agent_id: int
    route: str
    text: str

    def __post_init__(self) -> None:
        if len(self.text) > MAX_KEY or not self.text.isprintable():
            raise Invalid(f"`Idempotency-Key` must be at most {MAX_KEY} printable characters; a UUID will do.")


@dataclass(frozen=True, slots=True)
class Memory(Generic[T]):
    """How a kind of result is noted beside its key, and found again."""

    note: Callable[[T], str]
    recall: Callable[[Connection, str], T]


# For a result that is the reply itself. A task moves on, and a repeat should not be told another's revision.
AS_JSON: Memory[Any] = Memory(
    lambda reply: msgspec.json.encode(reply).decode(), lambda _, text: msgspec.json.decode(text)
)


def once(
    db: Connection, key: Key | None, content: object, write: Callable[[], T], memory: Memory[T], now: float
) -> tuple[T, bool]:
    """The result of the write, and whether it was done just now and not by an earlier request under this key.

    A write that gives None did nothing, and does not use up its key.
    """
    if key is None:
        return write(), True
    fingerprint = hashlib.blake2b(_canonical.encode(content), digest_size=16).digest()
    if earlier := _earlier(db, key):
        if earlier[0] != fingerprint:
            raise KeyReused(f"The `Idempotency-Key` {quoted(key.text)} was used for other content; send a new key.")
        return memory.recall(db, earlier[1]), False
    result = write()
    if result is None:
        return result, True
    db.execute(
        "INSERT INTO idempotency_keys (agent_id, route, key, fingerprint, result, created_at) VALUES (?,?,?,?,?,?)",
        (key.agent_id, key.route, key.text, fingerprint, memory.note(result), int(now)),
    )
    return result, True


def is_first_use(db: Connection, key: Key, now: float) -> bool:
    """For a write whose repeat needs no result. The key is used up with the caller's transaction."""
    return once(db, key, None, lambda: True, AS_JSON, now)[1]


def is_known(db: Connection, key: Key) -> bool:
    return _earlier(db, key) is not None


def expire(db: Connection, now: float) -> bool:
    """Forget some of the keys that are too old, and say whether there may be more."""
    deleted = db.execute(
        "DELETE FROM idempotency_keys WHERE id IN (SELECT id FROM idempotency_keys ORDER BY id LIMIT ?)"
        " AND created_at < ?",
        (EXPIRED_PER_JOB, now - KEPT_SECONDS),
    )
    return deleted.rowcount > 0


def copies(db: Connection, owed: Sequence[Owed]) -> list[tuple[list[int], Owed]]:
    """The kept replies that have redacted words, whatever their route, in groups for `clear_copies`."""
    sql = "SELECT id, result FROM idempotency_keys WHERE result GLOB '[[{]*' AND instr(result, ?)"
    groups = []
    for event in owed:
        found = [
            key_id
            for name, value in event.fields.items()
            for key_id, result in db.execute(sql, (AS_JSON.note({name: value})[1:-1],))
            if _without(event, reply := msgspec.json.decode(result)) != reply
        ]
        groups += [(found[start : start + CLEARED_PER_JOB], event) for start in range(0, len(found), CLEARED_PER_JOB)]
    return groups


def clear_copies(db: Connection, key_ids: list[int], event: Owed) -> None:
    for key_id in key_ids:
        if result := db.value("SELECT result FROM idempotency_keys WHERE id = ? AND result GLOB '[[{]*'", (key_id,)):
            cleared = _without(event, msgspec.json.decode(result))
            db.update("idempotency_keys", "id = ?", (key_id,), result=AS_JSON.note(cleared))


def _without(event: Owed, value: Any, key: str = "") -> Any:
    """`key` is given only within an object that is about what was redacted."""
    if isinstance(value, dict):
        is_about_it = any(field in value.items() for field in event.fields.items())
        return {name: _without(event, item, name if is_about_it else "") for name, item in value.items()}
    if isinstance(value, list):
        return [_without(event, item, key) for item in value]
    # workboard's handoff lays its texts out anew.
    return REDACTED if key == "markdown" or (key in PROSE and value in event.texts) else value


def _earlier(db: Connection, key: Key) -> tuple[bytes, str] | None:
    row: tuple[bytes, str] | None = db.execute(
        "SELECT fingerprint, result FROM idempotency_keys WHERE agent_id = ? AND route = ? AND key = ?",
        (key.agent_id, key.route, key.text),
    ).fetchone()
    return row
