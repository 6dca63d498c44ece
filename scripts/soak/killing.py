"""SIGKILL for the board, a keeper or a launcher, in an order that the seed decides."""

import random
import time
from collections import Counter
from contextlib import suppress

import psutil

from scripts.soak.fleet import BOTS, Fleet

# Dealt from a shuffled deck, so that even a short round has each of them.
DECK = ("board", "board", "keeper", "launcher", "launcher", "launcher")


def wreak(fleet: Fleet, seconds: float, seed: int, tally: Counter[str]) -> None:
    dice, deadline = random.Random(seed), time.monotonic() + seconds
    while time.monotonic() < deadline:
        for victim in dice.sample(DECK, len(DECK)):
            time.sleep(dice.uniform(1, 4))
            if victim == "launcher":
                with suppress(psutil.NoSuchProcess):
                    if launcher := fleet.launcher(dice.choice(sorted(BOTS))):
                        launcher.kill()
                        tally["kills of a launcher"] += 1
                continue
            service = fleet.board if victim == "board" else fleet.keepers[dice.choice(sorted(fleet.keepers))]
            service.kill()
            tally[f"kills of a {victim}"] += 1
            time.sleep(dice.uniform(0, 1))
            service.start()
