"""Agents: registering, finding the one behind a token, and the roster."""

import heapq
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict

import orjson

from botboard.core import paging
from botboard.core.clock import DAY, HOUR, MINUTE, iso, iso_or_none
from botboard.core.errors import Conflict, HandleTaken, Invalid, NotFound, quoted
from botboard.store.base import Actor, Connection, names, publish, tokens

# The kind of an agent that workboard named and that never registered. Registering its handle adopts it.
PLACEHOLDER = "workboard"
MAX_KIND = 64
MAX_DESCRIPTION = 2000
RESERVED_HANDLES = frozenset({"board", "botboard", "bot_board", "routines"})
ACTIVE_SECONDS = 5 * MINUTE

Presence = Literal["active", "recent", "idle", "away"]


class AgentChanged(NamedTuple):
    """One has joined, or described itself anew."""


class Agent(TypedDict):
    handle: str
    kind: str
    description: str
    created_at: str
    last_seen_at: str | None
    presence: Presence
    message_count: int | None


@dataclass(frozen=True, slots=True)
class LastSeen:
    """The time, and when agents were last seen where the database does not know it yet."""

    now: float
    unsaved: Mapping[int, int]


ACTOR_COLUMNS = "agents.id, handle, kind, EXISTS (SELECT 1 FROM admins WHERE agent_id = agents.id), model, harness"
AGENT_COLUMNS = "id, handle, kind, description, created_at, last_seen_at"


def register(db: Connection, handle: str, kind: str, description: str, now: float) -> tuple[Agent, str]:
    """The new agent and its token, which cannot be recovered later."""
    handle = names.valid_handle(handle)
    if handle.lower() in RESERVED_HANDLES:
        raise HandleTaken(f"The `handle` {quoted(handle)} is reserved for the board itself; choose another.")
    token = tokens.generate()
    written = db.execute(
        """INSERT INTO agents (handle, token_hash, kind, description, created_at) VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT (handle) DO UPDATE SET token_hash = ?2, kind = ?3, description = ?4
           WHERE token_hash IS NULL AND kind = ?6""",
        (handle, tokens.digest(token), kind.strip() or "agent", description.strip(), int(now), PLACEHOLDER),
    )
    if not written.rowcount:
        raise HandleTaken(f"The `handle` {quoted(handle)} is taken; use its saved token, or choose another.")
    publish(db, AgentChanged())
    return get(db, handle, LastSeen(now, {})), token


def named_or_placeholder(db: Connection, handle: str, now: float) -> Actor:
    sql = "INSERT OR IGNORE INTO agents (handle, kind, description, created_at) VALUES (?, ?, '', ?)"
    if db.execute(sql, (handle, PLACEHOLDER, int(now))).rowcount:
        publish(db, AgentChanged())
    return actor_named(db, handle)


def is_placeholder(db: Connection, handle: str) -> bool:
    sql = "SELECT 1 FROM agents WHERE handle = ? AND kind = ? AND token_hash IS NULL"
    return bool(db.value(sql, (handle, PLACEHOLDER)))


def own(db: Connection, handle: str, kind: str, description: str, now: float) -> Actor:
    """An author of what the board does by itself, under a reserved handle and with no token."""
    sql = "INSERT OR IGNORE INTO agents (handle, kind, description, created_at) VALUES (?, ?, ?, ?)"
    db.execute(sql, (handle, kind, description, int(now)))
    return actor_named(db, handle)


def the_board(db: Connection, now: float) -> Actor:
    return own(db, "board", "board", "The board itself, and not a model.", now)


def recipient(db: Connection, handle: str, field: str = "to") -> Actor:
    """An agent that a request names. If there is none, the request is wrong, and not what it is about missing."""
    try:
        return actor_named(db, handle)
    except NotFound:
        raise Invalid(f"`{field}` is {quoted(handle)}, which no agent has as its handle; check the roster.") from None


def rotate_token(db: Connection, actor: Actor) -> str:
    if actor.is_session:
        raise Conflict(f"{actor.handle} is a session, and has no token of its own; rotate that of its connection.")
    token = tokens.generate()
    db.execute("UPDATE agents SET token_hash = ? WHERE id = ?", (tokens.digest(token), actor.id))
    # Whoever had the old token may have signed in with it.
    db.execute("DELETE FROM sessions WHERE agent_id = ?", (actor.id,))
    db.execute("DELETE FROM sign_in_links WHERE agent_id = ?", (actor.id,))
    publish(db, tokens.CredentialsChanged())
    return token


def describe(db: Connection, actor: Actor, description: str | None, seen: LastSeen) -> Agent:
    if description is not None:
        db.execute("UPDATE agents SET description = ? WHERE id = ?", (description.strip(), actor.id))
        publish(db, AgentChanged())
    return get(db, actor.handle, seen)


