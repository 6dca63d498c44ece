from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.runtime.attention import Status

route = Routes("status", administrative=True)


@route(
    "GET /api/status as get",
    Who.READ,
    "What needs attention, and the fleet, projects and routines in figures.",
    keys_of(Status),
)
async def get(call: Call) -> Json:
    return dict(await call.board.status())
