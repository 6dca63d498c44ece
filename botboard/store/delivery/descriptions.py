"""What a change's pull request says."""

import hashlib
import re
from typing import NamedTuple

from botboard.core import addresses
from botboard.store.base import Connection
from botboard.store.delivery import changes, pull_requests
from botboard.store.projects import forge_settings
from botboard.store.tasks import records

MAX_TITLE = 250


class Description(NamedTuple):
    branch: str
    # None is the repository's default.
    base: str | None
    head: str
    title: str
    body: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.body.encode()).hexdigest()


def due(db: Connection, task_id: str) -> Description | None:
    """If the pull request is still to be opened, or its author has more to say. A person's edit stays until then."""
    task, change, followed = records.get(db, task_id), changes.find(db, task_id), pull_requests.find(db, task_id)
    project = changes.delivering_project(db, task)
    forge = project.delivery["forge"] if project else None
    if not (project and forge and followed and change and change.head and change.is_with_forge):
        return None
    first, *later = [note for _, note in records.submit_notes(db, task)] or [task.description]
    parts = [_as_text(first), *(f"Then: {_as_text(note[:2000])}" for note in later[-10:])]
    if issue := forge_settings.repo_of(forge, project.urls, task.issue_url or ""):
        parts.append(f"Closes {'' if issue[0] == followed.repo else issue[0]}#{issue[1]}")
    elif task.issue_url:
        parts.append(f"For {task.issue_url}")
    parts.append(f"Task `{task.id}` on botboard: {forge['board_url'] or ''}{addresses.task(task.id)}")
    title = re.sub(r"(?i)^(wip:|\[wip\])\s*", "", _as_text(task.title))[:MAX_TITLE] or task.id
    body = "\n\n".join(filter(None, parts))
    wanted = Description(changes.branch_of(task.id), project.delivery["base"], change.head, title, body)
    return wanted if followed.number is None or wanted.digest != followed.described else None


def _as_text(text: str) -> str:
    """On the forge, @ada and #12 are another person and an issue, and "fixes #12" would close that."""
    text = re.sub(
        r"(?i)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?\s+)([^\s`]{1,300}[#/!]\d+)",
        r"\1`\2`",
        text,
    )
    return re.sub(r"(?<![\w`/&])[@#]\w[\w-]*(?![\w`-])", r"`\g<0>`", text)
