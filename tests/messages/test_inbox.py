import pytest

from tests.projects.support import finish, poll, run, stand_by
from tests.support.api import Caller, bodies, ids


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


async def delivered(board, message):
    found = (await board.get(f"/api/messages/{message['id']}/deliveries"))["deliveries"]
    return {own["handle"]: (own["state"], own["reply_id"]) for own in found}


@pytest.mark.parametrize("way", ["to it", "to the root", "in the channel", "in a conversation", "with a question"])
async def test_a_reply_shows_without_an_ack_and_the_inbox_keeps_the_message(board, ada, bob, pat, way):
    channel = await ada.conversation("bob", "pat") if way == "in a conversation" else "ci"
    root = await pat.say("a thread", channel=channel)
    said = await ada.say("@bob @pat is it green?", reply_to=root["id"])
    for elsewhere, body in (("other", "@ada unrelated"), ("ci", "unrelated")):
        await bob.say(body, channel=elsewhere)
    assert await delivered(board, said) == {"bob": ("queued", None), "pat": ("queued", None)}
    for recipient in (bob, pat):
        if way == "with a question":
            reply_id = (await recipient.post("/api/asks", 201, body="Which?", thread=said["id"]))["ask"]["message_id"]
        else:
            place = {"to it": {"reply_to": said["id"]}, "to the root": {"reply_to": root["id"]}}.get(way)
            body = "@ada yes" if way == "in the channel" else "yes"
            reply_id = (await recipient.say(body, **place or {"channel": channel}))["id"]
        assert (await delivered(board, said))[recipient.handle] == ("queued", reply_id)
        assert said["id"] in ids(await recipient.get("/api/inbox", unread="true"))
    page = await board.text(f"/t/{said['id']}/recipients")
    assert (page.count("<b>replied</b>"), "queued" in page) == (2, False)


async def test_a_reply_in_mid_run_neither_causes_nor_skips_a_run(board, ada, bob):
    await stand_by(bob)
    root = await ada.say("@bob start")
    turn = await poll(bob)
    later = await ada.say("@bob and this too", reply_to=root["id"])
    await bob.post(f"/api/threads/{root['id']}/claim")
    assert await delivered(board, later) == {"bob": ("queued", None)}
    reply = await bob.say("on it", reply_to=root["id"])
    assert [await delivered(board, own) for own in (root, later)] == [
        {"bob": (state, reply["id"])} for state in ("shown", "queued")
    ]
    await bob.post(f"/api/tasks/thread-{root['id']}/update", status="done")
    await finish(bob, turn)
    assert (await run(bob), await run(bob)) == ([("mention", later["body"])], [])
    assert await delivered(board, later) == {"bob": ("handled", None)}


async def test_an_edit_keeps_a_reply_unless_it_is_what_called_the_replier(board, ada, bob, pat):
    said = await ada.say("@pat plan A")
    replies = [await agent.say("fine", reply_to=said["id"]) for agent in (pat, bob)]
    await ada.call("PATCH", f"/api/messages/{said['id']}", {"body": "@pat plan A, @bob"})
    assert await delivered(board, said) == {"pat": ("queued", replies[0]["id"]), "bob": ("queued", None)}


async def test_a_session_replies_for_its_connection(board, ada, bob):
    key = (await bob.post("/api/me/sessions", session_id="one"))["key"]
    said = await ada.say("@bob is it green?")
    reply = await Caller(bob.http, f"{bob.token}:{key}").say("yes", reply_to=said["id"])
    assert (await delivered(board, said))["bob"] == ("queued", reply["id"])
