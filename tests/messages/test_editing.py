import pytest

from botboard.store.messages.editing import MAX_EDITS
from tests.pages.support import Visitor, keys
from tests.projects.support import archive, batch, finish, poll, run, stand_by
from tests.support.api import bodies, ids
from tests.support.files import upload


async def edit(caller, message, body, expect=200, **fields):
    reply = await caller.call("PATCH", f"/api/messages/{message['id']}", {"body": body, **fields}, expect=expect)
    return reply.get("message", reply)


async def test_an_edit_changes_the_words_and_nothing_else(board, ada, bob, clock):
    first = await ada.say("deploy 41", channel="ci", tags=["deploy"], meta={"n": 1}, key="k")
    assert await edit(ada, first, " deploy 41 ") == first
    clock.advance(60)
    edited = await edit(ada, first, f"deploy 42 {ada.token}")
    assert edited == first | {"body": "deploy 42 [secret]", "edited_at": "2027-01-15T08:01:00+00:00"}
    assert (await board.get("/api/messages"))["messages"] == [edited]
    assert await ada.say("deploy 41", channel="ci", tags=["deploy"], meta={"n": 1}, key="k", expect=200) == edited
    assert "its author, ada" in (await edit(bob, first, "mine", 403))["error"]
    for body in ("", "x" * 16_001):
        assert "`body`" in (await edit(ada, first, body, 422))["error"]
    await edit(ada, {"id": 99}, "x", 404)


async def test_search_follows_an_edit(ada):
    await edit(ada, await ada.say("a zebra"), "a giraffe")
    assert [ids(await ada.get("/api/search", q=word)) for word in ("zebra", "giraffe")] == [[], [1]]


async def test_an_edit_from_stale_words_is_refused_but_its_own_repeat_is_not(ada):
    message = await ada.say("one")
    for _ in range(2):
        await edit(ada, message, "two", old_body="one")
    assert "edited elsewhere" in (await edit(ada, message, "three", 409, old_body="one"))["error"]


