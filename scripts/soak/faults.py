"""Kills, freezes and partitions, in an order that the seed decides."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

import psutil

from scripts.soak.fleet import BOTS, LEASE_SECONDS, Fleet

KILLS = ("board", "board", "keeper", "launcher", "launcher", "launcher")
FROZEN_BOARD, FROZEN_LAUNCHER = "freezes of the board", "freezes of a launcher"
SWALLOWING, DROPPING = "partitions that swallowed a box's connections", "partitions that dropped a box's connections"
OUTAGES = (FROZEN_BOARD, FROZEN_LAUNCHER, SWALLOWING, DROPPING)
# Dealt from a shuffled deck, and at least once through, so that even a short round has each of them.
DECK = (*KILLS, *OUTAGES)
# Time for the board to give the work away, and for the next run to start on it.
BEYOND_THE_LEASE_SECONDS = (2, 3)


def wreak(fleet: Fleet, seconds: float, seed: int, tally: Counter[str]) -> None:
    dice, deadline = random.Random(seed), time.monotonic() + seconds
    for dealt, card in enumerate(deal(DECK, dice)):
        if dealt >= len(DECK) and time.monotonic() > deadline:
            return
        handle = dice.choice(sorted(BOTS))
        if card in KILLS:
            time.sleep(dice.uniform(1, 3))
            kill(fleet, card, handle, dice.uniform(0, 1), tally)
        else:
            _interrupt(fleet, card, handle, LEASE_SECONDS + dice.uniform(*BEYOND_THE_LEASE_SECONDS), tally)


def deal(deck: Sequence[str], dice: random.Random) -> Iterator[str]:
    while True:
        yield from dice.sample(deck, len(deck))


def kill(fleet: Fleet, victim: str, handle: str, downtime: float, tally: Counter[str]) -> None:
    if victim == "launcher":
        with suppress(psutil.NoSuchProcess):
            launcher(fleet, handle).kill()
            tally["kills of a launcher"] += 1
        return
    service = fleet.board if victim == "board" else fleet.keepers[BOTS[handle]]
    service.kill()
    tally[f"kills of a {victim}"] += 1
    time.sleep(downtime)
    service.start()


def _interrupt(fleet: Fleet, card: str, handle: str, seconds: float, tally: Counter[str]) -> None:
    """It is aimed at the bot of a long run, and at `handle` only if none begins."""
    with suppress(psutil.NoSuchProcess), fleet.long_run() as takers:
        caught = takers()
        with outage(fleet, card, caught[-1] if caught else handle):
            time.sleep(seconds)
            tally[card] += 1
            tally["freezes and partitions that caught a run"] += bool(caught)
            tally["caught runs whose work went to another bot meanwhile"] += len(set(takers())) > len(set(caught)) > 0


def launcher(fleet: Fleet, handle: str) -> psutil.Process:
    if process := fleet.launcher(handle):
        return process
    raise psutil.NoSuchProcess(0, handle)


def outage(fleet: Fleet, card: str, handle: str) -> AbstractContextManager[None]:
    if card in (SWALLOWING, DROPPING):
        return fleet.proxy.partition(BOTS[handle], swallows=card == SWALLOWING)
    return _frozen(fleet.board.process if card == FROZEN_BOARD else launcher(fleet, handle))


@contextmanager
def _frozen(process: psutil.Process) -> Iterator[None]:
    process.suspend()
    try:
        yield
    finally:
        process.resume()
