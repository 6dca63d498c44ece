"""Seals and opens the fleet's secrets under a key beside the database, and keeps every secret out of what is stored."""

import asyncio
import os
from pathlib import Path
from typing import Any

from botboard.core import masking, private_files
from botboard.core.database.lock import beside
from botboard.core.database.served import Database
from botboard.core.errors import Unavailable
from botboard.store.base import Act, Actor
from botboard.store.fleet import pushes, secrets

KEY_BYTES = 32
NONCE_BYTES = 12
FORMER_VALUES_MASKED = 200
# A shorter admin key or invite code is likely a word that posts have too, and its mask would confirm a guess.
SHORTEST_CHOSEN = 10


class Vault:
    def __init__(self, db: Database, own: list[str]) -> None:
        self._db = db
        self._own = [secret for secret in own if len(secret) >= SHORTEST_CHOSEN]
        self.key = KeyFile(db.path)
        self._changing = asyncio.Lock()
        self._masked: list[str] = []
        self.values: dict[str, str] = {}
        self.version = ""
        self.unreadable: list[str] = []

    async def load(self) -> None:
        sealed, self.version = await self._db.read(lambda db: (secrets.sealed(db), secrets.version(db)))
        opened = {name: self.key.unseal(name, box) for name, box in sealed.items()}
        self.values = {name: value for name, value in opened.items() if value is not None}
        self.unreadable = [name for name in sealed if name not in self.values]
        target = await self._db.read(pushes.get)
        for_pushes = (self.key.unseal(pushes.SEALED_AS, target.sealed) or "").split() if target else []
        current = [*self._own, *self.values.values(), *for_pushes]
        # One that was just replaced may still be valid.
        self._masked = [*current, *[value for value in self._masked if value not in current][:FORMER_VALUES_MASKED]]

    async def current(self) -> tuple[dict[str, str], str]:
        """A keeper hears of a change as it is committed, which is just before it is loaded."""
        async with self._changing:
            return self.values, self.version

    async def put(self, admin: Actor, name: str, value: str, now: float) -> None:
        name, value = secrets.tidy(name, value)
        sealed = self.key.seal(name, value)
        await self._change(lambda db: secrets.put(Act(db, admin, now), name, sealed, secrets.ends_of(value)))

    async def remove(self, admin: Actor, name: str, now: float) -> None:
        await self._change(lambda db: secrets.remove(Act(db, admin, now), name))

    def known_values(self) -> list[str]:
        return self._masked

    def mask(self, value: Any) -> Any:
        """Any JSON, with each secret's value taken out of its text."""
        return masking.in_json(value, self._masked)

    async def _change(self, write: Any) -> None:
        async def change() -> None:
            async with self._changing:
                await self._db.write(write)
                await self.load()

        # A sender who hangs up must not leave it stored and not loaded.
        await asyncio.shield(change())


class KeyFile:
    """A board with no secrets never makes the file, or loads the library."""

    def __init__(self, database: Path) -> None:
        self._path = beside(database, "secrets-key")

    def seal(self, name: str, value: str) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        try:
            if not self._path.exists():
                private_files.write(self._path, os.urandom(KEY_BYTES).hex())
        except OSError as error:
            raise Unavailable(f"The key file for secrets cannot be written: {error.strerror}.") from None
        key, nonce = self._read(), os.urandom(NONCE_BYTES)
        if key is None:
            raise Unavailable(f"The key file {self._path.name} is damaged; restore it, or delete it to get a new one.")
        return nonce + AESGCM(key).encrypt(nonce, value.encode(), name.encode())

    def unseal(self, name: str, sealed: bytes) -> str | None:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        try:
            key = self._read()
            return (
                AESGCM(key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], name.encode()).decode() if key else None
            )
        except InvalidTag:
            return None

    def _read(self) -> bytes | None:
        try:
            key = bytes.fromhex(private_files.read(self._path))
        except (OSError, ValueError):
            return None
        return key if len(key) == KEY_BYTES else None
