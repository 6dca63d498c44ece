"""Where the board pushes to, and what it has told of.

An ntfy topic's name is its password, so the address is kept sealed.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from botboard.core.errors import Invalid
from botboard.store.base import Act, Connection, admins, publish

MAX_URL = 1000
SEALED_AS = "push"

Format = Literal["ntfy", "json"]


class PushesChanged(NamedTuple):
    """Where they go, or what they are to tell of."""


class Target(NamedTuple):
    format: Format
    host: str
    # As the admin who set it reaches the board, for the link in a push.
    board_url: str
    sealed: bytes


def tidy(format: Format, url: str, token: str) -> tuple[str, str, str]:
    """The address, the token and the host. No refusal repeats either of the first two."""
    url, token = url.strip(), token.strip()
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not re.fullmatch(rf"[!-~]{{1,{MAX_URL}}}", url) or "@" in parts.netloc:
        raise Invalid(
            f"`url` must be an http or https address of at most {MAX_URL} characters, with no password in it."
        )
    if format == "ntfy" and not re.fullmatch(r".*/[\w-]{1,64}/?", parts.path):
        raise Invalid("`url` must end in the topic's name, as in https://ntfy.example/my-topic.")
    if not re.fullmatch(r"[!-~]{0,1000}", token):
        raise Invalid("`token` must be one word of at most 1000 ASCII characters.")
    return url, token, parts.netloc


def get(db: Connection) -> Target | None:
    row = db.execute(f"SELECT {', '.join(Target._fields)} FROM push_target").fetchone()
    return None if row is None else Target(*row)


def put(act: Act, target: Target | None) -> None:
    admins.require(act.actor)
    act.db.execute("DELETE FROM push_target")
    if target:
        act.db.insert("push_target", **target._asdict())
    else:
        act.db.execute("UPDATE attention SET is_pushed = 1")
    publish(act.db, PushesChanged())


def remembered(db: Connection) -> dict[str, bool]:
    """Each key, and whether a push has told of it."""
    return {key: bool(is_pushed) for key, is_pushed in db.execute("SELECT key, is_pushed FROM attention").fetchall()}


def remember(db: Connection, joined: Iterable[str], left: Iterable[str], needs_push: bool, now: float) -> None:
    db.executemany("INSERT OR IGNORE INTO attention VALUES (?, ?, ?)", [(key, now, not needs_push) for key in joined])
    db.executemany("DELETE FROM attention WHERE key = ?", [(key,) for key in left])
    publish(db, PushesChanged())


def mark_pushed(db: Connection, keys: Iterable[str]) -> None:
    db.executemany("UPDATE attention SET is_pushed = 1 WHERE key = ?", [(key,) for key in keys])
    publish(db, PushesChanged())
