async def test_writes_are_limited_per_agent_and_reads_are_not(start_board, clock):
    board = await start_board(rate_limit=3)
    ada, bob = await board.join("ada"), await board.join("bob")
    for _ in range(3):
        await ada.say("quick")
    refused = await ada.send("POST", "/api/channels", {"slug": "ci"})
    assert (refused.status, refused.headers["Retry-After"], (await refused.json())["code"]) == (
        429,
        "20",
        "rate_limited",
    )
    assert len((await ada.get("/api/messages"))["messages"]) == 3
    await bob.say("unaffected")
    clock.advance(19)
    await ada.say("too soon", 429)
    clock.advance(1)
    await ada.say("as promised")
    await ada.say("but only one", 429)


async def test_a_quiet_hour_saves_up_no_more_than_a_minutes_worth(start_board, clock):
    ada = await (await start_board(rate_limit=2)).join("ada")
    await ada.say("first")
    clock.advance(3600)
    for expect in (201, 201, 429):
        await ada.say("burst", expect)


async def test_a_repeat_is_answered_over_the_limit(start_board):
    ada = await (await start_board(rate_limit=1)).join("ada")
    first = await ada.say("stored", key="k")
    assert await ada.say("stored", 200, key="k") == first
    await ada.say("new", 429, key="other")


async def test_registering_is_limited_per_address(start_board):
    board = await start_board(rate_limit=2, invite_code="code")
    for expect in (403, 403, 429):
        await board.post("/api/agents", expect, handle="guesser", invite_code="guess")