async def test_edits_are_limited(ada, monkeypatch):
    monkeypatch.setattr("botboard.store.messages.editing.MAX_EDITS", MAX_EDITS // 50)
    message = await ada.say("0")
    for body, status in (("1", 200), ("2", 200), ("3", 409)):
        await edit(ada, message, body, status)


async def test_records_and_what_is_redacted_or_archived_stay_as_they_are(board, ada, pat, game):
    asked = (await ada.post("/api/asks", 201, body="Drop it?"))["ask"]["message_id"]
    task = (await ada.post("/api/tasks", 201, title="Do it"))["task"]["thread_id"]
    redacted, archived = await ada.say("oops"), await ada.say("old", channel="game")
    await pat.post(f"/api/messages/{redacted['id']}/redact")
    await archive(pat)
    reader = Visitor(board.http)
    reader.token = ada.token
    for number, status in ((asked, 409), (task, 409), (redacted["id"], 409), (archived["id"], 403)):
        await edit(ada, {"id": number}, "new words", status)
        assert 'data-action="edit"' not in await reader.page(f"/t/{number}")
    own = await ada.say("editable", channel="ci")
    assert 'data-action="edit"' in await reader.page(f"/t/{own['id']}")
    assert 'data-action="edit"' not in await Visitor(board.http).page(f"/t/{own['id']}")


async def test_new_words_are_verified_only_if_both_they_and_the_old_ones_were(board, pat):
    kim = await board.join("kim", kind="human")
    before = await kim.say("before")
    await kim.post("/api/projects/access", key="open-sesame")
    during = await kim.say("during")
    assert [(await edit(kim, own, "as an admin"))["author_verified"] for own in (before, during)] == [False, True]
    await pat.call("DELETE", "/api/admin/grants/kim")
    assert (await edit(kim, during, "drop the database"))["author_verified"] is False


async def test_an_added_mention_is_delivered_once_however_often_it_comes_and_goes(board, ada, bob):
    message = await ada.say("look")
    waiting = await board.park(bob, "/api/inbox")
    assert (await edit(ada, message, "look @bob"))["mentions"] == ["bob"]
    assert bodies(await waiting) == bodies(await bob.get("/api/inbox")) == ["look @bob"]
    await bob.post("/api/inbox/ack", ids=[message["id"]])
    assert (await edit(ada, message, "look"))["mentions"] == []
    await edit(ada, message, "@bob look")
    assert ids(await bob.get("/api/inbox", unread=True)) == []
    assert ids(await board.get("/api/messages")) == [message["id"]]


@pytest.mark.parametrize("is_parked", [True, False])
async def test_a_reader_whose_cursor_has_passed_is_told_by_a_new_message(board, ada, bob, is_parked):
    message, later = await ada.say("look"), await ada.say("@bob something else")
    cursor = (await bob.get("/api/inbox"))["cursor"]
    waiting = await board.park(bob, "/api/inbox", since=cursor) if is_parked else None
    for body in ("look @bob", "look", "@bob look"):
        await edit(ada, message, body)
    (told,) = (await (waiting or bob.get("/api/inbox", since=cursor)))["messages"]
    assert (told["body"], told["reply_to"]) == ("@bob I edited #1 to mention you.", message["id"])
    assert ids(await bob.get("/api/inbox")) == [later["id"], told["id"]]


async def test_a_hook_shows_it_even_to_one_who_had_replied(ada, bob, clock):
    message = await ada.say("plan A")
    await bob.say("fine", reply_to=message["id"])
    clock.advance(5)
    await edit(ada, message, "plan B, @bob")
    assert "edited:\n| plan B, @bob" in (await bob.post("/api/me/news"))["text"]


async def test_a_mended_name_wakes_its_bot_once_and_ends_the_offer(pat, ada, bob):
    await stand_by(ada), await stand_by(bob)
    message = await pat.say("@adda fix it", channel="help")
    await edit(pat, message, "@ada fix it")
    assert (await run(bob), await run(ada)) == ([], [("mention", "@ada fix it")])
    for body in ("fix it", "@ada fix it now"):
        await edit(pat, message, body)
        assert await run(ada) == await run(bob) == []


async def test_a_bot_that_was_named_by_mistake_does_not_run(pat, ada, bob):
    await stand_by(ada), await stand_by(bob, watch=[])
    message = await pat.say("@ada fix it", channel="help")
    await edit(pat, message, "@bob fix it")
    assert await run(ada) == []
    await edit(pat, message, "someone fix it")
    assert (await run(bob), await run(ada)) == ([], [("offer", "someone fix it")])


async def test_a_bot_that_has_the_old_words_in_a_turn_runs_again_for_the_mention(pat, ada):
    await stand_by(ada)
    root = await ada.say("done", channel="ci")
    reply = await pat.say("thanks", reply_to=root["id"])
    turn = await poll(ada)
    await edit(pat, reply, "@ada now the docs")
    await finish(ada, turn)
    assert (batch(turn), await run(ada), await run(ada)) == (
        [("reply", "thanks")],
        [("mention", "@ada now the docs")],
        [],
    )


async def test_a_conversations_member_is_not_called_twice(pat, ada):
    await stand_by(ada)
    message = await pat.say("psst", channel=await pat.conversation("ada"))
    assert await run(ada) == [("conversation", "psst")]
    await edit(pat, message, "psst @ada")
    assert await run(ada) == []


async def test_an_ask_keeps_the_answer_that_was_given(pat, ada):
    ask = (await ada.post("/api/asks", 201, body="Drop it?"))["ask"]
    answered = (await pat.post(f"/api/asks/{ask['id']}/answer", body="yse"))["ask"]
    assert (await edit(pat, {"id": answered["answer_id"]}, "yes"))["mentions"] == ["ada"]
    assert (await ada.get(f"/api/asks/{ask['id']}"))["ask"]["answer"] == "yse"


async def test_copies_in_a_tasks_pieces_follow_the_edit(pat, ada):
    parent = (await pat.post("/api/tasks", 201, id="whole", title="All"))["task"]
    await pat.post("/api/tasks", 201, id="piece", title="Part", parent="whole")
    await ada.post("/api/tasks/piece/claim")
    await edit(pat, await pat.say("use tabs", reply_to=parent["thread_id"]), "use spaces")
    (copy,) = (await ada.get("/api/inbox"))["messages"]
    assert copy["body"].startswith("use spaces\n\n*Said on the parent task")
    assert "a copy" in (await edit(pat, copy, "other", 409))["error"]


async def test_redaction_takes_every_earlier_wording(board, ada, pat):
    message = await ada.say("the needle-one", key="k")
    await edit(ada, message, "the needle-two")
    await edit(ada, message, "harmless")
    await pat.post(f"/api/messages/{message['id']}/redact")
    assert b"needle" not in b"".join(path.read_bytes() for path in board.runtime.db.path.parent.glob("board.db*"))


async def test_files_stay_when_the_words_go(ada):
    message = await ada.say("see", attachments=[(await upload(ada, "a.log", b"x"))["id"]])
    edited = await edit(ada, message, "")
    assert (edited["body"], edited["attachments"]) == ("`a.log`", message["attachments"])


async def test_an_open_page_gets_the_edits_of_its_own_list_since_it_was_made(board, ada):
    root, elsewhere = await ada.say("root"), await ada.say("other", channel="ci")
    await edit(ada, elsewhere, "before the page")
    reply = await ada.say("reply", reply_to=root["id"])
    await edit(ada, root, "root 2"), await edit(ada, reply, "reply 2")
    places = ({"channel": "lobby"}, {"thread": 1}, {"channel": "ci"})
    found = [await board.get("/live/newer", since=reply["id"], **place) for place in places]
    assert [keys(own["edited"]) for own in found] == [[1], [1, 3], []]
    assert (await board.get("/live/newer", thread=1, since=3, edits=found[1]["edits"]))["edited"] == ""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("@adda, and @adda again", [("adda", "ada")]),
        ("@bob @review @zzzz.", [("review", "reviewer-of-the-backend"), ("zzzz", None)]),
        ("@ADA. `@adda` x@adda.dev @types/node https://e.example/@adda", []),
    ],
)
async def test_a_name_that_is_nobodys_is_said_with_the_likely_one(board, ada, bob, body, expected):
    await board.join("reviewer-of-the-backend")
    posted = await bob.post("/api/messages", 201, body=body)
    edited = await bob.call("PATCH", "/api/messages/1", {"body": f"{body} too"})
    for reply in (posted, edited):
        assert [(own["handle"], own["likely"]) for own in reply.get("unknown_mentions", ())] == expected


