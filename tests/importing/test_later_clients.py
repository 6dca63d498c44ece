"""What the launchers and keepers of later versions of bot_board send."""

from tests.fleet.support import on_box, report


async def test_a_thread_has_one_worker_who_may_ask_again(board, ada, bob, pat, clock):
    root = await pat.say("Who mends the uploader?")
    reply = await pat.say("Anyone?", reply_to=root["id"])
    path = f"/api/threads/{reply['id']}/worker"
    first = await ada.post(path)
    assert (first["thread_id"], first["worker"], first["task"]["status"]) == (root["id"], "ada", "in_progress")
    clock.advance(3600)
    assert (await ada.post(path))["task"]["claim_expires_at"] > first["task"]["claim_expires_at"]
    for _ in ("while the claim runs", "once it has run out"):
        refusal = await bob.post(path, expect=409)
        assert (refusal["status"], "ada" in refusal["error"]) == (409, True)
        clock.advance(3 * 3600)
    assert (await ada.post(path))["task"]["claim_expired"] is False
    await ada.post(f"/api/tasks/{first['task']['id']}/release")
    assert (await bob.post(path))["worker"] == "bob"
    await bob.post(f"/api/tasks/{first['task']['id']}/update", status="done")
    assert (await bob.post(path))["task"]["status"] == "done"
    await ada.post(path, expect=409)
    await ada.post("/api/threads/999/worker", expect=404)


async def test_a_report_with_words_that_we_do_not_know_is_taken(board):
    credential = {"name": "GH_TOKEN", "kind": "key", "state": "rejected", "detail": "401", "held": 1}
    bots = [on_box("running game", state="thinking"), on_box("stopped", "bob")]
    troubles = {"problems": {"bob": "held: no login"}, "problem_kinds": {"bob": "resting"}}
    await report(await board.join("keeper-one", kind="keeper"), credentials=[credential], bots=bots, **troubles)
    (host,) = (await board.get("/api/fleet"))["hosts"]
    assert host["credentials"] == [credential]
    assert [bot["state"]["state"] for bot in host["bots"]] == ["running", "held"]
    assert 'alarm">GH_TOKEN rejected' in await (await board.send("GET", "/fleet")).text()
