"""Whether a project requires confined bots, and which of the fleet's secrets those get for its work."""

import json
from collections.abc import Iterable
from typing import TypedDict

from botboard.core.errors import Forbidden, Invalid
from botboard.store.base import Act, Connection, names
from botboard.store.projects import areas, notices
from botboard.store.projects.areas import Area, Project

MAX_SECRETS = 100


class SandboxSettings(TypedDict):
    required: bool
    secrets: list[str]


def settings_of(project: Project) -> SandboxSettings:
    return {"required": bool(project.requires_sandbox), "secrets": project.secrets}


def configure(act: Act, area: Area, required: bool | None, secrets: Iterable[str] | None) -> Area:
    """None changes nothing. The caller has checked that the actor manages the project."""
    before = settings_of(area.project)
    listed = (
        before["secrets"] if secrets is None else sorted({names.valid_secret_name(own, "secrets") for own in secrets})
    )
    if len(listed) > MAX_SECRETS:
        raise Invalid(f"`secrets` has {len(listed)} names; send at most {MAX_SECRETS}.")
    if not act.actor.is_admin and not set(listed).issubset(before["secrets"]):
        raise Forbidden("Only an admin can add to a project's `secrets`, since its bots and checks then read them.")
    required = before["required"] if required is None else required
    if (required, listed) != (before["required"], before["secrets"]):
        columns = {"requires_sandbox": required, "secrets": json.dumps(listed), "updated_at": int(act.now)}
        act.db.update("projects", "id = ?", (area.project.id,), **columns)
        notices.announce(act, area, f"Changed the sandbox settings of {notices.link(area)}.")
    return areas.afresh(act.db, area)


def requiring(db: Connection) -> list[str]:
    return db.column("SELECT slug FROM projects WHERE requires_sandbox")
