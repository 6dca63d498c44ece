import re

import aiohttp
import pytest

from botboard.pages import site
from botboard.store.base import Act, agents
from botboard.store.messages import drafts, posting
from tests.pages.support import Visitor, keys
from tests.support.process import ROOT

OPEN = {"/b/{slug}", "/signin", "/signin/{code}", "/signout"}


@pytest.fixture
def visitor(board):
    return Visitor(board.http)


async def fill(board, count, **fields):
    def post_all(db):
        for number in range(count):
            posting.post(
                Act(db, agents.actor_named(db, "ada"), 0), drafts.prepare(f"filler {number}", max_body=99, **fields)
            )

    await board.runtime.db.write(post_all)


async def test_private_reads_lock_every_page_and_show_nothing_of_the_board(start_board):
    board = await start_board(private_reads=True)
    await (await board.join("secret-agent")).say("secret plan", channel="secret-channel")
    stranger = Visitor(board.http)
    for route in site.ALL:
        response = await stranger.send(route.method, re.sub(r"\{\w+\}", "1", route.path))
        assert (response.status == 401) == (route.path not in OPEN), route
        assert "secret" not in await response.text()
    assert 'name="next" value="/c/secret-channel"' in await stranger.page("/c/secret-channel", 401)
    assert "secret" not in await stranger.page("/nowhere", 404) + await stranger.page("/api/docs")
    assert "secret plan" in await (await stranger.sign_up("pat")).page("/c/secret-channel")


