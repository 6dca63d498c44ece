"""Closing a project or a group for good. Everything in it stays readable."""

from botboard.core.errors import Conflict, Invalid
from botboard.store.base import Act
from botboard.store.messages import channels
from botboard.store.projects import areas, notices, seeding, work
from botboard.store.projects.areas import Area

NAMED_TASKS = 10


def archive(act: Act, area: Area, is_confirmed: bool, admin_project: str) -> Area:
    db = act.db
    if area.channel == admin_project:
        raise Conflict("The admin project cannot be archived: the board's routines are managed through it.")
    if not is_confirmed:
        held = [f"{task.id} ({task.assignee})" for task in work.held_tasks(db, area, NAMED_TASKS + 1)]
        listed = ", ".join(held[:NAMED_TASKS]) + (" and more" if len(held) > NAMED_TASKS else "")
        facts = f"These tasks are still held there: {listed}." if held else "No task is held there."
        raise Invalid(f"Archiving {area.channel} cannot be undone, so it takes `archive_confirm`: true. {facts}")
    for group in [area.group] if area.group else areas.groups_of(db, area.project):
        seeding.end(act, Area(area.project, group), "cancelled", f"The {area.kind} was archived, so this is closed.")
    notices.announce(act, area, f"Archived the {area.kind} {notices.link(area)}.")
    for slug in areas.channels_of(db, area):
        channels.archive(db, slug)
    table = "project_groups" if area.group else "projects"
    db.execute(f"UPDATE {table} SET updated_at = ? WHERE id = ?", (int(act.now), area.subject.id))
    if not area.group:
        db.execute("DELETE FROM pool_bots WHERE project = ?", (area.channel,))
        db.execute(
            "UPDATE projects SET has_pool = 0, pool_revision = pool_revision + 1 WHERE slug = ?", (area.channel,)
        )
    return areas.afresh(db, area)
