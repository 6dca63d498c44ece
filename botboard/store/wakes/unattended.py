"""Work that no bot will do unless a person steps in."""

from typing import Literal, NamedTuple

from botboard.core.clock import DAY, MINUTE
from botboard.core.errors import Conflict
from botboard.store.base import Act, Connection, agents
from botboard.store.base.redactions import REDACTED
from botboard.store.messages import deliveries, reading
from botboard.store.messages.model import Message
from botboard.store.tasks import records
from botboard.store.wakes import offers, stops
from botboard.store.wakes.batches import MAX_TRIES
from botboard.store.wakes.brakes import holds

WAITED_SECONDS = 10 * MINUTE
SHOWN_SECONDS = 30 * DAY

_ASIDE = "wake = 'aside' AND wake IS NOT NULL AND state != 'handled'"
_DUE = _ASIDE.replace("aside", "due")
_IS_IDLE = "NOT EXISTS (SELECT 1 FROM turns WHERE agent_id = d.agent_id AND ended_at IS NULL)"


def _unbraked(handle: str, channel: str) -> str:
    """A brake says for itself what it holds up."""
    return f"NOT EXISTS (SELECT 1 FROM holds WHERE {holds.covering(handle, channel)})"


class Unattended(NamedTuple):
    kind: Literal["set_aside", "denied", "undelivered", "unclaimed", "waiting", "let_be", "exhausted", "expired"]
    message_id: int
    bot: str | None
    posted_at: int


def listed(db: Connection, now: float, limit: int) -> list[Unattended]:
    """Oldest first. A thread that bots let be is only here if it is a task, is in `help`, or is a person's."""
    rows = db.execute(
        f"""SELECT *, (SELECT created_at FROM messages WHERE id = message_id) FROM (
            SELECT iif(tries < {MAX_TRIES}, 'denied', 'set_aside'), message_id, handle
            FROM deliveries JOIN agents ON id = agent_id WHERE {_ASIDE}
            UNION ALL
            SELECT 'undelivered', message_id, handle FROM deliveries AS d CROSS JOIN agents ON agents.id = agent_id
            CROSS JOIN messages AS m ON m.id = message_id
            WHERE {_DUE} AND m.created_at <= ?1 - {WAITED_SECONDS} AND coalesce(retry_at, 0) <= ?1 AND {_IS_IDLE}
              AND {_unbraked("handle", "id = m.channel_id")}
            UNION ALL
            SELECT 'unclaimed', thread_id, handle FROM tasks CROSS JOIN agents ON handle = assignee
            CROSS JOIN standbys AS d ON d.agent_id = agents.id
            WHERE status = 'assigned' AND run_id IS NULL AND tasks.updated_at <= ?1 - {WAITED_SECONDS} AND {_IS_IDLE}
              AND NOT EXISTS (SELECT 1 FROM deliveries WHERE {_DUE} AND agent_id = d.agent_id)
              AND {_unbraked("handle", "slug = tasks.channel")}
            UNION ALL
            SELECT state, o.thread_id, bot.handle FROM offers AS o INDEXED BY offers_by_state
            CROSS JOIN messages AS m ON m.id = o.thread_id CROSS JOIN agents AS author ON author.id = author_id
            CROSS JOIN channels AS c ON c.id = channel_id LEFT JOIN agents AS bot ON bot.id = offered_to
            WHERE state IN ('waiting', 'let_be', 'exhausted', 'expired') AND opened_at > ?1 - {SHOWN_SECONDS}
              AND NOT archived
              AND (state = 'exhausted' OR is_task OR channel = 'help' OR author.kind = 'human')
              AND (state != 'waiting' OR (opened_at <= ?1 - {WAITED_SECONDS} AND {_unbraked("NULL", "id = c.id")}))
            ORDER BY 2 LIMIT ?2) ORDER BY 2""",
        (now, limit),
    )
    return list(map(Unattended._make, rows.fetchall()))


def retry(act: Act, message_id: int) -> None:
    """Queue what was set aside or stopped, or offer a thread as if it were new."""
    db, message = act.db, reading.get(act.db, message_id)
    is_queued = deliveries.apply(db, deliveries.Transition.RETRY, "message_id = ?", message_id, tries=0, retry_at=None)
    if (held := records.of_thread(db, message.thread_id)) and stops.can_be_resumed(held):
        stops.resume(act, held)
    elif not is_queued:
        _offer_again(act, message)


def _offer_again(act: Act, message: Message) -> None:
    db, message_id = act.db, message.id
    offer, task = offers.find(db, message_id), records.of_thread(db, message_id)
    is_wanted = (
        task.channel and not task.run_id and offers.is_for_offer(task) if task else offer and message.body != REDACTED
    )
    if not is_wanted or (offer and offer.state == "offered"):
        raise Conflict(
            f"Message {message_id} was not set aside or stopped, and is no request that waits for a taker."
            " To have it done again, mention a bot in its thread."
        )
    offers.open_anew(db, message_id, message.channel, act.now, is_task=task is not None)


def dismiss(act: Act, message_id: int, bot: str = "") -> None:
    """For one bot, or for all that it waits for."""
    agent_id = agents.actor_named(act.db, bot).id if bot else None
    theirs = "message_id = ? AND agent_id = coalesce(?, agent_id) AND wake != 'held' AND turn_id IS NULL"
    deliveries.apply(act.db, deliveries.Transition.MUTE, theirs, reading.get(act.db, message_id).id, agent_id)
    if not bot:
        offers.apply(act.db, message_id, offers.Transition.DISMISS)
