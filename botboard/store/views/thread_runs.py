"""What a thread shows of its runs: those that can be stopped, what can be tried again, and why none has begun."""

from typing import NamedTuple

from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.tasks import records
from botboard.store.tasks.model import ENDED
from botboard.store.views import turns
from botboard.store.views.turns import TurnJson
from botboard.store.views.waits.model import Wait
from botboard.store.views.waits.reasons import Waits
from botboard.store.wakes import offers, stops

SHOWN = 5


class Undone(NamedTuple):
    message_id: int
    is_stopped: bool


class ThreadRuns(NamedTuple):
    thread_id: int
    running: list[TurnJson]
    undone: list[Undone]
    wait: Wait | None


def get(db: Connection, thread_id: int, seen: LastSeen) -> ThreadRuns:
    running, wait = turns.running(db, thread_id)[:SHOWN], Waits(db, seen).of_thread(thread_id)
    return ThreadRuns(thread_id, running, undone(db, thread_id)[:SHOWN], wait)


def undone(db: Connection, thread_id: int) -> list[Undone]:
    task, offer = records.of_thread(db, thread_id), offers.find(db, thread_id)
    sql = """SELECT DISTINCT d.message_id, wake = 'stopped'
             FROM turn_items CROSS JOIN deliveries AS d USING (message_id)
             WHERE thread_id = ? AND wake IN ('aside', 'stopped') AND state != 'handled' ORDER BY 1 DESC"""
    found = [Undone(*row) for row in db.execute(sql, (thread_id,)).fetchall()]
    if task and task.status in ENDED:
        return []
    if task and stops.can_be_resumed(task):
        return found or [Undone(thread_id, task.result.get("stopped_at") == task.revision)]
    if offer and offer.state in ("exhausted", "stopped"):
        found.append(Undone(thread_id, offer.state == "stopped"))
    return found
