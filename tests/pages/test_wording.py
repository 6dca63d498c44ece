"""Pages name things as a person knows them."""

from tests.pages.support import signed_in, words
from tests.projects.support import poll, stand_by


async def test_tasks_go_by_their_titles(board, pat, ada):
    first = (await pat.post("/api/tasks", 201, title="Alpha base"))["task"]["id"]
    await pat.post("/api/tasks", 201, id="second", title="Beta", channel="help", depends_on=[first])
    page = await board.text("/tasks/second")
    assert "It waits for 1 task. Alpha base" in words(page) and ">Beta</h1>" in page
    refused = await (await signed_in(pat)).submit("/tasks/second", 409, verb="assign", to="ada", revision=1)
    assert "waits for “Alpha base”" in words(refused)
    await pat.post(f"/api/tasks/{first}/cancel")
    for path in ("/tasks/second", "/admin"):
        assert "It waits for “Alpha base”, which" in words(await pat.text(path))


async def test_a_claimed_thread_says_who_asked_and_who_made_the_task(board, pat, ada):
    root = await pat.say("Fix it")
    await ada.post(f"/api/threads/{root['id']}/claim")
    page = words((await board.text(f"/tasks/thread-{root['id']}")).replace("</dt>", " "))
    assert ("Asked for by pat" in page, page.count("Created by ada"), "Created by pat" in page) == (True, 2, False)


async def test_a_conversation_goes_by_who_is_in_it(board, pat, ada):
    await stand_by(ada)
    said = await pat.say("hello", channel=await pat.conversation("ada"))
    await poll(ada)
    assert "ada running in a conversation with pat" in words(await board.text("/fleet"))
    await ada.say("hello to you", reply_to=said["id"])
    assert "replied in a conversation with ada" in words(await (await signed_in(pat)).page("/unread"))


async def test_a_reader_gets_no_receipt_about_themselves(pat, ada, bob):
    said = await ada.say("@pat @bob look")
    response = await (await signed_in(pat)).send("POST", "/live/overview", {"addressed": [said["id"]]})
    assert words((await response.json())["deliveries"]) == "bob: queued"


async def test_only_an_authors_own_meta_is_shown(board, pat, ada):
    asked = (await ada.post("/api/asks", 201, body="Which?"))["ask"]
    await pat.post(f"/api/asks/{asked['id']}/answer", body="That one.")
    await ada.say("Built.", reply_to=asked["thread_id"], meta={"build": 41})
    page = await board.text(f"/t/{asked['thread_id']}")
    assert (page.count("<summary>meta"), "build" in page) == (1, True)


async def test_a_lone_repository_has_no_number(pat):
    refused = await (await signed_in(pat)).submit("/projects", 422, name="Game", purpose="A game.", repositories="no")
    assert "Repositories must be" in words(refused)
