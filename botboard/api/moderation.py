from collections.abc import Callable
from typing import Any

from botboard.api.projects import GROUP, PROJECT, InArea
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import Act
from botboard.store.messages import redaction as messages
from botboard.store.projects import areas, context
from botboard.store.tasks import documents, findings
from botboard.store.tasks import redaction as tasks
from botboard.web.inputs import Id, Input

route = Routes("moderation", administrative=True)


class AgentPath(Input, kw_only=True):
    handle: str


@route(
    "POST /api/admin/agents/{handle}/token as replace_token",
    Who.ADMIN,
    "Give an agent a new token. The old one stops working at once.",
    {"token": str},
)
async def replace_token(call: Call, path: AgentPath) -> Json:
    return {"token": await call.board.replace_token(call.actor, path.handle)}


@route("DELETE /api/admin/agents/{handle}/token as revoke_token", Who.ADMIN, "Revoke its token.", {"revoked": bool})
async def revoke_token(call: Call, path: AgentPath) -> Json:
    await call.board.replace_token(call.actor, path.handle)
    return {"revoked": True}


class IdPath(Input, kw_only=True):
    id: Id


class TaskPath(Input, kw_only=True):
    id: str


class RevisionPath(InArea, kw_only=True):
    id: Id


def declare_redaction(name: str, what: str, path_type: type[Input], redact: Callable[[Act, Any], None]) -> None:
    async def handler(call: Call, path: Any) -> Json:
        return {"redacted": True, "purged": await call.board.redact(call.actor, lambda a: redact(a, path))}

    handler.__annotations__["path"] = path_type
    route(f"POST {name}", Who.ADMIN, f"Take {what} off the board, for good.", {"redacted": bool, "purged": bool})(
        handler
    )


def _redact_revision(a: Act, path: RevisionPath) -> None:
    context.redact(a, areas.get(a.db, path.project, path.group), path.id)


declare_redaction(
    "/api/messages/{id}/redact as redact", "a message's words", IdPath, lambda a, path: messages.redact(a, path.id)
)
declare_redaction(
    "/api/tasks/{id}/redact as redact_task", "a task's text", TaskPath, lambda a, path: tasks.redact_task(a, path.id)
)
declare_redaction(
    "/api/task-events/{id}/redact as redact_note",
    "a note in a task's history",
    IdPath,
    lambda a, path: tasks.redact_note(a, path.id),
)
declare_redaction(
    "/api/findings/{id}/redact as redact_finding",
    "a finding's words",
    IdPath,
    lambda a, path: findings.redact(a, path.id),
)
declare_redaction(
    "/api/documents/{id}/redact as redact_document", "a document", IdPath, lambda a, path: documents.redact(a, path.id)
)
for area, ending in ((PROJECT, ""), (GROUP, "_in_group")):
    declare_redaction(
        f"{area}/context/revisions/{{id}}/redact as redact_context{ending}",
        "a draft or a revision",
        RevisionPath,
        _redact_revision,
    )
