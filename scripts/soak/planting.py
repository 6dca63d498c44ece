"""Faults to plant in a copy of a clean run's evidence. A check that misses its own proves nothing by passing."""

import copy
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from scripts.soak import checker, processes
from scripts.soak.checker import Check
from scripts.soak.ledger import Gauge, Ledger

Plant = Callable[[Path, Ledger], None]
Plants = list[tuple[str, Check, Plant]]


def _statement(sql: str) -> Plant:
    def plant(database: Path, ledger: Ledger) -> None:
        with closing(sqlite3.connect(database, isolation_level=None)) as db:
            db.execute(sql, {"post": ledger.posts[0].id, "event": ledger.task_writes[0].event_id})

    return plant


def _miss_a_message(database: Path, ledger: Ledger) -> None:
    post = next(post for post in ledger.posts if post.to in ledger.received)
    ledger.received[post.to or ""].remove(post.id)


def _outlive_a_lease(database: Path, ledger: Ledger) -> None:
    for _, first, second in list(ledger.successions())[:1]:
        ledger.lives[ledger.lives.index(first)] = first._replace(ended=second.began + 0.01)


def _leave_a_process(database: Path, ledger: Ledger) -> None:
    with subprocess.Popen(
        ["sleep", "5"], env={"HOME": str(database.parent / "home")}, executable=shutil.which("sleep")
    ):
        ledger.left_running = processes.end_what_is_left(database.parent, 0.3)


def _grow(megabytes: float, descriptors: int) -> Plant:
    def plant(database: Path, ledger: Ledger) -> None:
        name, (before, after) = next(iter(ledger.gauges.items()))
        ledger.gauges[name] = before, Gauge(after.megabytes + megabytes, after.descriptors + descriptors)

    return plant


def _wipe_a_page(database: Path, ledger: Ledger) -> None:
    with closing(sqlite3.connect(database)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'messages_by_author'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with database.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))


_SECOND_CLAIM = """
    UPDATE task_events SET kind = 'claim', actor = 'admin', data = json_set(data, '$.after.status', 'in_progress')
    WHERE id = (SELECT max(id) FROM task_events WHERE json_extract(data, '$.after.status') = 'done')"""

PLANTS: Plants = [
    ("a lost post", checker.lost, _statement("DELETE FROM messages WHERE id = :post")),
    ("a lost task write", checker.lost, _statement("DELETE FROM task_events WHERE id = :event")),
    (
        "a doubled post",
        checker.doubled,
        _statement("UPDATE messages SET body = (SELECT body FROM messages WHERE id = :post) WHERE id = :post + 1"),
    ),
    ("a second owner", checker.two_owners, _statement(_SECOND_CLAIM)),
    ("a run that went on beside its replacement", checker.two_runs, _outlive_a_lease),
    ("a message that an agent never got", checker.undelivered, _miss_a_message),
    ("messages that no bot's run handled", checker.undelivered, _statement("UPDATE turns SET outcome = 'failed'")),
    ("a routine that fired twice", checker.work_dropped, _statement("UPDATE routine_jobs SET watermark = '1'")),
    ("requests that nobody did", checker.work_dropped, _statement("UPDATE tasks SET status = 'cancelled'")),
    ("a process left running", checker.left_running, _leave_a_process),
    ("a leak of memory", checker.leaks, _grow(40, 0)),
    ("a leak of descriptors", checker.leaks, _grow(0, 20)),
    ("a wiped page of the file", checker.damage, _wipe_a_page),
    ("a client's error", checker.surprises, lambda database, ledger: ledger.surprises.append("planted")),
]


def missed(plants: Plants, database: Path, ledger: Ledger) -> Iterator[str]:
    spoiled = database.parent.parent / "planted" / database.name
    spoiled.parent.mkdir()
    for name, check, plant in plants:
        shutil.copy(database, spoiled)
        evidence = copy.deepcopy(ledger)
        plant(spoiled, evidence)
        if not checker.faults(check, spoiled, evidence):
            yield name
