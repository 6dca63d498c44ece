"""Creating projects and groups, and changing what they say of themselves."""

import itertools
import json
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from botboard.core.errors import Conflict, Forbidden, Invalid, quoted
from botboard.core.text import with_unix_newlines
from botboard.store.base import HUMAN, Act, Connection, admins, agents, names, publish, texts
from botboard.store.base.admins import AdminRevoked
from botboard.store.messages import channels
from botboard.store.projects import areas, delivery_settings, notices, repositories
from botboard.store.projects.areas import Area, Project

MAX_NAME = 120
MAX_PROSE = 2000
MAX_OPERATORS = 20
MAX_GROUPS = 50
MAX_RELATED = 20
# A group's channel has to fit after it.
MAX_DERIVED_SLUG = 32

# /api/projects/access is a route.
RESERVED_SLUGS = (*channels.FLEET, "access")


class DeliveryConfigured(NamedTuple):
    project: str
    now: float


def slug_from(db: Connection, name: str, project: str = "") -> str:
    """For a project, or a group of this one, that was given none. A name that is taken is refused later, as it is."""
    plain = "".join(own for own in unicodedata.normalize("NFKD", name) if not unicodedata.combining(own))
    kind, prefix = ("group", f"{project}.") if project else ("project", "")
    slug = names.slugged(plain, min(MAX_DERIVED_SLUG, names.MAX_SLUG - len(prefix)))
    if len(slug) < 2:
        numbered = (f"{slug or kind}-{number}" for number in itertools.count(1))
        return next(own for own in numbered if not channels.find(db, prefix + own))
    is_reserved = not project and (slug in RESERVED_SLUGS or slug.startswith(channels.CONVERSATION_PREFIX))
    return f"project-{slug}" if is_reserved else slug


def create_project(act: Act, slug: str, given: Mapping[str, Any], adopt_channel: bool) -> Area:
    admins.require(act.actor)
    area = insert_project(act, slug, given, adopt_channel)
    notices.announce(act, area, f"Created the project {notices.link(area)}.")
    return area


def insert_project(act: Act, slug: str, given: Mapping[str, Any], adopt_channel: bool) -> Area:
    db, slug = act.db, names.valid_slug(slug)
    if slug in RESERVED_SLUGS or slug.startswith(channels.CONVERSATION_PREFIX):
        raise Invalid(f"The `slug` {quoted(slug)} belongs to the board itself; choose another.")
    fields = {"purpose": "", "repositories": "[]"} | _columns(db, None, given)
    if areas.find_project(db, slug):
        raise Conflict(f"A project already has the `slug` {quoted(slug)}; choose another.")
    if other := channels.project_above(db, slug):
        raise Conflict(f"The `slug` {quoted(slug)} is kept for a group of the project {other}; choose another.")
    _take_channel(act, slug, slug, fields["name"], adopt_channel)
    db.insert("projects", slug=slug, owner=act.actor.handle, created_at=int(act.now), updated_at=int(act.now), **fields)
    return areas.get(db, slug)


def create_group(act: Act, project_slug: str, slug: str, given: Mapping[str, Any], adopt_channel: bool) -> Area:
    db, project = act.db, areas.managed(act.db, act.actor, project_slug).project
    slug = names.valid_slug(slug)
    channel = f"{project.slug}.{slug}"
    if len(channel) > names.MAX_SLUG:
        raise Invalid(f"The group's channel, {channel}, would be over {names.MAX_SLUG} characters; shorten `slug`.")
    fields = {"purpose": "", "scope": "", "related_groups": "[]"} | _columns(db, project, given, slug)
    siblings = [group.slug for group in areas.groups_of(db, project)]
    if slug in siblings:
        raise Conflict(f"A group of {project.slug} already has the `slug` {quoted(slug)}; choose another.")
    if len(siblings) >= MAX_GROUPS:
        raise Conflict(f"A project has at most {MAX_GROUPS} groups, archived ones included.")
    _take_channel(act, channel, project.slug, fields["name"], adopt_channel)
    times = {"created_at": int(act.now), "updated_at": int(act.now)}
    db.insert("project_groups", project=project.slug, slug=slug, channel=channel, **times, **fields)
    area = areas.get(db, project.slug, slug)
    notices.announce(act, area, f"Created the group {notices.link(area)}. Bots take work here once it has a context.")
    return area