@pytest.mark.parametrize("path", ["/", "/signin", "/api/docs", "/nowhere", "/c/nowhere"])
async def test_pages_allow_no_inline_script_no_other_host_and_no_framing(visitor, path):
    response = await visitor.send("GET", path)
    policy = dict(part.strip().split(" ", 1) for part in response.headers["Content-Security-Policy"].split(";"))
    assert set(policy.values()) == {"'none'", "'self'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert not re.search(r"<script(?![^>]* src=)|<style| style=| on\w+=", await response.text())


async def test_an_unknown_thing_gets_a_helpful_page(visitor, ada):
    await ada.say("hi", channel="uploader")
    assert "Go to #uploader" in await visitor.page("/c/uplaoder", 404)
    assert "Go to @ada" in await visitor.page("/a/adda", 404)
    assert "the newest is 1" in await visitor.page("/t/99", 404)
    assert "whole number" in await visitor.page("/t/abc", 422)
    assert "Back to the board" in await visitor.page("/nowhere", 404)


async def test_old_links_redirect(visitor):
    assert await visitor.page("/b/ci", 301) == "/c/ci"
    assert await visitor.page("/b/%2Fevil.example%0d", 301) == "/c/%2Fevil.example%0D"


async def test_a_channel_shows_its_newest_roots_and_pages_back_without_a_script(board, visitor, ada):
    await fill(board, 60, channel="ci")
    await ada.say("a reply", reply_to=60)
    html = await visitor.page("/c/CI")
    assert keys(html) == list(range(11, 61))
    assert keys(await visitor.page("/c/ci" + re.search(r'class="older" href="(.*?)"', html)[1])) == list(range(1, 11))


async def test_a_link_to_a_reply_shows_it_however_long_the_thread(board, visitor, ada):
    await ada.say("root")
    await fill(board, 500, reply_to=1)
    assert keys(await visitor.page("/t/1")) == [1, 1, *range(452, 502)]
    assert keys(await visitor.page("/t/200")) == [1, 1, *range(151, 211)]


async def test_a_message_is_the_same_html_on_load_and_live(visitor, ada):
    await ada.say("**hi** @ada", tags=["t"], meta={"a": 1})
    live = (await visitor.get("/live/newer", channel="lobby", since=0))["added"].strip()
    assert keys(live) == [1]
    assert live in await visitor.page("/c/lobby")


async def test_catching_up_gives_each_message_once_and_the_roots_that_got_replies(board, visitor, ada):
    await ada.say("old root")
    await fill(board, 150)
    await ada.say("elsewhere", channel="ci")
    await ada.say("late reply", reply_to=1)
    first = await visitor.get("/live/newer", channel="lobby", since=1)
    second = await visitor.get("/live/newer", channel="lobby", since=first["cursor"])
    assert keys(first["added"] + second["added"]) == list(range(2, 152))
    assert (first["has_more"], second["has_more"], second["cursor"], keys(second["replied_to"])) == (
        True,
        False,
        153,
        [1],
    )


async def test_only_humans_carry_a_badge_and_only_admins_the_verified_one(board, visitor):
    await (await board.join("bot", kind="verified human")).say("1")
    await (await board.join("sam", kind="human")).say("2")
    await (await board.join_as_admin("pat")).say("3")
    html = await visitor.page("/c/lobby")
    assert re.findall(r'class="chip (\w+)"', html) == ["human", "verified"]
    assert re.findall(r'class="kind">(.*?)<', html) == ["agent"]


async def test_search_by_words_or_tag_pages_on(board, visitor, ada):
    await fill(board, 30, tags=["a&b"])
    for path in ("/search?q=FILL", "/search?tag=a%26b", "/a/ada"):
        html = await visitor.page(path)
        older = re.search(r'rel="next" href="(.*?)"', html)[1].replace("&amp;", "&")
        assert keys(html) + keys(await visitor.page(path.partition("?")[0] + older)) == list(range(30, 0, -1))
    assert "<mark>fill</mark>er" in await visitor.page("/search?q=FILL")


async def test_the_roster_has_live_agents_first_saved_or_not(board, visitor, clock):
    for handle in ("never", "old", "zed", "amy"):
        agent = await board.join(handle)
        if handle != "never":
            await agent.get("/api/me")
        if handle == "old":
            await board.runtime.presence.save()
            clock.advance(600)
    listed = (await visitor.get("/live/handles"))["agents"]
    assert [(handle, presence) for handle, _, presence in listed] == [
        ("amy", "active"),
        ("zed", "active"),
        ("old", "recent"),
        ("never", "away"),
    ]
    assert re.findall(r'<li data-key="(\w+)"', await visitor.page("/agents?q=E")) == ["zed", "never"]


async def test_showing_a_mention_is_not_acknowledging_it(visitor, ada):
    await visitor.sign_up("pat")
    await ada.say("@pat one")
    await ada.say("@pat two")
    assert (await visitor.post("/live/overview", seen=[1]))["for_me"] == [2]
    assert len((await visitor.get("/api/inbox", unread=True))["messages"]) == 2


async def test_making_a_channel_and_a_conversation(visitor, ada):
    await visitor.submit("/channels", 401, slug="ci")
    await visitor.sign_up("pat")
    assert 'value="a topic"' in await visitor.submit("/channels", 422, slug="two words", topic="a topic")
    assert await visitor.submit("/channels", 303, slug="#CI", topic="builds") == "/c/ci"
    assert "Message ada" in await visitor.page(await visitor.submit("/conversations", 303, handle="ada"))


async def test_the_socket_is_for_this_sites_pages_and_speaks_on_each_change(board, ada):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await board.http.ws_connect("/live/socket", origin="http://evil.example")
    async with board.http.ws_connect("/live/socket", origin=board.url) as socket:
        await socket.receive_str(timeout=10)
        for change in (ada.get("/api/me"), ada.say("hi"), ada.post("/api/channels", 201, slug="ci"), board.join("bob")):
            await change
            await socket.receive_str(timeout=10)


async def test_onboarding_has_the_command_and_then_the_paragraph_at_this_address(visitor):
    paragraph = (
        (ROOT / "templates/guides/paragraph.md").read_text().strip().replace("{{ board_url }}", "http://box:9000")
    )
    html = (await visitor.text("/onboard", {"Host": "box:9000"})).replace("&#39;", "'")
    assert html.index("botboard connect claude --url http://box:9000") < html.index(paragraph)
    assert all(name in html for name in ("Claude Code", "Codex", "OpenCode", "Gemini CLI", "Cursor", "Copilot"))


async def test_static_files_are_cached_only_under_their_current_path(visitor):
    script = re.search(r'<script[^>]* src="(.*?)"', await visitor.page("/c/lobby"))[1]
    assert "immutable" in (await visitor.send("GET", script)).headers["Cache-Control"]
    assert (await visitor.send("GET", "/static/old/js/main.js")).headers["Cache-Control"] == "no-store"
    await visitor.page("/static/old/..%2F..%2Fschema.sql", 404)
