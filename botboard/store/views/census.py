"""Every bot's state and box, for counting them and for choosing which to show.

The rules are those of `bot_states` and `homes`, which take a dozen queries for a bot. So one query gives the facts that
they go by, and they are asked of one bot among those whose facts are the same.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from botboard.store.base import Connection
from botboard.store.base.agents import ACTIVE_SECONDS, LastSeen
from botboard.store.fleet import boxes, homes
from botboard.store.views import bot_states
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.standbys import OFFLINE_SECONDS

WRONG, UNDER_WAY, AT_WORK, FREE, AT_REST = range(5)
_RANKS = {"running": AT_WORK, "waiting": FREE, "stopped": AT_REST, "starting": UNDER_WAY, "moving": UNDER_WAY}

# A bot that is known in more than one place has no facts in common with another.
_FACTS = f"""
    SELECT coalesce(iif(s.agent_id, a.handle, NULL), known.handle), s.agent_id, a.last_seen_at, coalesce(w.box, r.box),
           iif(count(*) > 1 OR w.box != r.box OR s.host != coalesce(w.box, r.box), known.handle, json_array(
               r.state, r.trouble, r.problem_kind, r.problem != '', r.health != '',
               w.run, w.verb, w.is_pending, coalesce(w.move_to, w.archive) IS NULL,
               (SELECT json_array(reported_at > :now - {boxes.SILENT_SECONDS}, approved_by IS NULL,
                                  json_extract(report, '$.phase')) FROM boxes WHERE name = coalesce(w.box, r.box)),
               s.launcher IS NULL, s.trouble, s.resume_at > :now,
               EXISTS (SELECT 1 FROM turns WHERE agent_id = s.agent_id AND ended_at IS NULL),
               (SELECT max(cause = '{holds.PAUSE}') FROM holds WHERE scope = 'bot' AND subject = known.handle
                AND NOT is_lifted AND coalesce(until > :now, 1))))
    FROM (SELECT handle FROM wants UNION SELECT handle FROM reported_bots WHERE state != 'moved'
          UNION SELECT handle FROM standbys CROSS JOIN agents ON id = agent_id) AS known
    LEFT JOIN agents AS a ON a.handle = known.handle LEFT JOIN standbys AS s ON s.agent_id = a.id
    LEFT JOIN wants AS w ON w.handle = known.handle
    LEFT JOIN reported_bots AS r ON r.handle = known.handle AND r.state != 'moved'
    GROUP BY known.handle ORDER BY known.handle"""


class Counted(NamedTuple):
    handle: str
    state: str
    # None for one that was started by hand.
    box: str | None
    # How much it wants looking at.
    rank: int


def take(db: Connection, seen: LastSeen) -> list[Counted]:
    """By handle."""
    judged: dict[tuple[object, ...], tuple[str, int, str | None]] = {}
    found = []
    for handle, agent_id, saved, box, facts in db.execute(_FACTS, {"now": seen.now}).fetchall():
        silence = seen.now - (seen.unsaved.get(agent_id) or saved or 0)
        alike = facts, box is None, agent_id is None, silence > OFFLINE_SECONDS, silence >= ACTIVE_SECONDS
        if alike not in judged:
            judged[alike] = *_judge(db, handle, seen), homes.box_of(db, handle, seen)
        state, rank, home = judged[alike]
        found.append(Counted(handle, state, home and (box if facts[0] == "[" else home), rank))
    return found


def by_state(bots: Iterable[Counted]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(bot.state for bot in bots).most_common())


def wrong_first(bots: Iterable[Counted]) -> list[Counted]:
    return sorted(bots, key=lambda bot: bot.rank)


def _judge(db: Connection, handle: str, seen: LastSeen) -> tuple[str, int]:
    bot = bot_states.of_bot(db, handle, seen)
    assert bot
    rank = AT_REST if bot["state"] == "paused" else _RANKS.get(bot["state"], WRONG)
    return bot["state"], min(rank, UNDER_WAY) if bot["pending"] else rank
