"""`make soak`: a whole fleet on loopback, under faults, and then an audit of what it did."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from botboard.client import BoardError
from scripts.soak import checker, harness, messages, planting, processes
from scripts.soak.delivery import builder, checks, plants, shop
from scripts.soak.fleet import Fleet
from scripts.soak.ledger import Ledger

FAULTS_LISTED = 5


class Part(NamedTuple):
    run: Callable[[Fleet, Ledger, argparse.Namespace], None]
    model: ModuleType
    checks: dict[checker.Check, str]
    plants: planting.Plants


PARTS = {
    "messages": Part(messages.run, harness, checker.CHECKS, planting.PLANTS),
    "delivery": Part(shop.run, builder, checks.CHECKS, plants.PLANTS),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="(default: one after the other)")
    parser.add_argument("--changes", type=int, default=200, help="to deliver, from 8 to 2,000 (default: 200)")
    parser.add_argument("--seconds", type=int, default=300, help="of load, from 30 to 3,600 (default: 300)")
    parser.add_argument("--agents", type=int, default=50, help="from 10 to 200 (default: 50)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="decides the order of the faults")
    parser.add_argument("--lose-keys", action="store_true", help="plant a real fault: strip each Idempotency-Key")
    parser.add_argument("--dir", type=Path, default="build", help="for its files, which are kept if it fails")
    options = parser.parse_args()
    if not (30 <= options.seconds <= 3600 and 10 <= options.agents <= 200 and 8 <= options.changes <= 2000):
        parser.error("--seconds is from 30 to 3,600, --agents from 10 to 200, and --changes from 8 to 2,000")
    options.dir.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return any(_soak(part, options) for name, part in PARTS.items() if options.part in (name, None))


def _soak(part: Part, options: argparse.Namespace) -> int:
    folder, ledger = Path(tempfile.mkdtemp(prefix="soak-", dir=options.dir)).resolve(), Ledger()
    fleet = Fleet(folder, options.seed, ledger, part.model)
    try:
        with fleet.proxy.running():
            part.run(fleet, ledger, options)
        ledger.left_running = processes.end_what_is_left(folder, 10)
    except (TimeoutError, BoardError, KeyboardInterrupt) as error:
        print(f"It was cut short ({str(error) or 'interrupted'}). The logs are in {folder}.")
        return 1
    finally:
        while processes.end_what_is_left(folder, 0):
            time.sleep(0.1)
    fleet.read_notes()
    _sum_up(fleet, ledger)
    if not _audit(part, fleet.database, ledger):
        print(f"The database and the logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


def _sum_up(fleet: Fleet, ledger: Ledger) -> None:
    counts = {
        "answers": fleet.proxy.answers,
        "of them dropped or cut": fleet.proxy.lost,
        "posts": len(ledger.posts),
        "writes to tasks": len(ledger.task_writes),
        "runs of bots": len({shown.turn for shown in ledger.shown}),
    }
    for what, count in (*counts.items(), *sorted(ledger.tally.items())):
        if count:
            print(f"{count:9,} {what}")
    for name, (before, after) in ledger.gauges.items():
        memory = f"{before.megabytes:.1f} to {after.megabytes:.1f} MB"
        print(f"{'':9} {name}: {memory}, {before.descriptors} to {after.descriptors} descriptors")


def _audit(part: Part, database: Path, ledger: Ledger) -> bool:
    is_clean = True
    for check, promise in part.checks.items():
        found = checker.faults(check, database, ledger)
        print(f"FAILED {promise} ({len(found)})" if found else f"ok     {promise}")
        for fault in found[:FAULTS_LISTED]:
            print(f"         {fault}")
        is_clean = is_clean and not found
    if not is_clean:
        return False
    missed = list(planting.missed(part.plants, database, ledger))
    if missed:
        print(f"FAILED The checker missed {', '.join(missed)}")
    else:
        print(f"ok     The checker found each of {len(part.plants)} faults that were planted in a copy")
    return not missed


sys.exit(main())
