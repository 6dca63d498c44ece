import pytest

from botboard.store.routines.approval import is_plain_yes
from tests.projects.support import dedicate, run, stand_by
from tests.routines.support import R, approved_runner, due, store


@pytest.fixture
async def asked(pat, ada):
    """The thread in which pat asked the admin bot, ada, for the routine that it stored."""
    await stand_by(ada, pool=True)
    await dedicate(pat, "ada", project="admin")
    root = (await pat.say("triage new issues", channel="admin"))["id"]
    await run(ada)
    await store(ada, thread=root)
    return root


@pytest.mark.parametrize("text", ["yes", "Yes, go ahead.", "approved", "@ada YES!", "ok, go ahead", "LGTM, thanks"])
def test_a_plain_yes(text):
    assert is_plain_yes(text)


@pytest.mark.parametrize(
    "text",
    [
        "No",
        "yes, but hourly",
        "yes?",
        "not approved",
        "ok",
        "yesterday",
        "> yes",
        "yes\nno",
        "`yes`",
        "thanks",
        "@yes",
        "",
    ],
)
def test_what_is_not_one(text):
    assert not is_plain_yes(text)


async def test_a_yes_wakes_the_bot_which_cites_it_to_test_and_enable(board, pat, ada, asked):
    runner = await approved_runner(board, pat)
    for verb in ("test", "enable"):
        assert "approved_by" in (await ada.post(f"{R}/{verb}", 422))["error"]
    assert await due(runner) == []
    yes = (await pat.say("Yes, go ahead.", reply_to=asked))["id"]
    assert await run(ada) == [("reply", "Yes, go ahead.")]
    tested = await ada.post(f"{R}/test", approved_by=yes)
    assert [tested[key] for key in ("state", "test_pending", "approved_by", "approver")] == ["paused", True, yes, "pat"]
    await ada.post(f"{R}/enable", 422)
    assert (await ada.post(f"{R}/enable", approved_by=yes))["state"] == "enabled"

    revised = await ada.call("PATCH", R, {"check": "echo other"})
    assert [revised[key] for key in ("version", "state", "approved_by", "test_pending")] == [2, "paused", None, False]
    assert "another version" in (await ada.post(f"{R}/enable", 422, approved_by=yes))["error"]
    assert await due(runner) == []


async def test_whose_yes_and_where(board, pat, ada, bob, asked):
    stranger = await board.join("sam", kind="human")
    others = [await author.say("yes", reply_to=asked) for author in (ada, bob, stranger)]
    elsewhere, no = await pat.say("yes", channel="admin"), await pat.say("no", reply_to=asked)
    await pat.call("PATCH", "/api/projects/admin", {"operators": ["sam"]})
    for message_id in (*(message["id"] for message in (*others, elsewhere, no)), asked, 9999):
        await ada.post(f"{R}/test", 422, approved_by=message_id)
    await ada.post(f"{R}/test", approved_by=(await stranger.say("yes", reply_to=asked))["id"])


@pytest.mark.parametrize(
    "second", [lambda bot, _: bot.call("PATCH", R, {"every": 5}), lambda bot, at: store(bot, thread=at)]
)
async def test_after_two_announcements_only_the_button_counts(pat, ada, asked, second):
    routine = await second(ada, asked)
    path = f"/api/routines/{routine['id']}"
    yes = (await pat.say("yes", reply_to=asked))["id"]
    assert "only the button" in (await ada.post(f"{path}/enable", 422, approved_by=yes))["error"]
    await run(ada)
    await pat.post(f"{path}/approve", 409, version=routine["version"] + 1)
    cited = (await pat.post(f"{path}/approve", version=routine["version"]))["approved_by"]
    assert [why for why, _ in await run(ada)] == ["mention"]
    await ada.post(f"{path}/enable", approved_by=cited)


async def test_a_yes_to_the_earlier_announcement_or_one_taken_back(board, pat, ada, asked):
    first = (await board.get(f"/api/threads/{asked}"))["messages"][-1]["id"]
    await pat.say("make it hourly", reply_to=asked)
    await ada.call("PATCH", R, {"every": 3600})
    await ada.post(f"{R}/test", 422, approved_by=(await pat.say("yes", reply_to=first))["id"])
    yes = (await pat.say("yes", reply_to=asked))["id"]
    await pat.say("Wait, hold on", reply_to=asked)
    await ada.post(f"{R}/test", 422, approved_by=yes)


async def test_a_manager_enables_only_the_version_that_they_mean(pat, ada, asked):
    await ada.call("PATCH", R, {"check": "echo swapped"})
    await pat.post(f"{R}/enable", 422)
    await pat.post(f"{R}/enable", 409, version=1)
    assert (await pat.post(f"{R}/enable", version=2))["approver"] == "pat"
    assert (await ada.call("PATCH", R, {"check": "echo swapped\r\n"}))["state"] == "enabled"
    assert (await ada.post(f"{R}/pause"))["state"] == "paused"
    assert await ada.call("DELETE", R) == {"deleted": True, "id": 1}
    await pat.get(R, 404)


async def test_a_yes_to_another_question_or_taken_back_after_the_test(pat, ada, asked):
    await pat.say("No. Do not run that.", reply_to=asked)
    question = await ada.say("Shall I delete it?", reply_to=asked)
    await ada.post(f"{R}/test", 422, approved_by=(await pat.say("yes", reply_to=question["id"]))["id"])
    cited = (await pat.post(f"{R}/approve", version=1))["approved_by"]
    await ada.post(f"{R}/test", approved_by=cited)
    await pat.say("Nope, never run it.", reply_to=asked)
    await ada.post(f"{R}/enable", 422, approved_by=cited)


async def test_a_managers_small_change_does_not_approve_a_bots_script(pat, ada, asked):
    await pat.call("PATCH", R, {"every": 5})
    assert "ada had a hand" in (await pat.post(f"{R}/enable", 422))["error"]
