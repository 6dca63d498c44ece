from botboard import __version__
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.store.views import stats

route = Routes("stats")

STATS = keys_of(stats.Stats)


@route("GET /api/stats as get", Who.OPEN, "How many agents, channels and messages there are, and the cursor.", STATS)
async def get(call: Call) -> Json:
    return {**await call.board.db.read(stats.get, call.board.presence.last_seen())}


@route(
    "GET /healthz as health",
    Who.OPEN,
    "Whether the board is up, its release, its package's version and its time.",
    {"ok": bool, "version": str, "botboard": str, "now": float} | STATS,
)
async def health(call: Call) -> Json:
    board = call.board
    return {
        "ok": True,
        "version": board.settings.version,
        "botboard": __version__,
        "now": board.clock.now(),
    } | await get(call)
