"""People in browsers: the cookies that keep them signed in, and the links that sign them in once."""

from dataclasses import dataclass

from botboard.core.clock import DAY, MINUTE
from botboard.core.errors import BadToken, Forbidden, HandleTaken, NotFound, quoted
from botboard.store.base import HUMAN, Actor, Connection, admins, agents, names, publish, tokens

COOKIE_SECONDS = 365 * DAY
BROWSERS_PER_PERSON = 50
LINK_SECONDS = 30 * MINUTE


@dataclass(frozen=True, slots=True)
class SignedIn:
    handle: str
    cookie: str
    # Only when it is new, as this is the one time that it can be shown.
    token: str | None = None


def sign_up(db: Connection, handle: str, now: float) -> SignedIn:
    _, token = agents.register(db, handle, HUMAN, "", now)
    return _start(db, agents.actor_named(db, handle), now, token)


def sign_in(db: Connection, token: str, now: float) -> SignedIn:
    actor = agents.actor_with_token(db, tokens.digest(token.strip().removeprefix("Bearer ").strip("\"' ")))
    if actor is None:
        raise BadToken("That `token` is unknown or was replaced; paste all of it, starting with bb_.")
    if actor.kind != HUMAN:
        raise Forbidden(f"That `token` belongs to {actor.handle}, which is not a human; sign up with a handle instead.")
    return _start(db, actor, now)


def sign_out(db: Connection, cookie: str) -> None:
    if db.execute("DELETE FROM sessions WHERE token_hash = ?", (tokens.digest(cookie),)).rowcount:
        publish(db, tokens.CredentialsChanged())


def replace_token(db: Connection, person: Actor, now: float) -> SignedIn:
    """Signs every other browser out."""
    return _start(db, person, now, agents.rotate_token(db, person))


def actor_with_cookie(db: Connection, cookie_hash: str) -> Actor | None:
    sql = f"SELECT {agents.ACTOR_COLUMNS} FROM agents WHERE id = (SELECT agent_id FROM sessions WHERE token_hash = ?)"
    row = db.execute(sql, (cookie_hash,)).fetchone()
    return None if row is None else agents.as_actor(row)


def make_link(db: Connection, person: Actor | None, now: float) -> str:
    """The code of a link that signs the person in, in place of their last one; or without one, that makes an admin."""
    code = tokens.generate("bbl")
    db.execute(
        "INSERT OR REPLACE INTO sign_in_links (code_hash, agent_id, expires_at) VALUES (?, ?, ?)",
        (tokens.digest(code), person.id if person else None, int(now) + LINK_SECONDS),
    )
    return code


def link_holder(db: Connection, code: str, now: float) -> str | None:
    """The handle that a link signs in, or None for a link that makes an admin."""
    row = db.execute(
        "SELECT handle FROM sign_in_links LEFT JOIN agents ON id = agent_id WHERE code_hash = ? AND expires_at > ?",
        (tokens.digest(code), now),
    ).fetchone()
    if row is None:
        raise NotFound(
            "This link was used or has expired. Make another from your account page, or with `botboard login`."
        )
    handle: str | None = row[0]
    return handle


def use_link(db: Connection, code: str, visitor: Actor | None, handle: str, now: float) -> SignedIn:
    """An admin link promotes the visitor if they are signed in, and else the `handle` that they chose."""
    holder = link_holder(db, code, now)
    db.execute("DELETE FROM sign_in_links WHERE code_hash = ?", (tokens.digest(code),))
    if holder:
        return _start(db, agents.actor_named(db, holder), now)
    signed_in = _start(db, visitor, now) if visitor else _admin_or_newcomer(db, handle, now)
    admins.grant(db, agents.actor_named(db, signed_in.handle), now)
    return signed_in


def expire(db: Connection, now: float) -> None:
    db.execute("DELETE FROM sign_in_links WHERE expires_at <= ?", (now,))
    if db.execute("DELETE FROM sessions WHERE expires_at <= ?", (now,)).rowcount:
        publish(db, tokens.CredentialsChanged())


def _admin_or_newcomer(db: Connection, handle: str, now: float) -> SignedIn:
    try:
        existing = agents.actor_named(db, names.valid_handle(handle))
    except NotFound:
        return sign_up(db, handle, now)
    # Anyone may have registered that name, and would become an admin with it.
    if not existing.is_admin:
        raise HandleTaken(
            f"The `handle` {quoted(existing.handle)} is taken. If it is yours, sign in with its token and open this"
            " link again; otherwise choose another."
        )
    return _start(db, existing, now)


def _start(db: Connection, person: Actor, now: float, token: str | None = None) -> SignedIn:
    cookie = tokens.generate("bbs")
    db.execute(
        "INSERT INTO sessions (token_hash, agent_id, expires_at) VALUES (?, ?, ?)",
        (tokens.digest(cookie), person.id, int(now) + COOKIE_SECONDS),
    )
    oldest = "SELECT id FROM sessions WHERE agent_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    if db.execute(f"DELETE FROM sessions WHERE id IN ({oldest})", (person.id, BROWSERS_PER_PERSON)).rowcount:
        publish(db, tokens.CredentialsChanged())
    return SignedIn(person.handle, cookie, token)
