"""What is wrong with a project's forge or its token, for as long as it is."""

from typing import NamedTuple

from botboard.store.base import Connection, publish


class ForgeTroubleChanged(NamedTuple):
    project: str


def note(db: Connection, project: str, problem: str | None, now: float) -> None:
    if problem is None:
        has_changed = db.execute("DELETE FROM forge_troubles WHERE project = ?", (project,)).rowcount
    else:
        sql = "INSERT INTO forge_troubles VALUES (?1, ?2, ?3) ON CONFLICT (project) DO UPDATE SET problem = ?2"
        has_changed = db.execute(sql, (project, problem, now)).rowcount
    if has_changed:
        publish(db, ForgeTroubleChanged(project))


def listed(db: Connection) -> dict[str, tuple[str, float]]:
    """By project, with since when."""
    rows = db.execute("SELECT project, problem, since FROM forge_troubles ORDER BY since")
    return {project: (problem, since) for project, problem, since in rows}
