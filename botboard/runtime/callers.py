"""Who a token or a cookie stands for, remembered so that a request needs no query for it."""

from collections.abc import Callable

from botboard.core.database.served import Database
from botboard.runtime import signals
from botboard.store.base import Actor, Connection, agents, cli_sessions, tokens

MAX_REMEMBERED = 50_000

Lookup = Callable[[Connection, str], Actor | None]


class Callers:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[tuple[Lookup, str], Actor] = {}
        self._as_of = 0

    async def with_token(self, token: str, lookup: Lookup = agents.actor_with_token) -> Actor | None:
        version = self._db.changes.latest(signals.CREDENTIALS)
        if version != self._as_of or len(self._known) >= MAX_REMEMBERED:
            # A new dict, so that a lookup that began before the change fills the old one.
            self._known, self._as_of = {}, version
        known, token_hash = self._known, tokens.digest(token)
        actor = known.get((lookup, token_hash))
        if actor is None and (actor := await self._db.read(_find, lookup, token)):
            known[lookup, token_hash] = actor
        return actor


def _find(db: Connection, lookup: Lookup, token: str) -> Actor | None:
    own, separator, key = token.partition(cli_sessions.SEPARATOR)
    actor = lookup(db, tokens.digest(own))
    return cli_sessions.find(db, actor, key) if actor and separator else actor
