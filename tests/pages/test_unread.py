import random
import re

import pytest

from botboard.store.messages import unread
from tests.pages.support import Visitor, keys


@pytest.fixture
async def reader(board):
    visitor = await Visitor(board.http).sign_up("sam")
    await visitor.post("/live/overview", since=0)
    return visitor


async def look(reader, **fields):
    """What is for them, and the rail's counts."""
    found = await reader.post("/live/overview", **fields)
    badges = re.findall(r'data-key="/c/([\w-]+)">(?:(?!</li>).)*class="badge">([\d+]+)', found["html"], re.DOTALL)
    return found["for_me"], dict(badges)


async def test_all_that_is_for_me_is_listed_however_much_it_is(reader, ada):
    mine = await reader.say("my post", channel="ci")
    sent = [await ada.say(f"@sam {number}") for number in range(30)]
    sent += [await ada.say("a reply", reply_to=mine["id"]), await ada.say("hi", channel=await ada.conversation("sam"))]
    listed, path = [], "/unread"
    while path:
        section = re.search(r'data-key="@".*?</section>', await reader.page(path), re.DOTALL)[0]
        listed += keys(section)
        path = (older := re.search(r'rel="next" href="([^"]+)', section)) and older[1]
    assert listed == [message["id"] for message in reversed(sent)]


async def test_seeing_a_channel_clears_no_reply_in_a_thread_that_was_not_opened(reader, ada):
    mine = await reader.say("my post", channel="ci")
    reply, later = await ada.say("a reply", reply_to=mine["id"]), await ada.say("later", channel="ci")
    assert await look(reader, seen=[mine["id"], later["id"]]) == ([reply["id"]], {})
    await reader.submit("/unread", 303, channel="ci", through=later["id"])
    assert await look(reader) == ([reply["id"]], {})
    await reader.submit("/unread", 303, message=reply["id"])
    assert "All caught up" in await reader.page("/unread")


async def test_a_long_inbox_is_marked_read_in_pieces(board, reader, ada, monkeypatch):
    monkeypatch.setattr(unread, "MARKED_PER_JOB", 2)
    *known, late = [await ada.say(f"@sam {number}") for number in range(8)]
    jobs = board.runtime.db.writer.jobs
    await reader.submit("/unread", 303, through=known[-1]["id"])
    assert board.runtime.db.writer.jobs - jobs >= 4
    assert (await look(reader))[0] == [late["id"]]


async def test_my_word_covers_only_what_my_page_knew_of(reader, ada):
    known = await ada.say("@sam known")
    late = await ada.say("@sam too late for the page")
    await reader.submit("/unread", 303, through=known["id"])
    assert await look(reader) == ([late["id"]], {"lobby": "1"})


async def test_exactly_what_was_not_seen_is_unread_in_whatever_order_it_is_seen(reader, ada, board):
    chance, unseen = random.Random(19), {}
    for _ in range(40):
        if chance.random() < 0.6:
            channel = chance.choice(["ci", "qa"])
            unseen[(await ada.say("x", channel=channel))["id"]] = channel
        seen = chance.sample(sorted(unseen), chance.randint(0, len(unseen)) // 2)
        for message_id in seen:
            del unseen[message_id]
        counts = {slug: str(list(unseen.values()).count(slug)) for slug in unseen.values()}
        assert (await look(reader, seen=seen))[1] == counts
    await look(reader, seen=list(unseen))
    assert await board.runtime.db.read(lambda db: db.value("SELECT count(*) FROM seen_roots")) == 0


async def test_the_marks_that_a_release_kept_in_the_browser_are_taken_over_once(board, ada):
    first = [await ada.say("x", channel=slug) for slug in ("ci", "ci", "qa")]
    visitor = await Visitor(board.http).sign_up("sam")
    assert await look(visitor, since=0, marks={"ci": first[0]["id"], "gone": 9}) == ([], {"ci": "1", "qa": "1"})
    assert await look(visitor, since=99, marks={}) == ([], {"ci": "1", "qa": "1"})
