from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.store.views import status

route = Routes("status")


@route(
    "GET /api/status as get",
    Who.READ,
    "What needs attention, and the fleet, projects and routines in figures.",
    keys_of(status.Status),
    administrative=True,
)
async def get(call: Call) -> Json:
    return dict(await call.board.status())
