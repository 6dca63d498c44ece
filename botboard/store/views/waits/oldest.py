"""The work that has waited longest for a bot."""

import heapq
from itertools import islice
from typing import NamedTuple

from botboard.store.base import HUMAN, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.messages import channels, reading
from botboard.store.tasks import records
from botboard.store.views.waits.model import Wait
from botboard.store.views.waits.reasons import UNDELIVERED, UNOFFERED, Waits
from botboard.store.wakes import offers

# Of each channel, in looking for what was asked before any bot stood by.
NEWEST_MESSAGES = 50
CHANNELS_LOOKED_AT = 50


class Waiting(NamedTuple):
    thread_id: int
    # None for a request that is no task.
    task_id: str | None
    title: str
    author: str
    channel: str
    since: float
    wait: Wait


def listed(db: Connection, seen: LastSeen, limit: int) -> list[Waiting]:
    """Oldest first. Left out are tasks that wait for other tasks, and those that agents keep among themselves."""
    waits, fresh = Waits(db, seen), seen.now - offers.STALE_SECONDS
    by_a_person = f"(SELECT kind FROM agents WHERE id = m.author_id) = '{HUMAN}'"
    sources = (
        f"""SELECT o.thread_id FROM offers AS o INDEXED BY waiting_offers_by_thread
            CROSS JOIN messages AS m ON m.id = o.thread_id
            CROSS JOIN channels AS c ON c.id = channel_id WHERE state = 'waiting' AND NOT archived
              AND (is_task OR (opened_at > :fresh AND (slug = '{channels.HELP}' OR {by_a_person})))""",
        f"""SELECT thread_id FROM tasks AS t WHERE status IN ('open', 'assigned') AND run_id IS NULL AND thread_id
            AND NOT (unmet OR is_waiting) AND NOT EXISTS (SELECT 1 FROM channels WHERE slug = t.channel AND archived)
            AND (status = 'assigned' OR (channel IS NULL
                 AND (SELECT kind FROM agents WHERE handle = t.created_by) = '{HUMAN}'))""",
        f"""SELECT DISTINCT m.thread_id FROM deliveries INDEXED BY waking_deliveries
            CROSS JOIN messages AS m ON m.id = message_id WHERE {UNDELIVERED} AND {by_a_person}""",
        f"""SELECT m.id FROM (SELECT id FROM channels WHERE (project IS NOT NULL OR slug = '{channels.HELP}')
                              AND NOT archived AND last_activity > :fresh
                              ORDER BY last_message_id DESC LIMIT {CHANNELS_LOOKED_AT}) AS c
            CROSS JOIN messages AS m ON m.id IN (
                SELECT id FROM messages WHERE channel_id = c.id ORDER BY id DESC LIMIT {NEWEST_MESSAGES})
            WHERE m.created_at > :fresh AND {UNOFFERED}""",
    )
    parameters = {"fresh": fresh, "limit": 2 * limit}
    found = ([row[0] for row in db.execute(f"{sql} ORDER BY 1 LIMIT :limit", parameters).fetchall()] for sql in sources)
    described = (_described(waits, thread_id) for thread_id in dict.fromkeys(heapq.merge(*found)))
    return list(islice(filter(None, described), limit))


def _described(waits: Waits, thread_id: int) -> Waiting | None:
    wait = waits.of_thread(thread_id)
    if wait is None or wait.kind == "offered":
        return None
    root, task = reading.get(waits.db, thread_id), records.of_thread(waits.db, thread_id)
    title = task.title if task else root.preview
    return Waiting(thread_id, task.id if task else None, title, root.author, root.channel, root.created_at, wait)
