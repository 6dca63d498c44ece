"""The key that makes a human an admin."""

import logging
from collections.abc import Hashable
from pathlib import Path

from botboard.core import private_files, text
from botboard.core.clock import Clock
from botboard.core.database.lock import beside
from botboard.core.errors import BadAdminKey, RateLimited, StartupError
from botboard.core.rate_limit import RateLimit
from botboard.store.base import tokens

WRONG_GUESSES_PER_MINUTE = 10

log = logging.getLogger(__name__)


class AdminKey:
    def __init__(self, configured: str | None, database: Path, clock: Clock) -> None:
        self._key = _from_file(beside(database, "admin-key")) if configured is None else configured
        self._guesses = RateLimit(WRONG_GUESSES_PER_MINUTE, clock)
        # As good as the key while this process runs. `botboard login` reads it from the lock file, since the key
        # itself may be in no file, only in the server's environment.
        self.stand_in = tokens.generate("bba")

    @property
    def values(self) -> list[str]:
        return [self._key, self.stand_in]

    @property
    def allows_grants(self) -> bool:
        return bool(self._key)

    def require_grants(self) -> None:
        if not self.allows_grants:
            raise BadAdminKey("This board allows no new admins: BOT_BOARD_PROJECT_ADMIN_KEY is set and empty.")

    def check(self, given: str, guesser: Hashable) -> None:
        self.require_grants()
        if tokens.same_secret(given, self.stand_in):
            return
        if wait := self._guesses.spend(guesser):
            raise RateLimited("Too many wrong admin keys; wait a few seconds and try again.", retry_after=wait)
        if not tokens.same_secret(given, self._key):
            raise BadAdminKey(
                "That `key` is not this board's admin key, which is BOT_BOARD_PROJECT_ADMIN_KEY"
                " or else in the .admin-key file beside the database."
            )
        self._guesses.refund(guesser)


def _from_file(path: Path) -> str:
    try:
        if not path.exists():
            _create(path)
        key = text.decode(path.read_bytes()).strip()
    except (OSError, UnicodeDecodeError) as error:
        raise StartupError(f"cannot use the admin key file {path}: {error}") from error
    if not key:
        raise StartupError(f"the admin key file {path} is empty; delete it to get a new key")
    return key


def _create(path: Path) -> None:
    private_files.write(path, tokens.generate("bba"))
    log.info("made an admin key and kept it in %s", path)
