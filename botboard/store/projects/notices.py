"""The messages that record a change to a project or a group. They mention nobody and wake nobody."""

from typing import Any

from botboard.core import addresses
from botboard.store.base import Act, publish
from botboard.store.messages import posting
from botboard.store.messages.drafts import UPDATE_KIND
from botboard.store.projects import areas
from botboard.store.projects.areas import Area


def meta_of(area: Area, kind: str, **more: object) -> dict[str, Any]:
    return {"kind": kind, "project": area.project.slug, "group": area.group.slug if area.group else None, **more}


def announce(act: Act, area: Area, body: str, kind: str = UPDATE_KIND, **more: object) -> None:
    posting.record(act, area.channel, body, meta_of(area, kind, **more))
    publish(act.db, areas.ProjectChanged(area.project.slug))


def link(area: Area) -> str:
    return f"[{area.channel}]({area.path})"


def revision_link(area: Area, text: str, revision_id: int) -> str:
    return f"[{text}]({addresses.context_revision(area.path, revision_id)})"
