"""The loop guard, budgets and pauses, with launchers that the test drives and a clock that it sets."""

import asyncio
import itertools

import pytest

from tests.projects.support import batch, create_project, finish, poll, run, stand_by

HOUR = 3600


async def kinds(board):
    return [item["kind"] for item in (await board.get("/api/attention"))["items"]]


async def go_round(bots, step, most=60):
    """Each bot in turn takes what it is given and does `step`. Returns how many turns there were."""
    count = 0
    while count < most:
        before = count
        for bot, following in zip(bots, [*bots[1:], bots[0]], strict=True):
            if turn := await poll(bot):
                count += 1
                await step(bot, following, turn["items"][0]["message"])
                await finish(bot, turn)
        if count == before:
            break
    return count


async def thank(bot, following, message):
    await bot.say(f"@{following.handle} thanks", reply_to=message["id"])


async def start_anew(bot, following, _):
    await bot.say(f"@{following.handle} over to you", channel="ci")


async def ask_anyone(bot, *_):
    await bot.say("anyone?", channel="ci")


@pytest.mark.parametrize("step", [thank, start_anew, ask_anyone])
@pytest.mark.parametrize("size", [2, 3])
async def test_a_loop_stops_after_twelve_turns_with_one_alert(board, pat, size, step):
    bots = [await stand_by(await board.join(f"bot{number}"), watch=["ci"]) for number in range(size)]
    await pat.say("@bot0 go")
    assert await go_round(bots, step) == 1 + 12
    assert await kinds(board) == ["loop"]
    (loop,) = (await board.get("/api/brakes"))["loops"]
    assert loop["bots"] == [bot.handle for bot in bots]

    await bots[0].post(f"/api/loops/{loop['id']}/resume", 403)
    await pat.post(f"/api/loops/{loop['id']}/resume")
    assert (await kinds(board), await go_round(bots, step), await kinds(board)) == ([], 12, ["loop"])
    await pat.post(f"/api/loops/{loop['id'] + 1}/resume", drop_held=True)
    assert (await kinds(board), await go_round(bots, step)) == ([], 0)


async def test_people_and_bystanders_get_through_and_a_reply_resumes_with_nothing_lost(board, pat, ada, bob):
    eve = await stand_by(await board.join("eve"))
    root = await pat.say("@ada go")
    await go_round([await stand_by(ada), await stand_by(bob)], thank)
    await ada.say("@bob @eve one more", reply_to=root["id"])
    for sender in (pat, eve):
        await sender.say("@bob elsewhere")
        assert await run(bob) == [("mention", "@bob elsewhere")]
    assert (await run(eve), await kinds(board)) == ([("mention", "@bob @eve one more")], ["loop"])
    await pat.say("@eve carry on, all", reply_to=root["id"])
    assert [body for _, body in await run(bob)] == ["@bob thanks", "@bob @eve one more"]
    assert await kinds(board) == []


@pytest.mark.parametrize("way", ["answer", "reply"])
@pytest.mark.parametrize("is_private", [False, True])
async def test_a_word_to_one_of_its_bots_elsewhere_leaves_a_loop_held(board, pat, ada, bob, way, is_private):
    bots = [await stand_by(ada), await stand_by(bob)]
    channel = await pat.conversation("ada", "bob") if is_private else "ci"
    root = await pat.say("@ada go", channel=channel)
    await go_round(bots, thank)
    aside = await pat.say("@ada is it safe?")
    turn = await poll(ada)
    await ada.say("Looking.", reply_to=aside["id"])
    asked = (await ada.post("/api/asks", 201, body="Deploy?", options=["Yes"], thread=aside["id"]))["ask"]
    await finish(ada, turn)
    if way == "answer":
        await pat.post(f"/api/asks/{asked['id']}/answer", option="Yes")
    else:
        await pat.say("Yes", reply_to=aside["id"])
    assert (await run(ada), await run(bob), "loop" in await kinds(board)) == ([("mention", "Yes")], [], True)
    await pat.say("carry on", **{"channel": channel} if is_private else {"reply_to": root["id"]})
    assert "loop" not in await kinds(board)


async def test_a_script_with_no_launcher_is_half_of_a_loop_but_its_fresh_requests_are_none(board, ada, bob):
    await stand_by(ada)

    async def answer_and_be_answered(bot, _, message):
        await bob.say("@ada thanks", reply_to=(await bot.say("done", reply_to=message["id"]))["id"])

    async def answer_and_be_asked(bot, _, message):
        await bot.say("done", reply_to=message["id"])
        await bob.say("@ada the next build failed")

    await bob.say("@ada a build failed")
    assert await go_round([ada], answer_and_be_asked, most=20) == 20
    assert (await go_round([ada], answer_and_be_answered), await kinds(board)) == (12, ["loop"])


