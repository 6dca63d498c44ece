"""Making reservations, finding who is in the way, and ending them."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypedDict

from botboard.core.clock import HOUR, with_times
from botboard.core.errors import Conflict, Forbidden, NotFound, quoted
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Connection, links, names, publish, texts
from botboard.store.tasks import globs, guards, records
from botboard.store.tasks.model import ACTIVE
from botboard.store.tasks.records import TaskChanged

DEFAULT_TTL = HOUR
MAX_NOTE = 200
MAX_IN_A_REPOSITORY = 1000
START = ("", 0)


class ReservationsChanged(NamedTuple):
    """One was made, renewed or ended."""


class Reservation(TypedDict):
    id: int
    repo: str
    holder: str
    task: str | None
    paths: list[str]
    note: str
    created_at: str
    expires_at: str


class Clash(TypedDict):
    path: str
    # The pattern that it meets, and whose that is.
    pattern: str
    reservation: int
    holder: str
    task: str | None
    expires_at: str


def is_taken(act: Act, repo: str, typed_paths: Iterable[str]) -> bool:
    held = first(listed(act.db, START, repo, "", act.now), MAX_IN_A_REPOSITORY)
    return any(_clashes(held, globs.tidy(typed_paths), act.actor.handle, globs.overlap))


def reserve(act: Act, repo: str, typed_paths: Iterable[str], task_id: str, ttl: float, note: str) -> Reservation:
    """All of the paths or none. Asking again for the same ones renews them."""
    db, me = act.db, act.actor.handle
    repo, paths, note = links.repository_key(repo), globs.tidy(typed_paths), texts.line(note, "note", MAX_NOTE)
    if task_id:
        guards.require_live_owner(act, records.get(db, task_id))
    db.execute("DELETE FROM reservations WHERE repo = ? AND expires_at <= ?", (repo, act.now))
    held = first(listed(db, START, repo, "", act.now), MAX_IN_A_REPOSITORY)
    if clash := next(_clashes(held, paths, me, globs.overlap), None):
        for_task = f" for the task {clash['task']}" if clash["task"] else ""
        raise Conflict(
            f"{quoted(clash['path'], 120)} overlaps {quoted(clash['pattern'], 120)}, which {clash['holder']} holds"
            f"{for_task} until {clash['expires_at']}. Nothing was reserved;"
            f" work elsewhere, queue for it with `wait` (`--wait` on the command line), or ask @{clash['holder']}."
        )
    same = next((own for own in held if (own["holder"], own["paths"]) == (me, paths)), None)
    if not same and sum(len(own["paths"]) for own in held) + len(paths) > MAX_IN_A_REPOSITORY:
        raise Conflict(f"{repo} may have {MAX_IN_A_REPOSITORY} patterns reserved; release some, or use wider globs.")
    if same:
        sql = """UPDATE reservations SET task_id = coalesce(?, task_id), note = coalesce(?, note), ttl = ?,
                 expires_at = ? WHERE id = ?"""
        db.execute(sql, (task_id or None, note or None, ttl, act.now + ttl, number := same["id"]))
    else:
        row = {"repo": repo, "holder": me, "task_id": task_id or None, "paths": json.dumps(paths), "note": note}
        number = db.insert("reservations", **row, ttl=ttl, created_at=act.now, expires_at=act.now + ttl)
    publish(db, ReservationsChanged())
    return _get(db, number, act.now)


def in_the_way(db: Connection, repo: str, files: Iterable[str], handle: str, now: float) -> list[Clash]:
    """For each of these files that someone else holds, who does."""
    held = first(listed(db, START, repo, "", now), MAX_IN_A_REPOSITORY)
    found = (next(_clashes(held, [unicodedata.normalize("NFC", file)], handle, globs.covers), None) for file in files)
    return [clash for clash in found if clash]


def release(act: Act, repo: str, typed_paths: list[str]) -> list[str]:
    """The actor's patterns that these cover, or with none given, all that it has. Returns those that were released."""
    paths, released = globs.tidy(typed_paths) if typed_paths else ["**"], []
    for own in list(listed(act.db, START, repo, act.actor.handle, act.now)):
        reservation: Reservation = own[0]
        kept = [held for held in reservation["paths"] if not any(globs.includes(path, held) for path in paths)]
        released += [pattern for pattern in reservation["paths"] if pattern not in kept]
        act.db.execute("UPDATE reservations SET paths = ? WHERE id = ?", (json.dumps(kept), reservation["id"]))
    act.db.execute("DELETE FROM reservations WHERE holder = ? AND paths = '[]'", (act.actor.handle,))
    publish(act.db, ReservationsChanged())
    return released


def remove(act: Act, number: int) -> None:
    holder = _get(act.db, number, act.now)["holder"]
    if holder != act.actor.handle and not act.actor.is_admin:
        raise Forbidden(f"Reservation {number} is {holder}'s; only they or an admin can end it.")
    act.db.execute("DELETE FROM reservations WHERE id = ?", (number,))
    publish(act.db, ReservationsChanged())


def end_with_task(db: Connection, event: TaskChanged) -> None:
    if event.before and (event.task.assignee != event.before.assignee or event.task.status not in ACTIVE):
        db.execute("DELETE FROM reservations WHERE task_id = ?", (event.task.id,))


def renew(act: Act, share_used: float) -> None:
    """Those of the actor's that have had that much of their time, and have not run out."""
    sql = """UPDATE reservations SET expires_at = ?1 + ttl
             WHERE holder = ?2 AND expires_at > ?1 AND expires_at < ?1 + ttl * (1 - ?3)"""
    if act.db.execute(sql, (act.now, act.actor.handle, share_used)).rowcount:
        publish(act.db, ReservationsChanged())


def expire(db: Connection, now: float) -> None:
    db.execute("DELETE FROM reservations WHERE expires_at <= ?", (now,))


def listed(db: Connection, after: tuple[Any, ...], repo: str, holder: str, now: float) -> Listed:
    """Those in force, by repository and then oldest first."""
    filters = {"repo": repo.strip() and links.repository_key(repo), "holder": names.plain_handle(holder)}
    given = {name: value for name, value in filters.items() if value}
    condition = " AND ".join([*(f"{name} = ?" for name in given), "(repo, id) > (?, ?)"])
    return _select(db, condition, (*given.values(), *after), now)


def _get(db: Connection, number: int, now: float) -> Reservation:
    found: list[Reservation] = first(_select(db, "id = ?", (number,), now), 1)
    if not found:
        raise NotFound(f"There is no reservation {number}; it may have ended.")
    return found[0]


def _select(db: Connection, condition: str, parameters: tuple[object, ...], now: float) -> Listed:
    sql = f"""SELECT id, repo, holder, task_id AS task, paths, note, created_at, expires_at FROM reservations
              WHERE {condition} AND expires_at > ? ORDER BY repo, id"""
    with db.records(sql, (*parameters, now)) as rows:
        for row in rows:
            decoded = {"paths": json.loads(row["paths"])}
            yield with_times(row, "created_at", "expires_at") | decoded, (row["repo"], row["id"])


def _clashes(
    held: list[Reservation], paths: list[str], handle: str, meet: Callable[[str, str], bool]
) -> Iterator[Clash]:
    return (
        Clash(
            path=path,
            pattern=pattern,
            reservation=other["id"],
            holder=other["holder"],
            task=other["task"],
            expires_at=other["expires_at"],
        )
        for other in held
        if other["holder"] != handle
        for pattern in other["paths"]
        for path in paths
        if meet(pattern, path)
    )
