"""Boxes, what was asked of their bots, secrets and routines. Nothing is approved: the old board never asked."""

import json
import os
from collections.abc import Callable, Iterator

from botboard.core.database.connection import Connection
from botboard.core.errors import Refusal
from botboard.store.fleet import secrets
from botboard.store.importing.old_file import OldFile, decoded, seconds
from botboard.store.messages import channels
from botboard.store.routines import definitions, editing, records

Seal = Callable[[str, str], bytes]

_NO_FIGURES = dict.fromkeys(("cores", "load", "mem_total_mb", "mem_free_mb", "harnesses")) | {"os": "", "version": ""}


def bring(old: OldFile, db: Connection, seal: Seal) -> Iterator[str]:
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
        if row["host"].lower() in names:
            asked = {"run": row["run"], "verb": "start" if row["run"] else "stop", "number": os.urandom(8).hex()}
            where = {"box": row["host"].lower(), "harness": row["harness"] or "", "project": row.get("project") or None}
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


def bring_routines(old: OldFile, db: Connection, now: float) -> Iterator[str]:
    brought = []
    for row in old.rows("routines"):
        if row["state"] == "deleted":
            continue
        given = decoded(row["definition"], {})
        given |= {"check": None, "prompt": None} if given.get("recipe") else {}
        try:
            definition = definitions.tidy(db, definitions.DEFAULTS, given, now)
        except (Refusal, KeyError) as error:
            yield f"The routine {row['id']} was not brought over: {error}"
            continue
        times = {name: seconds(row[name]) for name in ("created_at", "updated_at")}
        db.insert("routines", id=row["id"], state="paused", version=row["version"], **times)
        is_open = (
            "SELECT m.id FROM messages AS m JOIN channels AS c ON c.id = channel_id WHERE m.id = ? AND NOT archived"
        )
        act, thread_id = records.as_routines(db, now), db.value(is_open, (row["thread_id"],))
        thread_id = editing.add_version(act, row["id"], row["version"], definition, thread_id, channels.LOBBY)
        db.execute("UPDATE routines SET thread_id = ? WHERE id = ?", (thread_id, row["id"]))
        brought.append(definition["name"])
    if brought:
        yield f"Approve and enable these on /routines; they start with no watermark: {', '.join(brought)}."
