"""The messages that record a change to a project or a group. They mention nobody and wake nobody."""

from typing import Any

from botboard.store.messages import posting
from botboard.store.messages.drafts import UPDATE_KIND, Draft
from botboard.store.projects import areas
from botboard.store.projects.areas import Area
from botboard.store.tasks.records import Act


def meta_of(area: Area, kind: str, **more: object) -> dict[str, Any]:
    return {"kind": kind, "project": area.project.slug, "group": area.group.slug if area.group else None, **more}


def announce(act: Act, area: Area, body: str, kind: str = UPDATE_KIND, **more: object) -> None:
    posting.post(
        act.db, act.actor, Draft(body, area.channel, None, [], meta_of(area, kind, **more), notifies={}), act.now
    )
    act.db.signal(areas.CHANGED)


def link(area: Area) -> str:
    return f"[{area.channel}]({area.path})"
