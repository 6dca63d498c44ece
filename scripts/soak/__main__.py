"""`make soak`: a whole fleet on loopback, under faults, and then an audit of what it did."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from botboard.client import BoardError
from scripts.soak import checker, faults, planting, processes
from scripts.soak.agents import Crowd
from scripts.soak.fleet import BOTS, Fleet
from scripts.soak.ledger import Ledger
from scripts.soak.proxy import CROWD

LOSS = 0.05
# Memory can only be judged of a process that has lived a while, so the faults end early.
FAULTS_SHARE, WARMING_SHARE, MEASURED_SHARE = 0.6, 0.15, 0.25
FAULTS_LISTED = 5


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--seconds", type=int, default=300, help="of load, from 30 to 3,600 (default: 300)")
    parser.add_argument("--agents", type=int, default=50, help="from 10 to 200 (default: 50)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="decides the order of the faults")
    parser.add_argument("--lose-keys", action="store_true", help="plant a real fault: strip each Idempotency-Key")
    parser.add_argument("--dir", type=Path, default="build", help="for its files, which are kept if it fails")
    options = parser.parse_args()
    if not (30 <= options.seconds <= 3600 and 10 <= options.agents <= 200):
        parser.error("--seconds is from 30 to 3,600, and --agents from 10 to 200")
    options.dir.mkdir(parents=True, exist_ok=True)
    folder, ledger = Path(tempfile.mkdtemp(prefix="soak-", dir=options.dir)).resolve(), Ledger()
    fleet = Fleet(folder, options.seed, ledger)
    print(f"Seed {options.seed}: {options.agents} agents and {len(BOTS)} bots for {options.seconds} s.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with fleet.proxy.running():
            _run(fleet, ledger, options)
        ledger.left_running = processes.end_what_is_left(folder, 10)
    except (TimeoutError, BoardError, KeyboardInterrupt) as error:
        print(f"It was cut short ({str(error) or 'interrupted'}). The logs are in {folder}.")
        return 1
    finally:
        while processes.end_what_is_left(folder, 0):
            time.sleep(0.1)
    fleet.read_notes()
    _sum_up(fleet, ledger)
    if not _audit(fleet.database, ledger):
        print(f"The database and the logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


def _run(fleet: Fleet, ledger: Ledger, options: argparse.Namespace) -> None:
    fleet.start()
    crowd = Crowd(fleet.proxy.urls[CROWD], options.agents, sorted(BOTS), options.seed, ledger)
    # Only now: a token is shown once, so a registration cannot be repeated.
    fleet.proxy.loss, fleet.proxy.loses_keys = LOSS, options.lose_keys
    with crowd.working():
        faults.wreak(fleet, options.seconds * FAULTS_SHARE, options.seed, ledger.tally)
        fleet.recover()
        time.sleep(options.seconds * WARMING_SHARE)
    measured = fleet.long_lived()
    before = processes.gauges(measured)
    with crowd.working():
        time.sleep(options.seconds * MEASURED_SHARE)
    fleet.finish_work()
    ledger.gauges = {name: (before[name], after) for name, after in processes.gauges(measured).items()}
    crowd.read_the_rest()
    fleet.stop()


def _sum_up(fleet: Fleet, ledger: Ledger) -> None:
    counts = {
        "answers": fleet.proxy.answers,
        "of them dropped or cut": fleet.proxy.lost,
        "posts": len(ledger.posts),
        "writes to tasks": len(ledger.task_writes),
        "runs of bots": len({shown.turn for shown in ledger.shown}),
    }
    for what, count in (*counts.items(), *sorted(ledger.tally.items())):
        print(f"{count:9,} {what}")
    for name, (before, after) in ledger.gauges.items():
        memory = f"{before.megabytes:.1f} to {after.megabytes:.1f} MB"
        print(f"{'':9} {name}: {memory}, {before.descriptors} to {after.descriptors} descriptors")


def _audit(database: Path, ledger: Ledger) -> bool:
    is_clean = True
    for check, promise in checker.CHECKS.items():
        found = checker.faults(check, database, ledger)
        print(f"FAILED {promise} ({len(found)})" if found else f"ok     {promise}")
        for fault in found[:FAULTS_LISTED]:
            print(f"         {fault}")
        is_clean = is_clean and not found
    if not is_clean:
        return False
    missed = list(planting.missed(database, ledger))
    if missed:
        print(f"FAILED The checker missed {', '.join(missed)}")
    else:
        print(f"ok     The checker found each of {len(planting.PLANTS)} faults that were planted in a copy")
    return not missed


sys.exit(main())
