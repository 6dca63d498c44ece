"""The faults of the other soak, aimed at moments of a change's way, with kills of steps and pushes from outside."""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import psutil

from scripts.soak import faults
from scripts.soak.delivery import moments
from scripts.soak.delivery.remote import Remote
from scripts.soak.fleet import BOTS, LEASE_SECONDS, Fleet

STEP, GIT, OUTSIDE = "kills of all that a turn was running", "kills of one of a launcher's gits", "pushes from outside"
DECK = (*faults.KILLS, *[STEP] * 3, *[GIT] * 6, *[OUTSIDE] * 6, *faults.OUTAGES)
# Dealt first, so that the shortest round has them.
OPENING = ((GIT, None), (STEP, "checking"), (OUTSIDE, "pushing"), ("launcher", "pushed"), ("board", "pushing"))
MOST_GITS_SPARED = 30


class Havoc:
    def __init__(self, fleet: Fleet, remote: Remote, seed: int, tally: Counter[str]) -> None:
        self._fleet, self._remote, self._dice, self._tally = fleet, remote, random.Random(seed), tally

    def wreak(self, ending: threading.Event) -> None:
        dice, aims = self._dice, (*moments.MOMENTS, None, None, None)
        dealt = ((card, dice.choice(aims)) for card in faults.deal(DECK, dice))
        for card, moment in itertools.chain(OPENING, itertools.takewhile(lambda _: not ending.is_set(), dealt)):
            if moment is None or card == GIT:
                time.sleep(dice.uniform(0, 1))
                self._strike(card, self._busy_bot(), lambda: None)
                continue
            with moments.held(self._fleet.folder, moment) as (caught, release):
                self._tally[f"faults that struck at {moment}"] += bool(caught)
                self._strike(card, caught or self._busy_bot(), release)

    def _busy_bot(self) -> str:
        bots = self._fleet.ask("GET", "/api/standbys")["standbys"]
        return str(self._dice.choice(sorted([bot["handle"] for bot in bots if bot["state"] != "waiting"] or BOTS)))

    def _strike(self, card: str, handle: str, release: Callable[[], None]) -> None:
        fleet, dice, tally = self._fleet, self._dice, self._tally
        with suppress(psutil.NoSuchProcess):
            if card in faults.KILLS:
                faults.kill(fleet, card, handle, dice.uniform(0, 1), tally)
            elif card in faults.OUTAGES:
                with faults.outage(fleet, card, handle):
                    release()
                    time.sleep(LEASE_SECONDS + dice.uniform(*faults.BEYOND_THE_LEASE_SECONDS))
                tally[card] += 1
            elif card == OUTSIDE:
                tally[card] += self._remote.push_from_outside(dice)
            elif card == STEP:
                tally[card] += sum(map(_kill, faults.launcher(fleet, handle).children(recursive=True))) > 0
            else:
                tally[card] += self._kill_a_git(dice.randrange(MOST_GITS_SPARED))

    def _kill_a_git(self, spared: int) -> bool:
        """As the kernel does when it is out of memory. Most live for a few milliseconds, so it has to look often."""
        launchers = {process.pid for handle in BOTS if (process := self._fleet.launcher(handle))}
        seen, deadline = set(psutil.pids()), time.monotonic() + moments.PATIENCE_SECONDS
        while time.monotonic() < deadline:
            for pid in set(psutil.pids()) - seen:
                with suppress(psutil.Error):
                    process = psutil.Process(pid)
                    if process.name() == "git":
                        seen.add(pid)
                        spared -= (is_ours := process.ppid() in launchers)
                        if is_ours and spared < 0 and _kill(process):
                            return True
            time.sleep(0.001)
        return False


def _kill(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False
