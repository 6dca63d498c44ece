"""bot_board's boxes, their bots and its secrets. Nothing is approved: the old board never asked."""

import json
import os
from collections.abc import Callable, Iterator

from botboard.store.base import Connection
from botboard.store.base.old_file import OldFile, decoded, seconds
from botboard.store.fleet import secrets

Seal = Callable[[str, str], bytes]

_NO_FIGURES = dict.fromkeys(("cores", "load", "mem_total_mb", "mem_free_mb", "harnesses")) | {"os": "", "version": ""}


def import_fleet(old: OldFile, db: Connection, seal: Seal) -> Iterator[str]:
    names = set()
    for row in old.rows("fleet_hosts"):
        name, at = row["name"].lower(), seconds(row["reported_at"])
        keeper_id = db.value("SELECT id FROM agents WHERE id = ?1 OR handle = ?1", (row["reported_by"],))
        operators = decoded(row["report"], {}).get("operators") or []
        report = json.dumps(_NO_FIGURES | {"name": name, "operators": operators, "credentials": []})
        db.insert(
            "boxes", name=name, keeper_id=keeper_id, joined_at=at, reported_at=at, has_stale_secrets=0, report=report
        )
        names.add(name)
    for row in old.rows("fleet_bots"):
        if row["host"].lower() not in names:
            old.leave("fleet_bots")
        else:
            asked = {"run": row["run"], "verb": "start" if row["run"] else "stop", "number": os.urandom(8).hex()}
            where = {
                "box": row["host"].lower(),
                "harness": row["harness"] or "",
                "project": row.optional("project") or None,
            }
            db.insert(
                "wants", handle=row["handle"], **where, **asked, set_by=row["set_by"], set_at=seconds(row["set_at"])
            )
    for row in old.rows("fleet_secrets"):
        sealed = {"sealed": seal(row["name"], row["value"]), "ends": secrets.ends_of(row["value"])}
        db.insert("secrets", name=row["name"], **sealed, set_by=row["set_by"], set_at=seconds(row["set_at"]))
    if names:
        yield f"Approve these boxes on /fleet, or they get no secrets: {', '.join(sorted(names))}."
    if db.value("SELECT 1 FROM secrets"):
        yield "The secrets are encrypted now. The old file still has them in plain text."
