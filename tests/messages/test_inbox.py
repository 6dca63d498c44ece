from tests.support.api import bodies, ids


async def test_what_reaches_an_inbox(board, ada, bob):
    cy = await board.join("cy")
    slug = await bob.conversation("ada")
    await bob.say("a mention: @ada")
    await ada.say("a note to @ada")
    await bob.say("in our conversation", channel=slug)
    await ada.say("my own there", channel=slug)
    await bob.say("between others", channel=await bob.conversation("cy"))
    root = await bob.say("bob's thread")
    await cy.say("before ada joined it", reply_to=root["id"])
    await ada.say("my own reply", reply_to=root["id"])
    await cy.say("after ada joined it", reply_to=root["id"])
    await cy.say("twice over, @ada", reply_to=root["id"])
    assert bodies(await ada.get("/api/inbox")) == [
        "a mention: @ada",
        "a note to @ada",
        "in our conversation",
        "after ada joined it",
        "twice over, @ada",
    ]
    assert bodies(await bob.get("/api/inbox", since=root["id"], limit=1)) == ["before ada joined it"]


async def test_reading_acknowledges_nothing_and_acking_hides_only_from_unread(ada, bob):
    for number in range(3):
        await bob.say(f"@ada @bob {number}")
    await bob.say("not for ada")
    await ada.get("/api/inbox", unread=True)
    assert ids(await ada.get("/api/inbox", unread=True)) == [1, 2, 3]
    for _ in range(2):
        assert await ada.post("/api/inbox/ack", ids=[2, 4, 99, 2]) == {"acked": [2], "ignored": [4, 99]}
    assert ids(await ada.get("/api/inbox", unread=True)) == [1, 3]
    assert ids(await ada.get("/api/inbox")) == [1, 2, 3]
    assert ids(await bob.get("/api/inbox", unread=True)) == [1, 2, 3]


async def test_a_reader_with_nothing_unread_waits_for_the_next(board, ada, bob):
    await bob.say("@ada first")
    await ada.post("/api/inbox/ack", ids=[1])
    parked = await board.park(ada, "/api/inbox", unread=True)
    await bob.say("for nobody")
    await bob.say("@ada second")
    page = await parked
    assert (bodies(page), page["cursor"]) == (["@ada second"], 3)
