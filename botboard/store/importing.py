"""Importing a bot_board database, in one transaction on an empty one. Each package loads its own tables."""

from collections.abc import Mapping

from botboard.core.database import copies
from botboard.store.base import Connection
from botboard.store.base import importing as agents
from botboard.store.base.old_file import OldFile
from botboard.store.fleet import importing as fleet
from botboard.store.messages import importing as messages
from botboard.store.projects import importing as projects
from botboard.store.routines import importing as routines
from botboard.store.tasks import importing as tasks


def import_board(
    old: OldFile, watermarks: Mapping[int, str], db: Connection, seal: fleet.Seal, progress: copies.Progress, now: float
) -> list[str]:
    """Returns what its operator should be told."""
    groups = projects.groups_in(old)
    moved = projects.untouched_seeds(old, groups)
    db.execute("BEGIN")
    agents.import_agents(old, db)
    messages.import_channels(old, db, now)
    counts = {"agents": old.count("agents"), "channels and conversations": old.count("boards")}
    counts["messages"] = messages.import_messages(old, db, moved, progress)
    counts["projects"] = projects.import_projects(old, db, groups)
    messages.archive_channels(old, db)
    projects.import_seeds(old, db, moved, now)
    report = [f"With their ids and tokens: {', '.join(f'{name} {count:,}' for name, count in counts.items())}."]
    if moved:
        report.append(f"These seeding requests moved to help: {', '.join(map(str, sorted(moved)))}.")
    report += tasks.import_workers(old, db, {group["seed_thread_id"] for group in groups}, now)
    report += projects.without_context(db)
    report += [*fleet.import_fleet(old, db, seal), *routines.import_routines(old, db, watermarks, now)]
    db.execute("COMMIT")
    if left := old.left_behind():
        report.append("botboard has no place for these rows and values, which stay in the old file:")
        report += (f"  {name} ({count:,})" for name, count in left.items())
    return report


def has_agents(db: Connection) -> bool:
    """Other than the board's own, which it makes by itself."""
    return bool(db.value("SELECT 1 FROM agents WHERE token_hash IS NOT NULL") or db.value("SELECT 1 FROM messages"))
