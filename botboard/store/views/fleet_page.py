"""Which bots and boxes the fleet's page shows: all of a small fleet, and of a large one what is wrong first."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from botboard.store.base import Actor, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes
from botboard.store.views import bots, census, status
from botboard.store.views.bots import Row
from botboard.store.views.census import Counted
from botboard.store.views.status import FleetStatus

# A fleet of up to these is shown whole.
BOTS_SHOWN = 24
CARDS_SHOWN = 8
WRONG_SHOWN = 10
BOXES_SHOWN = 30


class Choice(NamedTuple):
    box: str = ""
    by_hand: bool = False
    # A state, or `wrong`.
    state: str = ""
    # Part of a handle.
    q: str = ""
    offset: int = 0

    def takes(self, bot: Counted) -> bool:
        return (
            (not self.box or bot.box == self.box)
            and (not self.by_hand or bot.box is None)
            and (self.state in ("", bot.state) or (self.state == "wrong" and bot.rank == census.WRONG))
            and self.q in bot.handle.lower()
        )


class Line(NamedTuple):
    """A box, or with no name the bots that were started by hand."""

    name: str | None
    is_silent: bool
    is_approved: bool
    has_stale_secrets: bool
    phase: str | None
    version: str | None
    build: str | None
    upgrade: str | None
    bots: list[Counted]

    @property
    def states(self) -> dict[str, int]:
        return census.by_state(self.bots)

    @property
    def trouble(self) -> tuple[bool, int]:
        is_wrong = self.is_silent or not self.is_approved or self.has_stale_secrets or self.upgrade == "failed"
        return is_wrong, sum(bot.rank == census.WRONG for bot in self.bots)


@dataclass(slots=True)
class Shown:
    figures: FleetStatus
    is_whole: bool = False
    cards: list[dict[str, Any]] = field(default_factory=list)
    # Those that are on no card, and how many there are with those that are not shown.
    rows: list[Row] = field(default_factory=list)
    total: int = 0
    lines: list[Line] = field(default_factory=list)
    next_offset: int | None = None


def get(db: Connection, choice: Choice, viewer: Actor | None, seen: LastSeen) -> Shown:
    counted = census.take(db, seen)
    shown = Shown(status.of_fleet(db, counted, seen.now))
    by_box: dict[str | None, list[Counted]] = defaultdict(list)
    for bot in counted:
        by_box[bot.box].append(bot)

    def card(box: boxes.Box, own: list[Counted]) -> dict[str, Any]:
        found, at_home = bots.card(db, box, own, viewer, seen), {bot.handle.lower() for bot in by_box[box.name]}
        return found | {"copies": [handle for handle in found["present"] if handle not in at_home]}

    def page_of(listed: list[Any], size: int) -> list[Any]:
        end = choice.offset + size
        shown.next_offset = end if len(listed) > end else None
        return listed[choice.offset : end]

    if choice._replace(offset=0) != Choice():
        chosen = census.wrong_first(filter(choice.takes, counted))
        own, shown.total = page_of(chosen, BOTS_SHOWN), len(chosen)
        if choice.box:
            shown.cards = [card(boxes.get(db, choice.box), own)]
        else:
            shown.rows = bots.rows(db, own, viewer, seen)
    elif len(counted) <= BOTS_SHOWN and shown.figures["boxes"] <= CARDS_SHOWN:
        shown.is_whole = True
        shown.cards = [card(box, by_box[box.name]) for box in boxes.select(db, "1 ORDER BY name")]
        shown.rows = bots.rows(db, by_box[None], viewer, seen)
    else:
        wrong = [bot for bot in counted if bot.rank == census.WRONG]
        shown.rows, shown.total = bots.rows(db, wrong[: 0 if choice.offset else WRONG_SHOWN], viewer, seen), len(wrong)
        shown.lines = page_of(_lines(db, by_box, seen.now), BOXES_SHOWN)
    return shown


def _lines(db: Connection, by_box: dict[str | None, list[Counted]], now: float) -> list[Line]:
    sql = f"""SELECT name, reported_at <= ? AND NOT {boxes.HAS_LEFT}, approved_by IS NOT NULL, has_stale_secrets,
                     json_extract(report, '$.phase'), json_extract(report, '$.version'),
                     json_extract(report, '$.build'), (SELECT state FROM upgrades WHERE box = name)
              FROM boxes ORDER BY name"""
    found = db.execute(sql, (now - boxes.SILENT_SECONDS,)).fetchall()
    lines = [Line(None, False, True, False, None, None, None, None, by_box[None])] if by_box[None] else []
    lines += [Line._make((*row, by_box[row[0]])) for row in found]
    return sorted(lines, key=lambda line: line.trouble, reverse=True)
