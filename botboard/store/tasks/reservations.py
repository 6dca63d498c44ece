"""Making reservations, finding who is in the way, and ending them."""

import json
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

from botboard.core.clock import HOUR, with_times
from botboard.core.errors import Conflict, Forbidden, NotFound, quoted
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Connection, links, names, publish, texts
from botboard.store.tasks import glob_matching, globs, guards, records
from botboard.store.tasks.glob_matching import Budget
from botboard.store.tasks.model import ACTIVE
from botboard.store.tasks.records import TaskChanged

DEFAULT_TTL = HOUR
MAX_NOTE = 200
MAX_IN_A_REPOSITORY = 1000
# For comparing globs: in a write, and in a check, which holds up no write.
MAX_STEPS = 60_000
MAX_STEPS_OF_A_CHECK = 600_000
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


class _Held(NamedTuple):
    id: int
    holder: str
    paths: list[str]


def is_taken(act: Act, repo: str, typed_paths: Iterable[str]) -> bool:
    held = _held(act.db, links.repository_key(repo), act.now)
    return _first_clash(act, held, globs.tidy(typed_paths), Budget(MAX_STEPS)) is not None


def reserve(
    act: Act, repo: str, typed_paths: Iterable[str], task_id: str, ttl: float, note: str, budget: Budget | None = None
) -> Reservation:
    """All of the paths or none. Asking again for the same ones renews them."""
    db, me = act.db, act.actor.handle
    repo, paths, note = links.repository_key(repo), globs.tidy(typed_paths), texts.line(note, "note", MAX_NOTE)
    if task_id:
        guards.require_live_owner(act, records.get(db, task_id))
    db.execute("DELETE FROM reservations WHERE repo = ? AND expires_at <= ?", (repo, act.now))
    held, budget = _held(db, repo, act.now), budget or Budget(MAX_STEPS)
    budget.spend(len(held))
    if clash := _first_clash(act, held, paths, budget):
        for_task = f" for the task {clash['task']}" if clash["task"] else ""
        raise Conflict(
            f"{quoted(clash['path'], 120)} overlaps {quoted(clash['pattern'], 120)}, which {clash['holder']} holds"
            f"{for_task} until {clash['expires_at']}. Nothing was reserved;"
            f" work elsewhere, queue for it with `wait` (`--wait` on the command line), or ask @{clash['holder']}."
        )
    same = next((own for own in held if (own.holder, own.paths) == (me, paths)), None)
    if not same and sum(len(own.paths) for own in held) + len(paths) > MAX_IN_A_REPOSITORY:
        raise Conflict(f"{repo} may have {MAX_IN_A_REPOSITORY} patterns reserved; release some, or use wider globs.")
    if same:
        sql = """UPDATE reservations SET task_id = coalesce(?, task_id), note = coalesce(?, note), ttl = ?,
                 expires_at = ? WHERE id = ?"""
        db.execute(sql, (task_id or None, note or None, ttl, act.now + ttl, number := same.id))
    else:
        row = {"repo": repo, "holder": me, "task_id": task_id or None, "paths": json.dumps(paths), "note": note}
        number = db.insert("reservations", **row, ttl=ttl, created_at=act.now, expires_at=act.now + ttl)
    look_again(db, repo, act.now + ttl)
    publish(db, ReservationsChanged())
    return _get(db, number, act.now)


def in_the_way(db: Connection, repo: str, files: Iterable[str], handle: str, now: float) -> list[Clash]:
    """For each of these files that someone else holds, who does."""
    numbers, patterns = _of_others(_held(db, repo, now), handle)
    paths = [unicodedata.normalize("NFC", file) for file in files]
    found = sorted(glob_matching.covered(paths, patterns, Budget(MAX_STEPS_OF_A_CHECK)))
    return [_clash(paths[path], patterns[at], _get(db, numbers[at], now)) for path, at in found]


def release(act: Act, repo: str, typed_paths: list[str]) -> list[str]:
    """The actor's patterns that these cover, or with none given, all that it has. Returns those that were released."""
    db, paths = act.db, globs.tidy(typed_paths) if typed_paths else ["**"]
    sql = """SELECT id, repo, paths FROM reservations INDEXED BY reservations_by_holder
             WHERE holder = ? AND expires_at > ? AND ? IN ('', repo) ORDER BY repo, id"""
    rows = db.execute(sql, (act.actor.handle, act.now, repo.strip() and links.repository_key(repo))).fetchall()
    mine = [(number, where, json.loads(patterns)) for number, where, patterns in rows]
    held = [pattern for _, _, patterns in mine for pattern in patterns]
    gone, freed = globs.released(paths, held, Budget(MAX_STEPS)), set()
    for number, where, patterns in mine:
        kept = [pattern for pattern in patterns if pattern not in gone]
        if len(kept) < len(patterns):
            db.update("reservations", "id = ?", (number,), paths=json.dumps(kept))
            freed.add(where)
    db.execute("DELETE FROM reservations WHERE holder = ? AND paths = '[]'", (act.actor.handle,))
    for where in freed:
        look_again(db, where, act.now)
    publish(db, ReservationsChanged())
    return [pattern for pattern in held if pattern in gone]


def remove(act: Act, number: int) -> None:
    reservation = _get(act.db, number, act.now)
    if (holder := reservation["holder"]) != act.actor.handle and not act.actor.is_admin:
        raise Forbidden(f"Reservation {number} is {holder}'s; only they or an admin can end it.")
    act.db.execute("DELETE FROM reservations WHERE id = ?", (number,))
    look_again(act.db, reservation["repo"], act.now)
    publish(act.db, ReservationsChanged())


def end_with_task(db: Connection, event: TaskChanged) -> None:
    if event.before and (event.task.assignee != event.before.assignee or event.task.status not in ACTIVE):
        for repo in db.column("SELECT DISTINCT repo FROM reservations WHERE task_id = ?", (event.task.id,)):
            look_again(db, repo, event.act.now)
        db.execute("DELETE FROM reservations WHERE task_id = ?", (event.task.id,))


def look_again(db: Connection, repo: str, at: float) -> None:
    """Paths come free then, so those who wait in that repository are tried no later."""
    db.execute("UPDATE reservation_waits SET retry_at = ?1 WHERE repo = ?2 AND retry_at > ?1", (at, repo))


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


def _held(db: Connection, repo: str, now: float) -> list[_Held]:
    sql = "SELECT id, holder, paths FROM reservations WHERE repo = ? AND expires_at > ? ORDER BY id"
    return [
        _Held(number, holder, json.loads(paths)) for number, holder, paths in db.execute(sql, (repo, now)).fetchall()
    ]


def _of_others(held: list[_Held], handle: str) -> tuple[list[int], list[str]]:
    """Their patterns, and for each the reservation that has it."""
    others = [own for own in held if own.holder != handle]
    return [own.id for own in others for _ in own.paths], [pattern for own in others for pattern in own.paths]


def _first_clash(act: Act, held: list[_Held], paths: list[str], budget: Budget) -> Clash | None:
    numbers, patterns = _of_others(held, act.actor.handle)
    found = glob_matching.overlaps(paths, patterns, budget)
    return next((_clash(paths[path], patterns[at], _get(act.db, numbers[at], act.now)) for path, at in found), None)


def _clash(path: str, pattern: str, other: Reservation) -> Clash:
    return Clash(
        path=path,
        pattern=pattern,
        reservation=other["id"],
        holder=other["holder"],
        task=other["task"],
        expires_at=other["expires_at"],
    )