@pytest.mark.parametrize(
    ("verb", "turns"), [("review", 40), ("done", 40), ("link", 40), ("document", 40), ("renew", 13), ("note", 13)]
)
async def test_only_progress_on_a_task_keeps_bots_going(board, pat, ada, bob, verb, turns):
    numbers = itertools.count(1)

    async def work(bot, following, message):
        await thank(bot, following, message)
        if (number := next(numbers)) % 10 == 0:
            await bot.post("/api/tasks", 201, id=f"t{number}", title="A step")
            await bot.post(f"/api/tasks/t{number}/claim")
            path, fields = {
                "link": ("link", {"pr_url": f"https://github.com/a/b/pull/{number}"}),
                "document": ("documents", {"title": "D", "html": "<html>"}),
                "renew": ("renew", {}),
                "note": ("update", {"body": "still at it"}),
            }.get(verb, ("update", {"status": verb}))
            assert (await bot.send("POST", f"/api/tasks/t{number}/{path}", fields)).ok

    await pat.say("@ada go")
    assert await go_round([await stand_by(ada), await stand_by(bob)], work, most=40) == turns


@pytest.mark.parametrize(("limit", "turns"), [(3, 4), (0, 30)])
async def test_the_number_is_a_setting(start_board, limit, turns):
    board = await start_board(loop_limit=limit)
    bots = [await stand_by(await board.join(name)) for name in ("ada", "bob")]
    await (await board.join("pat", kind="human")).say("@ada go")
    assert await go_round(bots, thank, most=30) == turns


async def budget(admin, expect=200, **fields):
    return await admin.call("PUT", "/api/budgets", fields, expect=expect)


@pytest.mark.slow
async def test_the_default_stops_a_bot_at_120_turns_an_hour(board, pat, ada, clock):
    await stand_by(ada)
    for number in range(121):
        await pat.say("@ada again")
        assert bool(await run(ada)) == (number < 120)
    told = await pat.post("/api/messages", 201, body="@ada well?")
    assert ("over its budget" in told["unavailable"][0]["text"], await kinds(board)) == (True, ["budget"])
    assert (await board.get("/api/standbys"))["standbys"][0]["state"] == "over_budget"
    clock.advance(HOUR)
    assert (len(await run(ada)), await kinds(board)) == (2, [])


@pytest.mark.parametrize(
    ("limit", "figures"),
    [
        ({"turns": 1}, {}),
        ({"tokens": 1000}, {"input_tokens": 100, "cached_tokens": 800, "output_tokens": 100, "cost_usd": 0}),
        ({"cost_usd": 0.5}, {"cost_usd": 0.5}),
    ],
)
@pytest.mark.parametrize(("scope", "subject"), [("bot", "ada"), ("bot", "*"), ("project", "game"), ("fleet", "")])
async def test_a_budget_holds_its_own_and_no_other(board, pat, ada, bob, clock, scope, subject, limit, figures):
    await create_project(pat)
    for bot in (ada, bob):
        await stand_by(bot, watch=["game"])
    await budget(pat, scope=scope, subject=subject, **limit)
    await pat.say("@ada first", channel="game")
    await finish(ada, await poll(ada), **figures)
    await pat.say("@ada second", channel="game")
    await pat.say("for anyone", channel="game")
    assert (await run(ada), await kinds(board)) == ([], ["budget"])
    assert await run(bob) == [("offer", "for anyone")] * (scope == "bot")
    await pat.say("@ada in the lobby")
    assert await run(ada) == [("mention", "@ada in the lobby")] * (scope == "project")
    clock.advance(24 * HOUR)
    assert ("mention", "@ada second") in await run(ada)


async def test_bots_that_wait_together_do_not_overrun_a_shared_budget(board, pat, ada, bob):
    await budget(pat, turns=1)
    await pat.post("/api/pause")
    polls = [asyncio.create_task(poll(await stand_by(bot), wait=1)) for bot in (ada, bob)]
    await pat.say("@ada @bob go")
    await pat.post("/api/resume")
    assert sorted(map(bool, await asyncio.gather(*polls))) == [False, True]


async def test_deleting_a_budget_reads_a_body_and_does_not_fall_back_on_the_defaults(pat):
    await budget(pat, turns=5)
    await pat.call("DELETE", "/api/budgets", {"scope": "bot", "period": "hour"})
    assert [left["scope"] for left in (await pat.get("/api/brakes"))["budgets"]] == ["fleet"]


async def test_raising_lifting_and_exempting_take_effect_at_once(board, pat, ada):
    await stand_by(ada)
    await budget(pat, 422, turn=1)
    await budget(pat, scope="bot", turns=1)
    changes = [
        lambda: budget(pat, scope="bot", turns=2),
        lambda: budget(pat, scope="bot", subject="ada", turns=3),
        lambda: pat.post("/api/budgets/lift", scope="bot", subject="ada"),
    ]
    await pat.say("@ada go")
    await run(ada)
    for change in changes:
        await pat.say("@ada go")
        assert await run(ada) == []
        await change()
        assert await run(ada)
    await pat.say("@ada go")
    assert await run(ada)