def edit(act: Act, area: Area, given: Mapping[str, Any]) -> Area:
    """What is None in `given` stays. The caller has checked that the actor manages the area."""
    db, subject = act.db, area.subject
    columns = _columns(db, area.project, given, subject.slug)
    if given.get("operators") is not None:
        operators = areas.operators(db, area.project)
        _set_operators(db, area.project, given["operators"])
        changed = ["operators"] if operators != areas.operators(db, area.project) else []
    else:
        changed = []
    table = "project_groups" if area.group else "projects"
    for name, value in columns.items():
        if db.execute(f"UPDATE {table} SET {name} = ?1 WHERE id = ?2 AND {name} != ?1", (value, subject.id)).rowcount:
            changed.append(name.replace("_", " "))
    if "name" in changed and (channel := channels.find(db, area.channel)) and channel.topic == subject.name:
        channels.set_topic(db, channel, columns["name"])
    if changed:
        db.execute(f"UPDATE {table} SET updated_at = ? WHERE id = ?", (int(act.now), subject.id))
        notices.announce(act, area, f"Changed the {', '.join(changed)} of {notices.link(area)}.")
    forge, area = area.project.delivery["forge"], areas.afresh(db, area)
    if area.project.delivery["forge"] not in (None, forge) and not act.actor.is_admin:
        raise Forbidden("Only an admin can set a project's `forge`, since a secret of the fleet is sent there.")
    if area.project.delivery["mode"] != "off" and not area.project.repositories:
        raise Invalid("Delivery needs a repository; add one to `repositories`, or set its `mode` to off.")
    if {"delivery", "repositories"}.intersection(changed):
        publish(db, DeliveryConfigured(area.project.slug, act.now))
    return area


def pass_to_heir(db: Connection, event: AdminRevoked) -> None:
    """Or a former admin would go on managing the projects that they own."""
    db.update("projects", "owner = ?", (event.handle,), owner=event.heir)


def _columns(db: Connection, project: Project | None, given: Mapping[str, Any], slug: str = "") -> dict[str, str]:
    columns = {}
    for name, value in given.items():
        match name if value is not None else None:
            case "name":
                columns[name] = texts.line(value, name, MAX_NAME, required=True)
            case "purpose" | "scope":
                columns[name] = texts.within(with_unix_newlines(value), name, MAX_PROSE, required=name == "purpose")
            case "repositories":
                columns[name] = json.dumps(repositories.tidy(value))
            case "delivery":
                assert project
                if (delivery := delivery_settings.changed(project.delivery, value, project.urls)) != project.delivery:
                    columns[name] = json.dumps(delivery)
            case "related_groups":
                assert project
                columns[name] = json.dumps(_related(project, slug, value))
    return columns


def _related(project: Project, own_slug: str, typed: Iterable[str]) -> list[str]:
    """They need not exist yet, or the first of two groups could not name the second."""
    slugs = (
        names.valid_slug(slug, "related_groups").removeprefix(f"{project.slug}.") for slug in typed if slug.strip()
    )
    related = [slug for slug in dict.fromkeys(slugs) if slug != own_slug]
    if len(related) > MAX_RELATED:
        raise Invalid(f"`related_groups` names {len(related)} groups; send at most {MAX_RELATED}.")
    return related


def _set_operators(db: Connection, project: Project, handles: Iterable[str]) -> None:
    people = {agents.recipient(db, handle, "operators") for handle in handles if handle.strip()}
    if len(people) > MAX_OPERATORS:
        raise Invalid(f"`operators` names {len(people)} people; send at most {MAX_OPERATORS}.")
    db.execute("DELETE FROM project_operators WHERE project = ?", (project.slug,))
    for person in people:
        if person.kind != HUMAN:
            raise Invalid(f"`operators` names {person.handle}, which is not a human.")
        db.insert("project_operators", project=project.slug, agent_id=person.id)


def _take_channel(act: Act, slug: str, project: str, topic: str, adopt: bool) -> None:
    channel = channels.find(act.db, slug)
    if channel is None:
        channels.create(act.db, act.actor, slug, act.now, topic)
    elif channel.project:
        raise Conflict(f"The channel {slug} belongs to the project {channel.project}; choose another `slug`.")
    elif not adopt:
        raise Conflict(
            f"The channel {slug} exists. Use it, with its messages (`adopt_channel`), or choose another `slug`."
        )
    channels.give_to_project(act.db, slug, project)
