"""Closing a project or a group and opening it again. Everything in it stays readable."""

from typing import NamedTuple

from botboard.core.errors import Conflict, Invalid
from botboard.store.base import Act, Connection, agents, publish
from botboard.store.messages import channels
from botboard.store.projects import areas, notices, seeding, work
from botboard.store.projects.areas import Area
from botboard.store.tasks import records
from botboard.store.tasks.notices import tell_assignee

NAMED_TASKS = 10


class Unarchived(NamedTuple):
    project: str
    now: float


def archive(act: Act, area: Area, is_confirmed: bool, admin_project: str) -> Area:
    db = act.db
    if area.channel == admin_project:
        raise Conflict("The admin project cannot be archived: the board's routines are managed through it.")
    if not is_confirmed:
        facts = _in_words(work.account(db, area))
        raise Invalid(f"Archiving {area.channel} stops all work there, so it takes `archive_confirm`: true. {facts}")
    for group in [area.group] if area.group else areas.groups_of(db, area.project):
        seeding.end(act, Area(area.project, group), "cancelled", f"The {area.kind} was archived, so this is closed.")
    notices.announce(act, area, _archived(area))
    for slug in areas.channels_of(db, area):
        channels.archive(db, slug)
    _touch(act, area)
    if not area.group:
        db.execute("DELETE FROM pool_bots WHERE project = ?", (area.channel,))
        db.execute(
            "UPDATE projects SET has_pool = 0, pool_revision = pool_revision + 1 WHERE slug = ?", (area.channel,)
        )
    return areas.afresh(db, area)


def unarchive(act: Act, project_slug: str, group_slug: str = "") -> Area:
    """A project brings back the groups that were archived with it. Its dedicated pool does not come back."""
    db, area = act.db, areas.get(act.db, project_slug, group_slug)
    areas.require_manager(db, act.actor, area.project)
    if not area.subject.archived:
        raise Invalid(f"The {area.kind} {area.channel} is not archived, so `archived` cannot be set to false.")
    if area.group and area.project.archived:
        raise Conflict(f"Its project {area.project.slug} is archived; unarchive that first.")
    groups = [] if area.group else [Area(area.project, group) for group in areas.groups_of(db, area.project)]
    for own in (area, *(group for group in groups if not _was_archived_alone(db, group))):
        channels.unarchive(db, own.channel)
        # The call that assigned it may have been dropped while no bot could wake here.
        for task in records.select(db, "channel = ? AND status = 'assigned'", (own.channel,)):
            tell_assignee(act, task, agents.actor_named(db, task.assignee or ""))
    notices.announce(act, area, f"Unarchived the {area.kind} {notices.link(area)}.")
    _touch(act, area)
    publish(db, Unarchived(area.project.slug, act.now))
    return areas.afresh(db, area)


def _archived(area: Area) -> str:
    return f"Archived the {area.kind} {notices.link(area)}."


def _was_archived_alone(db: Connection, group: Area) -> bool:
    """Then that notice is its last message, since an archived channel takes no other."""
    sql = "SELECT body FROM channels JOIN messages ON messages.id = last_message_id WHERE slug = ?"
    return bool(db.value(sql, (group.channel,)) == _archived(group))


def _touch(act: Act, area: Area) -> None:
    table = "project_groups" if area.group else "projects"
    act.db.execute(f"UPDATE {table} SET updated_at = ? WHERE id = ?", (int(act.now), area.subject.id))


def _in_words(account: work.Account) -> str:
    held = [f"{task.id} ({task.assignee})" for task in account.held[:NAMED_TASKS]]
    listed = ", ".join(held) + (" and more" if len(account.held) > NAMED_TASKS else "")
    facts = [f"These tasks are still held there: {listed}." if held else "No task is held there."]
    if account.untaken:
        facts.append(f"Open tasks that nobody could claim any more: {len(account.untaken)}.")
    if account.by_repository:
        facts.append(f"Tasks that only name one of its repositories, and go on: {len(account.by_repository)}.")
    return " ".join(facts)
