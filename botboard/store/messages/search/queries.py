"""Finding the newest messages that hold every term of a query."""

from collections.abc import Generator
from contextlib import closing

from botboard.core import paging
from botboard.store.base import Connection
from botboard.store.messages import channels, reading
from botboard.store.messages.model import Message
from botboard.store.messages.reading import Window
from botboard.store.messages.search import index, tokens
from botboard.store.messages.search.tokens import Term

MAX_QUERY = 500

# FTS5 reads every match of a prefix before it gives the newest, but it reads whole tokens lazily. So a prefix is
# spelled out as the tokens that it starts, up to this many.
MAX_COMPLETIONS = 32
# A prefix with more than that is probably common, and then the newest messages fill the page without the index.
NEWEST_TRIED_FIRST = 500


def search(db: Connection, query: str, channel: str | None, before: int | None, window: Window) -> paging.Page[Message]:
    terms = tokens.terms(query)
    within = channels.find(db, channel) if channel else None
    if not terms or (channel and not within):
        return window.take([])
    newest = db.newest_message_id() if before is None else min(before - 1, db.newest_message_id())
    with closing(_candidates(db, terms, within.id if within else None, newest)) as candidates:
        return window.take(
            reading.get(db, message_id) for message_id, body in candidates if tokens.has_all(terms, body)
        )


def _candidates(
    db: Connection, terms: list[Term], channel_id: int | None, newest: int
) -> Generator[tuple[int, str], None, None]:
    """Ids and bodies, newest first: the latest messages as they are, then what the index knows of the older ones."""
    required, is_broad = _required(db, terms)
    if channel_id:
        required.append(f'"{tokens.of_channel(channel_id)}"')
    indexed = index.parts_through(db) if any(term.inside() for term in terms) else index.indexed_through(db)
    boundary = min(indexed, newest - NEWEST_TRIED_FIRST if is_broad else newest)
    latest = "SELECT id, body FROM messages WHERE id > ? AND id <= ? AND coalesce(channel_id = ?, 1) ORDER BY id DESC"
    with closing(db.execute(latest, (boundary, newest, channel_id))) as rows:
        yield from rows
    older = """
        SELECT m.id, m.body FROM search_index AS s CROSS JOIN messages AS m ON m.id = s.rowid
        WHERE search_index MATCH ? AND s.rowid <= ? ORDER BY s.rowid DESC"""
    with closing(db.execute(older, (" AND ".join(dict.fromkeys(required)), boundary))) as rows:
        yield from rows


def _required(db: Connection, terms: list[Term]) -> tuple[list[str], bool]:
    """FTS5 queries that every match satisfies, and whether one is slow to start."""
    required: list[str] = []
    is_broad = False
    for term in terms:
        wanted = term.tokens()
        completions = _completions(db, wanted.prefix) if wanted.prefix else []
        is_broad |= len(completions) > MAX_COMPLETIONS
        completions = completions if len(completions) <= MAX_COMPLETIONS else []
        ways = [wanted.queries(completions)]
        if inside := term.inside():
            rest = term.after_opening().tokens()
            ways.append(inside + rest.queries(completions if rest.prefix else ()))
        required.append("(" + " OR ".join(f"({' AND '.join(way)})" for way in ways) + ")")
    return required, is_broad


def _completions(db: Connection, prefix: str) -> list[str]:
    sql = "SELECT word FROM search_words WHERE word >= ?1 AND word < ?1 || char(0x10FFFF) LIMIT ?2"
    return db.column(sql, (prefix, MAX_COMPLETIONS + 1))
