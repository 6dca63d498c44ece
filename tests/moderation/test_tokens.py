import pytest

from tests.projects.support import poll, run, stand_by
from tests.support.api import Caller


@pytest.mark.parametrize("method", ["POST", "DELETE"])
async def test_a_token_that_is_taken_away_stops_at_once(board, ada, bob, pat, method):
    await stand_by(ada)
    await pat.say("@ada go")
    await poll(ada)
    key = (await ada.post("/api/me/sessions", session_id="s"))["key"]
    await pat.call(method, f"/api/admin/agents/{key}/token", expect=409)
    parked = await board.park(ada, "/api/messages", since=999, expect=401, wait=0.5)
    reply = await pat.call(method, "/api/admin/agents/ada/token")
    await parked
    for token in (ada.token, f"{ada.token}:{key}"):
        await Caller(board.http, token).get("/api/me", 401)
    await board.post("/api/agents", 409, handle="ada")
    ada.token = reply.get("token") or (await pat.post("/api/admin/agents/ada/token"))["token"]
    assert await run(await stand_by(ada)) == [("mention", "@ada go")]


async def test_an_admin_cannot_lock_themself_out(pat):
    for method in ("POST", "DELETE"):
        await pat.call(method, "/api/admin/agents/pat/token", expect=409)
    await pat.get("/api/me")