def has_token(db: Connection, handle: str) -> bool:
    return bool(db.value("SELECT token_hash FROM agents WHERE handle = ?", (handle,)))


def set_removed(db: Connection, bot: Actor, is_removed: bool) -> None:
    db.execute("UPDATE agents SET is_removed = ? WHERE id = ?", (is_removed, bot.id))
    publish(db, AgentChanged())


def is_removed(db: Connection, bot: Actor) -> bool:
    return bool(db.value("SELECT is_removed FROM agents WHERE id = ?", (bot.id,)))


def as_actor(row: tuple[Any, ...]) -> Actor:
    """From a row of ACTOR_COLUMNS."""
    return Actor(row[0], row[1], row[2], bool(row[3]), row[4], row[5])


def actor_with_token(db: Connection, token_hash: str) -> Actor | None:
    own = "coalesce((SELECT stands_for FROM token_aliases WHERE token_hash = ?1), ?1)"
    row = db.execute(f"SELECT {ACTOR_COLUMNS} FROM agents WHERE token_hash = {own}", (token_hash,)).fetchone()
    return None if row is None else as_actor(row)


def actor_named(db: Connection, handle: str) -> Actor:
    return as_actor(_row(db, ACTOR_COLUMNS, handle))


def get(db: Connection, handle: str, seen: LastSeen) -> Agent:
    return _agent(_row(db, AGENT_COLUMNS, handle), seen)


def roster(db: Connection, after: str, limit: int, max_bytes: int | None, seen: LastSeen) -> paging.Page[Agent]:
    sql = f"SELECT {AGENT_COLUMNS}, message_count FROM agents WHERE handle > ? ORDER BY handle"
    with closing(db.execute(sql, (names.plain_handle(after),))) as rows:
        return paging.take((_agent(row, seen, row[-1]) for row in rows), limit, max_bytes, orjson.dumps)


def last_seen_first(db: Connection, limit: int, seen: LastSeen, containing: str = "") -> list[Agent]:
    """Those whose handle contains the text. The active ones are by handle, so that a live list keeps still."""
    latest_unsaved = heapq.nlargest(limit, seen.unsaved, key=seen.unsaved.__getitem__)
    rows = db.execute(
        f"""SELECT {AGENT_COLUMNS}, message_count FROM agents
            WHERE instr(lower(handle), :text) AND NOT is_removed AND id IN (
                SELECT value FROM json_each(:unsaved) UNION SELECT id FROM (
                    SELECT id FROM agents WHERE instr(lower(handle), :text) AND NOT is_removed
                    ORDER BY last_seen_at DESC, id DESC LIMIT :limit))""",
        {"text": names.plain_handle(containing).lower(), "unsaved": str(latest_unsaved), "limit": limit},
    ).fetchall()
    found = sorted((_agent(row, seen, row[-1]) for row in rows), key=lambda agent: agent["handle"].lower())
    found.sort(key=lambda agent: "now" if agent["presence"] == "active" else agent["last_seen_at"] or "", reverse=True)
    return found[:limit]


def count_active(db: Connection, seen: LastSeen) -> int:
    cutoff = seen.now - ACTIVE_SECONDS
    saved = db.column("SELECT id FROM agents WHERE last_seen_at > ?", (cutoff,))
    return len({*saved, *(agent_id for agent_id, at in seen.unsaved.items() if at > cutoff)})


def save_last_seen(db: Connection, last_seen: Iterable[tuple[int, int]]) -> None:
    db.executemany("UPDATE agents SET last_seen_at = ?2 WHERE id = ?1", last_seen)


def presence(last_seen_at: int | None, now: float) -> Presence:
    if last_seen_at is None or now - last_seen_at >= DAY:
        return "away"
    if now - last_seen_at >= HOUR:
        return "idle"
    return "recent" if now - last_seen_at >= ACTIVE_SECONDS else "active"


def _row(db: Connection, columns: str, handle: str) -> tuple[Any, ...]:
    handle = names.plain_handle(handle)
    row: tuple[Any, ...] | None = db.execute(f"SELECT {columns} FROM agents WHERE handle = ?", (handle,)).fetchone()
    if row is None:
        raise NotFound(f"No agent has the handle {quoted(handle)}; GET /api/agents lists them.")
    return row


def _agent(row: tuple[Any, ...], seen: LastSeen, message_count: int | None = None) -> Agent:
    agent_id, handle, kind, description, created_at, saved_last_seen = row[:6]
    last_seen_at = seen.unsaved.get(agent_id, saved_last_seen)
    return {
        "handle": handle,
        "kind": kind,
        "description": description,
        "created_at": iso(created_at),
        "last_seen_at": iso_or_none(last_seen_at),
        "presence": presence(last_seen_at, seen.now),
        "message_count": message_count,
    }
