"""Who a token stands for, remembered so that a request needs no query for it."""

from botboard.core.database.served import Database
from botboard.store import agents, tokens
from botboard.store.agents import Actor

MAX_REMEMBERED = 50_000


class Callers:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[str, Actor] = {}
        self._as_of = 0

    async def with_token(self, token: str) -> Actor | None:
        version = self._db.changes.latest(tokens.CHANGED)
        if version != self._as_of or len(self._known) >= MAX_REMEMBERED:
            # A new dict, so that a lookup that began before the change fills the old one.
            self._known, self._as_of = {}, version
        known, token_hash = self._known, tokens.digest(token)
        actor = known.get(token_hash)
        if actor is None and (actor := await self._db.read(agents.actor_with_token, token_hash)):
            known[token_hash] = actor
        return actor
