from botboard import __version__
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.core.database.health import Problem
from botboard.core.errors import Refusal, Unavailable
from botboard.store.views import stats

route = Routes("stats")

STATS = keys_of(stats.Stats)
HEALTH = {"problems": list[Problem], "warnings": list[Problem], "free_bytes": int}


@route("GET /api/stats as get", Who.OPEN, "How many agents, channels and messages there are, and the cursor.", STATS)
async def get(call: Call) -> Json:
    return {**await call.board.db.read(stats.get, call.board.presence.last_seen())}


@route(
    "GET /healthz as health",
    Who.OPEN,
    "Whether the board can store and read, its release, its package's version and its time. 503 if it cannot.",
    {"ok": bool, "version": str, "botboard": str, "now": float} | HEALTH | STATS,
)
async def health(call: Call) -> Json:
    board, found = call.board, call.board.db.health
    totals: Json = dict.fromkeys(STATS)
    trouble = []
    try:
        totals = await get(call)
    except Refusal as refusal:
        trouble = [str(refusal)]
    trouble = [f"{problem['text']} {problem['advice']}" for problem in found.problems] or trouble
    reply = {"ok": not trouble, "version": board.settings.version, "botboard": __version__, "now": board.clock.now()}
    reply |= {"problems": found.problems, "warnings": found.warnings, "free_bytes": found.free_bytes} | totals
    if trouble:
        call.status = Unavailable.status
        reply |= {"error": " ".join(trouble), "status": Unavailable.status, "code": Unavailable.code}
    return reply
