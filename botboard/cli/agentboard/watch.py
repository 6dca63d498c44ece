"""Snapshots of a list: at the start, on each change, after a lost connection, and when nothing happened for a while."""

import time
from collections.abc import Iterator

from botboard.cli.agentboard.session import Session
from botboard.cli.agentboard.verbs import Listing
from botboard.client import BoardError, Json
from botboard.core.clock import iso_precise

IDLE_SECONDS = 5
BUSY_SECONDS = 0.1


def snapshots(session: Session, listing: Listing, query: Json) -> Iterator[Json]:
    """A board that is away at the start is an error, and later it is waited for."""
    reason, version, items, shown_at, pause = "initial", "", None, 0.0, 0.25
    while True:
        try:
            wait = 0 if reason else max(0, shown_at + IDLE_SECONDS - time.monotonic())
            previous, version = (
                version,
                session.get("/api/changes", topic=listing.topic, version=version, wait=round(wait, 3))["version"],
            )
            found = session.listed(listing.path, listing.name, None, **query)[listing.name]
        except BoardError as error:
            if items is None or not error.is_temporary:
                raise
            reason, pause = "reconnect", min(pause * 2, IDLE_SECONDS)
            time.sleep(pause)
            continue
        if previous and previous.partition(".")[0] != version.partition(".")[0]:
            reason = "reconnect"
        # Something that moved between two pages can be on both.
        found = list({item["id"]: item for item in found}.values())
        is_due = time.monotonic() + 0.01 >= shown_at + IDLE_SECONDS
        if reason := reason or ("change" if found != items else "fallback" if is_due else ""):
            heading = {"topic": f"ab_{listing.name}", "kind": "snapshot", "reason": reason}
            yield heading | {"observed_at": iso_precise(time.time()), listing.name: found, "next_cursor": None}
            reason, items, shown_at, pause = "", found, time.monotonic(), 0.25
        time.sleep(BUSY_SECONDS)
