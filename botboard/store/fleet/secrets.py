"""The fleet's secrets. They reach this module sealed, and the key is never in the database."""

import hashlib
from typing import NamedTuple, TypedDict

from botboard.core.clock import iso
from botboard.core.errors import Conflict, Invalid, NotFound
from botboard.store.base import Act, Connection, admins, names, publish

MAX_SECRETS = 100
MAX_VALUE = 4000
# The last four characters of a shorter one would be most of it.
SHORTEST_WITH_ENDS = 8


class SecretsChanged(NamedTuple):
    """One was set or removed."""


class Secret(TypedDict):
    name: str
    set_by: str
    set_at: str
    ends: str


def tidy(name: str, value: str) -> tuple[str, str]:
    """No refusal repeats either, since people paste the value into the wrong field."""
    name, value = names.valid_secret_name(name, "name"), value.strip()
    if not value or len(value) > MAX_VALUE or not value.isprintable():
        raise Invalid(f"A secret's `value` must be one line of 1 to {MAX_VALUE} printable characters.")
    return name, value


def ends_of(value: str) -> str:
    return value[-4:] if len(value) >= SHORTEST_WITH_ENDS else ""


def put(act: Act, name: str, sealed: bytes, ends: str) -> None:
    admins.require(act.actor)
    act.db.execute("DELETE FROM secrets WHERE name = ?", (name,))
    if act.db.value("SELECT count(*) FROM secrets") >= MAX_SECRETS:
        raise Conflict(f"A board keeps at most {MAX_SECRETS} secrets; remove one first.")
    act.db.insert("secrets", name=name, sealed=sealed, ends=ends, set_by=act.actor.handle, set_at=int(act.now))
    publish(act.db, SecretsChanged())


def remove(act: Act, name: str) -> None:
    admins.require(act.actor)
    if not act.db.execute("DELETE FROM secrets WHERE name = ?", (name.strip(),)).rowcount:
        raise NotFound("There is no secret by that name.")
    publish(act.db, SecretsChanged())


def listed(db: Connection) -> list[Secret]:
    with db.records("SELECT name, set_by, set_at, ends FROM secrets ORDER BY name") as rows:
        return [row | {"set_at": iso(row["set_at"])} for row in rows]


def sealed(db: Connection) -> dict[str, bytes]:
    return dict(db.execute("SELECT name, sealed FROM secrets ORDER BY name").fetchall())


def version(db: Connection) -> str:
    """Of the sealed bytes, so it changes with every write and says nothing of a value. Empty with no secrets."""
    everything = b"".join(sealed(db).values())
    return hashlib.sha256(everything).hexdigest()[:16] if everything else ""
