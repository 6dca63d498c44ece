"""Standby bots, indexed so that choosing among thousands takes a few steps. A set is an integer with a bit for each."""

import bisect
import functools
import operator
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import TypeVar

from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.resources import Load, Needs
from botboard.store.wakes.standbys import Standby

Key = TypeVar("Key")


class BotSets:
    def __init__(self) -> None:
        self.by_id: dict[int, Standby] = {}
        # A bot that has left keeps its bit.
        self._bits: dict[int, int] = {}
        self._present = 0
        self._by_position: list[int] = []
        self._with_trait: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._alike: defaultdict[Hashable, int] = defaultdict(int)
        # By the box's name and its memory.
        self._by_box: defaultdict[tuple[str, int], int] = defaultdict(int)
        self._resume_at: dict[int, float] = {}
        self._broadcast_after: dict[int, int] = {}
        # The time of its last turn and its id, in order.
        self._line: list[tuple[float, int]] = []

    def put(self, agent_id: int, bot: Standby | None) -> int:
        """Returns its bit if that changes what it may take, and else the empty set."""
        if before := self.by_id.get(agent_id):
            self._remove(before)
        if bot:
            self._add(bot)
        return self.bit(agent_id) if (before and _profile(before)) != (bot and _profile(bot)) else 0

    def bit(self, agent_id: int | None) -> int:
        return self._bits.get(agent_id or 0, 0)

    def set_of(self, agent_ids: Collection[int]) -> int:
        return sum(filter(None, map(self._bits.get, agent_ids))) & self._present

    def members(self, bots: int) -> list[Standby]:
        """In the order of their ids."""
        found = (self._by_position[digit.start()] for digit in re.finditer("1", f"{bots:b}"[::-1]))
        return [self.by_id[own] for own in sorted(found)]

    def at_work(self, bots: int, held: Iterable[str], now: float) -> int:
        """Those that have a launcher and are not resting, without the handles that are `held`."""
        resting = self.set_of([own for own, resume_at in self._resume_at.items() if resume_at > now])
        return bots & self._having("launcher", "") & ~resting & ~self._having("handle", *held)

    def suited(self, places: Iterable[Place], among: int = -1) -> Iterator[int]:
        """To each place. One bot is asked for all that are alike."""
        groups = [own & among for own in self._alike.values() if own & among]
        for place in places:
            has_it = self._having("checkout", place.key)
            parts = (part for group in groups for part in (group & has_it, group & ~has_it) if part)
            yield sum(part for part in parts if place.suits(self._one_of(part)))

    def takers(self, suited: int, offer: Offer, author: str, harness: str | None, needs: Needs) -> int:
        """Of those that its place suits, the ones for which `batches.bar` finds nothing."""
        able = suited if harness is None else suited & self._having("harness", harness)
        for label in needs.labels:
            able &= self._having("label", label)
        if needs.memory_mb:
            able &= union(bots for (_, total), bots in self._by_box.items() if total >= needs.memory_mb)
        if not able:
            return 0
        barred = self._having("loop", author) | self.set_of(set(offer.passed_by))
        if not offer.is_task:
            woken = [own for own, after in self._broadcast_after.items() if offer.thread_id > after]
            barred |= self._having("handle", author.lower()) | self.set_of(woken)
        return able & self._having("hears", "*", author.lower()) & ~barred

    def with_memory_free(self, memory_mb: int, load: Load) -> int:
        return union(bots for bots in self._by_box.values() if load.has_memory(self._one_of(bots), memory_mb))

    def best(self, bots: int, offer: Offer, place: Place, skills: Iterable[str]) -> Standby:
        """For an offer, and among equals the one that has waited longest."""
        for preferred in (
            ~self.bit(offer.offered_to),
            ~self._having("trouble", ""),
            self._having("skill", *skills),
            self._having("pool", "", place.key),
            self._having("knows", place.key) if place.key else 0,
        ):
            bots = bots & preferred or bots
        return self.by_id[next(own for _, own in self._line if self._bits[own] & bots)]

    def _one_of(self, bots: int) -> Standby:
        return self.by_id[self._by_position[bots.bit_length() - 1]]

    def _having(self, trait: str, *values: str) -> int:
        return union(self._with_trait.get((trait, value), 0) for value in values)

    def _add(self, bot: Standby) -> None:
        if bot.agent_id not in self._bits:
            self._bits[bot.agent_id] = 1 << len(self._by_position)
            self._by_position.append(bot.agent_id)
        self.by_id[bot.agent_id], bit = bot, self._bits[bot.agent_id]
        for trait in _traits(bot):
            self._with_trait[trait] |= bit
        self._present |= bit
        self._alike[bot.likeness] |= bit
        self._by_box[bot.host, bot.memory_mb or 0] |= bit
        bisect.insort(self._line, (bot.last_turn_at or 0, bot.agent_id))
        if bot.resume_at:
            self._resume_at[bot.agent_id] = bot.resume_at
        if bot.is_broadcast:
            self._broadcast_after[bot.agent_id] = bot.started_through

    def _remove(self, bot: Standby) -> None:
        del self.by_id[bot.agent_id]
        self._present &= ~self._bits[bot.agent_id]
        for trait in _traits(bot):
            _clear(self._with_trait, trait, self._bits[bot.agent_id])
        _clear(self._alike, bot.likeness, self._bits[bot.agent_id])
        _clear(self._by_box, (bot.host, bot.memory_mb or 0), self._bits[bot.agent_id])
        del self._line[bisect.bisect_left(self._line, (bot.last_turn_at or 0, bot.agent_id))]
        self._resume_at.pop(bot.agent_id, None)
        self._broadcast_after.pop(bot.agent_id, None)


def union(sets: Iterable[int]) -> int:
    return functools.reduce(operator.or_, sets, 0)


def _clear(sets: defaultdict[Key, int], key: Key, bit: int) -> None:
    sets[key] &= ~bit
    if not sets[key]:
        del sets[key]


def _profile(bot: Standby) -> object:
    return bot.likeness, bot.handle, bot.checkouts, bot.labels, bot.memory_mb


def _traits(bot: Standby) -> Iterator[tuple[str, str]]:
    traits: dict[str, Iterable[str]] = {
        "handle": [bot.handle.lower()],
        "harness": [bot.harness],
        "launcher": [""] if bot.launcher else [],
        "trouble": [] if bot.trouble is None else [""],
        "pool": [bot.pool_project or ""],
        "hears": [*bot.only_from, "board"] if bot.only_from else ["*"],
        "loop": bot.loop_mates,
        "checkout": bot.checkouts,
        "label": bot.labels,
        "skill": map(str.lower, bot.skills),
        "knows": bot.sessions if bot.is_pool else [*bot.sessions, *bot.watches],
    }
    return ((trait, value) for trait, values in traits.items() for value in values)
