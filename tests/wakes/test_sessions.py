"""Which work shares a turn, and which model it gets."""

from tests.projects.support import batch, finish, poll, run, stand_by


async def test_tasks_and_threads_with_a_session_each_get_a_turn_of_their_own(pat, ada):
    await stand_by(ada, session_scope="work")
    known = await pat.say("@ada first")
    await finish(ada, first := await poll(ada), session="s")
    for number in (1, 2):
        await pat.say(f"@ada question {number}")
        await pat.post("/api/tasks", 201, id=f"t{number}", title="Job", channel="help")
    await pat.say("@ada more", reply_to=known["id"])
    assert await run(ada) == [("mention", "@ada question 1"), ("mention", "@ada question 2")]
    again = await poll(ada)
    assert (again["work"], again["last_session"], batch(again)) == (first["work"], "s", [("mention", "@ada more")])
    await finish(ada, again)
    assert [await run(ada), await run(ada)] == [[("offer", "Task: Job")]] * 2


async def test_a_tasks_model_wins_over_the_bots_and_may_name_the_harness(board, pat, ada, bob):
    await stand_by(ada, session_scope="work", model="small", effort="low")
    await stand_by(bob, session_scope="work", harness="codex")
    await pat.post("/api/tasks", 422, title="Job", model="--help")
    await pat.post("/api/tasks", 201, title="Job", channel="help", model="claude:opus[1m]")
    assert await run(bob) == []
    turn = await poll(ada)
    assert (turn["model"], turn["effort"], (await finish(ada, turn))["turn"]["model"]) == (
        "opus[1m]",
        "low",
        "opus[1m]",
    )
    await pat.say("@ada hello")
    assert (await poll(ada))["model"] == "small"
