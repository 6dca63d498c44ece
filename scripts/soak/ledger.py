"""What the clients were told, and what was seen of the processes. The checker holds the database against this."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from botboard.client import Json


class Post(NamedTuple):
    id: int
    author: str
    body: str
    to: str | None


class TaskWrite(NamedTuple):
    event_id: int
    task: str
    revision: int
    actor: str

    @classmethod
    def of(cls, reply: Json, actor: str) -> "TaskWrite":
        return cls(reply["event_id"], reply["task"]["id"], reply["task"]["revision"], actor)


class Shown(NamedTuple):
    """A message that was in the batch of a bot's run."""

    bot: str
    turn: int
    message: int
    why: str


class Life(NamedTuple):
    """From a run's first sign of life to its last. One that is suspended gives none."""

    began: float
    ended: float
    turn: int
    threads: list[int]


class Word(NamedTuple):
    """What a bot said of a change: the line that it had added when it submitted, or the commit that it approved."""

    task: str
    text: str


class Sighting(NamedTuple):
    """A task that has just been seen to be done, and the remote's main at that moment."""

    task: str
    merged_commit: str | None
    main: str


class Gauge(NamedTuple):
    megabytes: float
    descriptors: int


@dataclass
class Ledger:
    posts: list[Post] = field(default_factory=list)
    task_writes: list[TaskWrite] = field(default_factory=list)
    # The ids that each scripted agent's inbox gave it, in order.
    received: dict[str, list[int]] = field(default_factory=dict)
    shown: list[Shown] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)
    # Answers that no client should ever get, and crashes.
    surprises: list[str] = field(default_factory=list)
    # Of each long-lived process at rest, before and after the last stretch of load.
    gauges: dict[str, tuple[Gauge, Gauge]] = field(default_factory=dict)
    left_running: list[str] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    # The rest is of delivery.
    remote: Path = field(default_factory=Path)
    requested: list[str] = field(default_factory=list)
    submitted: list[Word] = field(default_factory=list)
    approved: list[Word] = field(default_factory=list)
    pushed_from_outside: list[str] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)

    def successions(self) -> Iterator[tuple[int, Life, Life]]:
        """Each thread, a run on it, and the next run to begin on it."""
        latest: dict[int, Life] = {}
        for life in sorted(self.lives):
            for thread in set(life.threads):
                if thread in latest:
                    yield thread, latest[thread], life
                latest[thread] = life
