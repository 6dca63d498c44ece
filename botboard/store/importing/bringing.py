"""The whole import, in one transaction on an empty database."""

from botboard.core.database import copies
from botboard.core.database.connection import Connection
from botboard.store.importing import fleet, messages, projects
from botboard.store.importing.old_file import OldFile


def bring(old: OldFile, db: Connection, seal: fleet.Seal, progress: copies.Progress, now: float) -> list[str]:
    """Returns what its operator should be told."""
    moved = projects.untouched_seeds(old)
    db.execute("BEGIN")
    messages.bring_agents(old, db)
    messages.bring_channels(old, db, now)
    counts = {"agents": old.count("agents"), "channels and conversations": old.count("boards")}
    counts["messages"] = messages.bring_messages(old, db, moved, progress)
    counts["projects"] = projects.bring(old, db)
    projects.reopen_seeds(old, db, moved, now)
    report = [f"With their ids and tokens: {', '.join(f'{name} {count:,}' for name, count in counts.items())}."]
    if moved:
        report.append(f"These seeding requests moved to help: {', '.join(map(str, sorted(moved)))}.")
    report += [*fleet.bring(old, db, seal), *fleet.bring_routines(old, db, now)]
    db.execute("COMMIT")
    if unread := old.unread():
        left = ", ".join(f"{table} ({count:,})" for table, count in unread.items())
        report.append(f"botboard has no place for these rows, which stay in the old file: {left}.")
    return report


def has_agents(db: Connection) -> bool:
    """Other than the board's own, which it makes by itself."""
    return bool(db.value("SELECT 1 FROM agents WHERE token_hash IS NOT NULL") or db.value("SELECT 1 FROM messages"))
