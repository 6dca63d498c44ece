"""A project that delivers, and its manager, who asks for changes and sees to what the queue of attention holds."""

import argparse
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from botboard.client import BoardError
from scripts.soak.delivery import moments, remote, repository, witness
from scripts.soak.delivery.havoc import Havoc
from scripts.soak.fleet import BOTS, PATIENCE_SECONDS, Fleet
from scripts.soak.ledger import Ledger
from scripts.soak.proxy import LOSS

AT_ONCE = 10
_FIGURES = """
    SELECT 'steps that ended as ' || outcome, count(*) FROM turns WHERE is_step GROUP BY 1
    UNION ALL SELECT cause || 's that found: ' || result, count(*) FROM checks JOIN turns ON id = turn_id GROUP BY 1
    UNION ALL SELECT 'merges that the remote had already', count(*) FROM checks WHERE log LIKE '%had it already%'
    UNION ALL SELECT 'reviews that said ' || verdict, count(*) FROM reviews GROUP BY 1"""


def run(fleet: Fleet, ledger: Ledger, options: argparse.Namespace) -> None:
    print(f"Seed {options.seed}: {options.changes} changes and {len(BOTS)} bots.", flush=True)
    origin, started = remote.Remote(fleet.folder, ledger), time.monotonic()
    origin.daemon.start()
    for keeper in fleet.keepers.values():
        origin.introduce_to(keeper.home)
    fleet.start()
    fleet.ask("POST", "/api/projects", slug="shop", name="Shop", purpose="Sells.", repositories=[{"url": remote.URL}])
    check = f"""{moments.script(fleet.folder, "checking", '"$BOT_RUN"')}; {repository.CHECK}"""
    fleet.ask("PATCH", "/api/projects/shop", delivery={"mode": "merge", "review": "bot", "check": check})
    fleet.proxy.loss, fleet.proxy.loses_keys = LOSS, options.lose_keys
    all_asked, ending = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(witness.watch, fleet.database, ledger, ending)
        wreaking = pool.submit(Havoc(fleet, origin, options.seed, ledger.tally).wreak, all_asked)
        try:
            _manage(fleet, ledger, options.changes, all_asked)
        finally:
            all_asked.set()
            ending.set()
        watching.result()
        wreaking.result()
    ledger.tally.update({"changes done": len(ledger.sightings), "seconds": round(time.monotonic() - started)})
    fleet.stop()
    origin.daemon.process.terminate()
    with closing(sqlite3.connect(fleet.database)) as db:
        ledger.tally.update(dict(db.execute(_FIGURES)))


def _manage(fleet: Fleet, ledger: Ledger, changes: int, all_asked: threading.Event) -> None:
    """What is still undone when nothing has ended for a long time is for the checker to name."""
    done, deadline = 0, time.monotonic() + PATIENCE_SECONDS
    while done < changes and time.monotonic() < deadline:
        for task in map(repository.task_id, range(len(ledger.requested), min(done + AT_ONCE, changes))):
            body = {"id": task, "title": f"Make {task}", "channel": "shop"}
            fleet.admin.request("POST", "/api/tasks", body=body, key=task)
            ledger.requested.append(task)
        if len(ledger.requested) == changes:
            all_asked.set()
        _attend(fleet, ledger)
        time.sleep(0.5)
        if len(ledger.sightings) > done:
            done, deadline = len(ledger.sightings), time.monotonic() + PATIENCE_SECONDS


def _attend(fleet: Fleet, ledger: Ledger) -> None:
    for item in fleet.ask("GET", "/api/attention")["items"]:
        kind, actions = item["kind"], item["actions"]
        with suppress(BoardError):
            if kind == "down":
                fleet.order(item["facts"]["handle"], run=True)
            elif kind == "blocked":
                fleet.ask(*actions["return"].split(), verdict="return", body="Try again.")
            elif route := actions.get("retry") or actions.get("release"):
                fleet.ask(*route.split())
            else:
                continue
            ledger.tally[f"times that the manager saw to an item of the kind `{kind}`"] += 1
