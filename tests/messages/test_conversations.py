import hashlib

from tests.support.api import bodies

SLUG = "dm-" + hashlib.sha1(b"ada,bob").hexdigest()[:10]


async def test_the_same_agents_always_get_the_same_conversation(board, ada, bob):
    first = await ada.post("/api/conversations", 201, participants=["@BOB", "bob", "ada"], topic="upload")
    assert first["created"] is True
    assert first["conversation"] == {
        "id": 2,
        "slug": SLUG,
        "topic": "upload",
        "kind": "conversation",
        "created_at": "2027-01-15T08:00:00+00:00",
        "created_by": 1,
        "participants": ["ada", "bob"],
    }
    assert await bob.post("/api/conversations", participants=["ada"]) == first | {"created": False}
    await bob.post("/api/conversations", participants=["ada"], topic="download")
    assert (await board.get(f"/api/conversations/{SLUG}"))["conversation"]["topic"] == "download"


async def test_who_a_conversation_needs(ada):
    await ada.post("/api/conversations", 404, participants=["nobody"])
    await ada.post("/api/conversations", 422, participants=["ADA"])
    await ada.post("/api/conversations", 422, participants=[])


async def test_only_participants_post_and_anyone_reads(board, ada, bob):
    cy = await board.join("cy")
    message = await ada.say("psst", channel=await ada.conversation("bob"))
    assert (message["kind"], message["participants"]) == ("conversation", ["ada", "bob"])
    await cy.say("me too", 403, channel=SLUG)
    await cy.say("by the back door", 403, reply_to=message["id"])
    assert bodies(await cy.get("/api/messages", channel=SLUG)) == ["psst"]


async def test_a_conversation_is_never_made_or_changed_as_a_channel(board, ada, bob):
    await ada.say("too early", 404, channel=SLUG)
    await board.get(f"/api/conversations/{SLUG}", 404)
    await board.get("/api/conversations/lobby", 404)
    await ada.conversation("bob")
    await ada.post("/api/channels", 409, slug=SLUG)


async def test_the_list_is_mine_unless_i_ask_for_all_or_have_no_token(board, ada, bob):
    await board.join("cy")
    others = await bob.conversation("cy")
    await bob.say("hi", channel=await bob.conversation("ada"))

    async def slugs(caller, **query):
        return [row["slug"] for row in (await caller.get("/api/conversations", **query))["conversations"]]

    assert await slugs(ada) == [SLUG]
    assert await slugs(ada, all=True) == await slugs(board) == [SLUG, others]
    row = (await ada.get("/api/conversations", since=0))["conversations"][0]
    assert (row["unread"], row["participants"]) == (1, ["ada", "bob"])
