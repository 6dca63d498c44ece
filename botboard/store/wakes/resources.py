"""What a task needs of a box, and whether a bot's box has it: at all, and beside the runs in progress there."""

import json
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from botboard.store.base import Connection
from botboard.store.tasks.model import Task
from botboard.store.wakes.standbys import Standby

# A turn for one of these works on its task, whoever owns that. For any other but a review, only the owner's does.
_AT_WORK = ("offer", "backlog", "check", "merge")
_OPEN_TURNS = "turns INDEXED BY open_turns CROSS JOIN standbys USING (agent_id)"


class Resources(NamedTuple):
    labels: tuple[str, ...] = ()
    memory_mb: int | None = None
    max_runs: int | None = None

    def json(self) -> dict[str, object]:
        return self._asdict() | {"labels": list(self.labels)}

    def columns(self) -> dict[str, object]:
        return self._asdict() | {"labels": json.dumps(self.labels)}


class Needs(NamedTuple):
    labels: tuple[str, ...] = ()
    memory_mb: int | None = None

    def are_met_by(self, box: Resources | Standby) -> bool:
        return set(self.labels) <= set(box.labels) and (self.memory_mb or 0) <= (box.memory_mb or 0)

    @property
    def in_words(self) -> str:
        labels = [f"the label{'s' * (len(self.labels) > 1)} {', '.join(self.labels)}"] if self.labels else []
        return " and ".join([*labels, *([f"{self.memory_mb:,} MB of memory"] if self.memory_mb else [])])


NO_NEEDS = Needs()


def needs_of(task: Task | None) -> Needs:
    return Needs(task.needs, task.memory_mb) if task else NO_NEEDS


def memory_for(bot: Standby, why: str, task: Task | None) -> int:
    """What a turn takes of its box's memory. A review or an answer in the task's thread takes none."""
    is_at_work = task and (why in _AT_WORK or (why != "review" and task.assignee == bot.handle))
    return task.memory_mb or 0 if task and is_at_work else 0


def set_for_box(db: Connection, host: str, resources: Resources) -> None:
    columns = resources.columns()
    db.update(
        "standbys",
        "host = ? AND (labels, memory_mb, max_runs) IS NOT (?, ?, ?)",
        (host, *columns.values()),
        **columns,
    )


def on_full_boxes(db: Connection) -> list[int]:
    """The bots whose box has as many runs as it allows."""
    if not db.value("SELECT 1 FROM standbys INDEXED BY limited_standbys WHERE max_runs IS NOT NULL"):
        return []
    return db.column(
        f"""SELECT agent_id FROM (SELECT host, count(*) AS runs FROM {_OPEN_TURNS}
                                  WHERE ended_at IS NULL AND max_runs IS NOT NULL GROUP BY host)
            CROSS JOIN standbys INDEXED BY limited_standbys USING (host) WHERE max_runs <= runs"""
    )


class Load:
    """The runs in progress on each box, and their memory. Nothing is read until a limit or a need makes it matter."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    @cached_property
    def runs(self) -> Counter[str]:
        return Counter(self._db.column(f"SELECT host FROM {_OPEN_TURNS} WHERE ended_at IS NULL"))

    @cached_property
    def memory_mb(self) -> Counter[str]:
        rows = self._db.execute(
            f"""SELECT host, sum(needed) FROM (
                    SELECT host, max(t.memory_mb) AS needed FROM {_OPEN_TURNS}
                    CROSS JOIN turn_items AS i ON turn_id = turns.id CROSS JOIN tasks AS t USING (thread_id)
                    WHERE ended_at IS NULL AND t.memory_mb AND (why IN {_AT_WORK} OR (why NOT IN ('review', 'mid_run')
                          AND assignee = (SELECT handle FROM agents WHERE id = agent_id)))
                    GROUP BY turns.id)
                GROUP BY host"""
        )
        return Counter(dict(rows.fetchall()))

    def has_memory(self, bot: Standby, memory_mb: int | None) -> bool:
        """A bot that already owns a task which is too large for its box gets to run it alone."""
        in_use = self.memory_mb[bot.host] if memory_mb else 0
        return not in_use or in_use + (memory_mb or 0) <= (bot.memory_mb or 0)

    def has_room(self, bot: Standby, memory_mb: int | None) -> bool:
        return (bot.max_runs is None or self.runs[bot.host] < bot.max_runs) and self.has_memory(bot, memory_mb)

    def add(self, bot: Standby, memory_mb: int | None) -> None:
        """A run that is only planned."""
        self.runs[bot.host] += 1
        self.memory_mb[bot.host] += memory_mb or 0
