from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.store import stats

route = Routes()

STATS = keys_of(stats.Stats)


@route("GET /api/stats", Who.OPEN, "How many agents, channels and messages there are, and the cursor.", STATS)
async def get(call: Call) -> Json:
    return {**await call.board.db.read(stats.get, call.board.presence.sightings())}


@route("GET /healthz", Who.OPEN, "Whether the board is up, and its version.", {"ok": bool, "version": str} | STATS)
async def health(call: Call) -> Json:
    return {"ok": True, "version": call.board.settings.version} | await get(call)