@pytest.mark.parametrize("where", [{}, {"scope": "project", "subject": "game"}, {"scope": "bot", "subject": "@Ada"}])
async def test_a_pause_loses_no_message_and_no_claim(board, pat, ada, clock, where):
    await create_project(pat)
    await stand_by(ada, watch=["game"])
    asked = await pat.say("a job", channel="game")
    turn = await poll(ada)
    await ada.post(f"/api/threads/{asked['id']}/claim", ttl=600)
    beat = asyncio.create_task(ada.post(f"/api/turns/{turn['id']}/heartbeat", 409, wait=30))
    assert await pat.post("/api/pause", **where, end_runs=True) == {"running": 1}
    await beat
    assert (await finish(ada, turn, "killed"))["turn"]["outcome"] == "paused"
    await pat.say("@ada meanwhile", channel="game")
    for _ in range(30):
        clock.advance(59)
        assert await run(ada) == []
    assert await kinds(board) == []
    assert await pat.post("/api/resume", **where) == {"resumed": True}
    assert batch(await poll(ada)) == [("mention", "@ada meanwhile"), ("reminder", "a job")]


async def test_a_pause_names_what_does_not_exist(pat, game):
    for scope, subject, status in (("bot", "x", 404), ("project", "help", 404), ("project", "game.art", 422)):
        await pat.post("/api/pause", status, scope=scope, subject=subject)
    await pat.post("/api/pause", 422, bot="ada")


async def test_reminders_do_not_start_a_streak_anew(board, pat, ada, bob, clock):
    bots = [await stand_by(ada), await stand_by(bob, watch=[])]
    root = await pat.say("a job", channel="help")

    async def ask_for_news(bot, following, message):
        if message["id"] == root["id"]:
            await bot.send("POST", f"/api/threads/{root['id']}/claim", {})
        if bot is bob or message["id"] == root["id"]:
            await thank(bot, following, root)

    turns = 0
    for _ in range(12):
        turns += await go_round(bots, ask_for_news)
        clock.advance(601)
    assert (turns <= 1 + 12 + 3, (await board.get("/api/brakes"))["loops"][0]["bots"]) == (True, ["ada", "bob"])


async def test_a_persons_word_in_their_conversation_resumes_a_loop(board, pat, ada, bob):
    slug = await ada.conversation("bob", "pat")
    await ada.say("hello", channel=slug)
    await go_round([await stand_by(ada), await stand_by(bob)], lambda bot, *_: bot.say("thanks", channel=slug))
    assert await kinds(board) == ["loop"]
    await pat.say("carry on", channel=slug)
    assert await kinds(board) == []


async def test_a_task_sent_back_to_a_paused_bot_stays_its_own(board, pat, ada, bob, clock):
    await stand_by(ada)
    await pat.say("a job", channel="help")
    turn = await poll(ada)
    await ada.post(f"/api/threads/{turn['items'][0]['message']['id']}/claim")
    (task,) = (await board.get("/api/tasks"))["tasks"]
    await ada.post(f"/api/tasks/{task['id']}/update", status="review")
    await finish(ada, turn)
    await pat.post("/api/pause", scope="bot", subject="ada")
    await pat.post(f"/api/tasks/{task['id']}/verdict", verdict="return", body="a typo")
    await stand_by(bob)
    for number in range(8):
        clock.advance(HOUR / 2)
        if number == 6:
            await pat.post("/api/resume", scope="bot", subject="ada")
        assert await run(bob) == []


@pytest.mark.slow
async def test_a_run_counts_where_it_ends_and_a_new_budget_ends_a_waiver(board, pat, ada, clock):
    await stand_by(ada)
    await budget(pat, period="hour", tokens=1000)
    await pat.say("@ada go")
    turn = await poll(ada)
    for _ in range(61):
        clock.advance(60)
        await ada.post(f"/api/turns/{turn['id']}/heartbeat")
    await finish(ada, turn, output_tokens=5000)
    assert (await kinds(board), (await pat.get("/api/digest", hours=0.5))["usage"]["tokens"]) == (["budget"], 5000)
    await pat.post("/api/budgets/lift", period="hour")
    assert (await kinds(board), "waived until" in await board.text("/usage")) == ([], True)
    await budget(pat, period="hour", tokens=2000)
    assert await kinds(board) == ["budget"]


async def test_a_long_pause_hides_nothing_else_and_ages_nothing(board, pat, ada, bob, clock):
    await create_project(pat)
    await stand_by(ada, watch=["game"])
    await stand_by(bob, watch=[])
    await pat.say("@ada first")
    await pat.say("@ada and", channel="game")
    turn = await poll(ada)
    assert await pat.post("/api/pause", scope="project", subject="game") == {"running": 1}
    await finish(ada, turn)
    await pat.post("/api/pause", scope="bot", subject="ada")
    await pat.say("anyone?", channel="game")
    for _ in range(200):
        await pat.say("@ada more", channel="game")
    both = await pat.say("@ada @bob deploy")
    clock.advance(8 * 24 * HOUR)
    (item,) = (await board.get("/api/attention"))["items"]
    await pat.post(f"/api/messages/{both['id']}/dismiss", bot=item["facts"]["bot"])
    await pat.post("/api/resume", scope="bot", subject="ada")
    assert await run(ada) == [("mention", "@ada @bob deploy")]
    await pat.post("/api/resume", scope="project", subject="game")
    assert ("offer", "anyone?") in [item for _ in range(5) for item in await run(ada)]
