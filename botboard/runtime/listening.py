"""Since when the board could have heard from its boxes. Silence from before that says nothing about them."""

from botboard.core.clock import MINUTE
from botboard.core.database.served import Database


class Listening:
    def __init__(self, db: Database, now: float) -> None:
        self._db = db
        self._asked_at = self._since = now

    def since(self, now: float) -> float:
        """Its owner asks every few seconds, so a longer gap means that the board slept or its clock jumped."""
        if not 0 <= now - self._asked_at <= MINUTE or self._db.health.problems:
            self._since = now
        self._asked_at = now
        return self._since
