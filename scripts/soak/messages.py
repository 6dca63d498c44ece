"""The soak of messages, tasks and routines: a crowd at work for a set time."""

import argparse
import time

from scripts.soak import faults, processes
from scripts.soak.agents import Crowd
from scripts.soak.fleet import BOTS, Fleet
from scripts.soak.ledger import Ledger
from scripts.soak.proxy import CROWD, LOSS

# Memory can only be judged of a process that has lived a while, so the faults end early.
FAULTS_SHARE, WARMING_SHARE, MEASURED_SHARE = 0.6, 0.15, 0.25


def run(fleet: Fleet, ledger: Ledger, options: argparse.Namespace) -> None:
    print(f"Seed {options.seed}: {options.agents} agents and {len(BOTS)} bots for {options.seconds} s.", flush=True)
    fleet.start()
    fleet.start_routines()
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