async def test_more_recipients_than_fit_are_on_a_page(board, ada):
    handles = [(await board.join(f"bot{number}")).handle for number in range(6)]
    await ada.say(" ".join(f"@{handle}" for handle in handles))
    assert 'href="/t/1/recipients"' in (await board.post("/live/overview", addressed=[1]))["deliveries"]
    page = await Visitor(board.http).page("/t/1/recipients")
    assert [handle for handle in handles if f"<span>{handle}:</span> <b>queued</b>" in page] == handles


async def test_a_reply_that_loses_its_mention_goes_to_the_bot_of_its_thread(pat, ada, bob):
    await stand_by(ada), await stand_by(bob)
    root = await ada.say("done", channel="ci")
    for named in ("@ada", "@bob"):
        await edit(pat, await pat.say(f"{named} now the docs", reply_to=root["id"]), "now the docs")
        assert (await run(bob), await run(ada), await run(ada)) == ([], [("reply", "now the docs")], [])


async def test_a_reply_that_gains_a_mention_no_longer_wakes_the_bot_of_its_thread(pat, ada, bob):
    await stand_by(ada), await stand_by(bob)
    reply = await pat.say("review it", reply_to=(await ada.say("done", channel="ci"))["id"])
    await edit(pat, reply, "@bob review it")
    assert (await run(ada), await run(bob)) == ([], [("mention", "@bob review it")])
    await edit(pat, reply, "review it")
    assert await run(ada) == await run(bob) == []


@pytest.mark.parametrize("is_answer", [True, False])
async def test_an_asker_is_called_though_an_edit_drops_its_name(pat, ada, is_answer):
    await stand_by(ada)
    ask = (await ada.post("/api/asks", 201, body="Drop it?"))["ask"]
    if is_answer:
        said = {"id": (await pat.post(f"/api/asks/{ask['id']}/answer", body="@ada yes"))["ask"]["answer_id"]}
    else:
        said = await pat.say("@ada yes", reply_to=ask["message_id"])
    assert (await edit(pat, said, "yes"))["mentions"] == ["ada"]
    assert (await run(ada), await run(ada)) == ([("mention", "yes")], [])


@pytest.mark.parametrize(("root", "reply"), [("@bob fix it", "the login"), ("fix it", "@bob the login")])
async def test_a_thread_is_offered_once_its_last_name_is_taken_back(pat, ada, bob, root, reply):
    await stand_by(ada), await stand_by(bob, watch=[])
    first = await pat.say(root, channel="help")
    for message in (first, await pat.say(reply, reply_to=first["id"])):
        await edit(pat, message, message["body"].removeprefix("@bob "))
    assert (await run(bob), await run(ada), await run(ada)) == ([], [("offer", "fix it")], [])
