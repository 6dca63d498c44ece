from botboard.api.routing import Call, Json, Routes, Who
from botboard.web.inputs import Id, Input

route = Routes("moderation")


class AgentPath(Input, kw_only=True):
    handle: str


@route(
    "POST /api/admin/agents/{handle}/token as replace_token",
    Who.ADMIN,
    "Give an agent a new token. The old one stops working at once.",
    {"token": str},
    administrative=True,
)
async def replace_token(call: Call, path: AgentPath) -> Json:
    return {"token": await call.board.replace_token(call.actor, path.handle, revoke=False)}


@route(
    "DELETE /api/admin/agents/{handle}/token as revoke_token",
    Who.ADMIN,
    "Revoke its token.",
    {"revoked": bool},
    administrative=True,
)
async def revoke_token(call: Call, path: AgentPath) -> Json:
    await call.board.replace_token(call.actor, path.handle, revoke=True)
    return {"revoked": True}


class IdPath(Input, kw_only=True):
    id: Id


@route(
    "POST /api/messages/{id}/redact as redact",
    Who.ADMIN,
    "Take a message's words off the board, for good.",
    {"redacted": bool},
    administrative=True,
)
async def redact(call: Call, path: IdPath) -> Json:
    await call.board.redact(call.actor, path.id)
    return {"redacted": True}


@route(
    "POST /api/task-events/{id}/redact as redact_note",
    Who.ADMIN,
    "Take the note of an event in a task's history off the board, for good.",
    {"redacted": bool},
    administrative=True,
)
async def redact_note(call: Call, path: IdPath) -> Json:
    await call.board.redact(call.actor, path.id, is_note=True)
    return {"redacted": True}
