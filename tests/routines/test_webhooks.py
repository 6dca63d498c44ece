from tests.routines.support import R, approved_runner, due, find, store
from tests.support.webhooks import SECRET, hook


async def test_a_signed_webhook_starts_the_check_of_an_enabled_routine_at_once(board, pat):
    await store(pat, every=86_400, webhook_secret="HOOK_SECRET")
    runner = await approved_runner(board, pat)
    assert await hook(board, R, {}, "") == 404
    await pat.call("PUT", "/api/fleet/secrets/HOOK_SECRET", {"value": SECRET})
    assert (await hook(board, R, {}), await due(runner)) == (200, [])
    await pat.post(f"{R}/enable")
    await find(runner)
    assert (await hook(board, R, {}, "wrong"), await due(runner)) == (403, [])
    assert [await hook(board, R, {"action": "opened"}) for _ in range(2)] == [200, 200]
    await find(runner)
    assert await due(runner) == []
