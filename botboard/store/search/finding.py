"""Finding the newest messages that hold every term of a query."""

import re
from collections.abc import Generator
from contextlib import closing

from botboard.core import paging
from botboard.core.database.connection import Connection
from botboard.store.messages import reading
from botboard.store.messages.model import Message
from botboard.store.messages.reading import Window
from botboard.store.search import index, tokens
from botboard.store.search.tokens import Term

MAX_QUERY = 500

# FTS5 reads every match of a prefix before it gives the newest, but it reads whole tokens lazily. So a prefix is
# spelled out as the tokens that it starts, up to this many.
MAX_COMPLETIONS = 32
# A prefix with more than that is probably common, and then the newest messages fill the page without the index.
NEWEST_TRIED_FIRST = 500

_IN_CHANNEL = "(:channel IS NULL OR m.channel_id = (SELECT id FROM channels WHERE slug = :channel))"


def search(db: Connection, query: str, channel: str | None, before: int | None, window: Window) -> paging.Page[Message]:
    terms = tokens.terms(query)
    if not terms:
        return window.take([])
    patterns = [re.compile(term.pattern) for term in terms]

    def matches(body: str) -> bool:
        folded = tokens.fold(body)
        return all(pattern.search(folded) for pattern in patterns)

    newest = db.newest_message_id() if before is None else min(before - 1, db.newest_message_id())
    with closing(_candidates(db, terms, channel, newest)) as candidates:
        return window.take(reading.get(db, message_id) for message_id, body in candidates if matches(body))


def _candidates(
    db: Connection, terms: list[Term], channel: str | None, newest: int
) -> Generator[tuple[int, str], None, None]:
    """Ids and bodies, newest first: the latest messages as they are, then what the index knows of the older ones."""
    expression, is_broad = _expression(db, terms)
    boundary = min(index.indexed_through(db), newest - NEWEST_TRIED_FIRST if is_broad else newest)
    parameters = {"channel": channel, "newest": newest, "boundary": boundary, "expression": expression}
    latest = (
        f"SELECT id, body FROM messages AS m WHERE id > :boundary AND id <= :newest AND {_IN_CHANNEL} ORDER BY id DESC"
    )
    with closing(db.execute(latest, parameters)) as rows:
        yield from rows
    older = f"""
        SELECT m.id, m.body FROM search_index AS s CROSS JOIN messages AS m ON m.id = s.rowid
        WHERE search_index MATCH :expression AND s.rowid <= :boundary AND {_IN_CHANNEL} ORDER BY s.rowid DESC"""
    with closing(db.execute(older, parameters)) as rows:
        yield from rows


def _expression(db: Connection, terms: list[Term]) -> tuple[str, bool]:
    """An FTS5 query that every match satisfies, and whether it is slow to start. Tokens hold no quotes."""
    parts: list[str] = []
    is_broad = False
    for term in terms:
        whole, prefix = term.tokens()
        parts += (f'"{token}"' for token in whole)
        if prefix is None:
            continue
        completions = _completions(db, prefix)
        if len(completions) > MAX_COMPLETIONS:
            is_broad = True
            parts.append(f'"{prefix}"*')
        else:
            parts.append("(" + " OR ".join(f'"{token}"' for token in completions or [prefix]) + ")")
    return " AND ".join(dict.fromkeys(parts)), is_broad


def _completions(db: Connection, prefix: str) -> list[str]:
    found: list[str] = []
    while len(found) <= MAX_COMPLETIONS:
        lowest = found[-1] + "\x01" if found else prefix
        token = db.value("SELECT term FROM search_vocabulary WHERE term >= ? LIMIT 1", (lowest,))
        if token is None or not token.startswith(prefix):
            break
        found.append(token)
    return found
