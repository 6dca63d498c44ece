"""Sending while the board is away, with a real server that is stopped and started."""

import signal

import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer, rail_link
from tests.support.api import ADMIN_KEY
from tests.support.files import PNG
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


def stored(client):
    return [(message["channel"], message["reply_to"], message["body"]) for message in client.read(since=1)]


def test_a_message_that_goes_by_itself_is_not_asked_for_again(server, device, ada):
    device.expect_network_errors()
    ada.say("root", channel="ci")
    page = device.sign_up(then="/c/ci")
    moved = server.db.rename(server.db.with_name("moved"))
    composer(page).press_sequentially("one\n")
    expect(page.locator("message-composer").get_by_role("alert")).to_have_text(
        "Not confirmed: The board's database file is gone. It is kept, and goes by itself, once."
    )
    moved.rename(server.db)
    expect(bodies(page)).to_have_text(["root", "one"])


def test_what_two_tabs_send_while_it_is_away_goes_by_itself_once_and_in_order(server, device, ada):
    device.expect_network_errors()
    ada.say("root", channel="ci")
    first, second = device.sign_up(then="/t/1"), device.open("/c/ci")
    server.stop(signal.SIGKILL)
    composer(first).press_sequentially("one\n")
    expect(second.locator(".waiting bdi")).to_have_text(["one"])
    composer(second).press_sequentially("two\n")
    expect(first.locator("#main .waiting bdi")).to_have_text(["one", "two"])
    composer(first, "#side").press_sequentially("a reply\n")
    composer(first).press_sequentially("unfinished\n")
    first.locator("#main .waiting li", has_text="unfinished").get_by_role("button", name="Take back").click()
    expect(composer(first)).to_have_value("unfinished")
    expect(first.locator("#side").get_by_role("alert")).to_contain_text("goes by itself")
    server.start()
    expect(bodies(second)).to_have_text(["root", "one", "two"])
    for page in (first, second):
        expect(page.locator(".waiting li")).to_have_count(0)
        expect(composer(page)).to_have_value("unfinished")
    assert stored(ada) == [("ci", None, "one"), ("ci", None, "two"), ("ci", 1, "a reply")]


def test_it_goes_with_its_file_from_any_page_after_its_tab_was_closed(server, device, ada):
    device.expect_network_errors()
    ada.say("root", channel="ci")
    page = device.sign_up(then="/c/ci")
    server.stop()
    page.locator("[type=file]").set_input_files({"name": "shot.png", "mimeType": "image/png", "buffer": PNG})
    expect(page.locator(".files canvas")).to_be_visible()
    composer(page).press_sequentially("see this\n")
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed")
    page.close()
    server.start()
    device.open("/tasks")
    (message,) = wait_until(lambda: ada.read(since=1), pause=0.1)
    assert (message["channel"], message["body"], message["attachments"][0]["size"]) == ("ci", "see this", len(PNG))


def test_a_refusal_comes_back_to_its_own_place_and_is_never_joined_to_other_words(device, ada):
    device.expect_network_errors()
    ada.say("root", channel="ci")
    page, held, long = device.sign_up(then="/c/ci"), [], "x" * 16_001
    page.route("**/api/messages", lambda route: held.append(route), times=1)
    composer(page).fill(long)
    composer(page).press_sequentially("\nnext")
    rail_link(page, "help").or_(rail_link(page, "lobby")).first.click()
    expect(composer(page)).to_have_value("")
    wait_until(lambda: page.evaluate("true") and held)[0].continue_()
    expect(page.locator(".waiting b")).to_have_text(["Not sent"])
    expect(composer(page)).to_have_value("")
    page.get_by_role("link", name="in #ci").click()
    expect(composer(page)).to_have_value("next")
    composer(page).press("Enter")
    expect(composer(page)).to_have_value(long)
    expect(bodies(page)).to_have_text(["root", "next"])


def test_what_an_earlier_release_left_waiting_is_sent(device, ada):
    page = device.sign_up(then="/c/lobby")
    draft = '{"text": "typed", "waiting": [{"key": "1-2", "body": "left over"}], "taken": null}'
    page.evaluate("draft => localStorage.setItem('botboard.draft.pat.c/lobby', draft)", draft)
    page.reload()
    expect(bodies(page)).to_have_text(["left over"])
    expect(composer(page)).to_have_value("typed")


def test_the_box_at_home_posts_where_it_is_aimed_and_keeps_its_draft_to_itself(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server)
    page, pat = device.sign_up(then="/"), server.client(token=device.token)
    pat.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    pat.request("POST", "/api/projects", body={"slug": "game", "name": "Game", "purpose": "Fun"})
    page.reload()
    box = page.locator(".request textarea")
    box.fill("@patt who can help?")
    expect(composer(device.open("/c/game"))).to_have_value("")
    page.locator("#request-place").select_option("help")
    box.press("Enter")
    page.get_by_role("button", name="Edit the message").click()
    expect(page.locator(".editor textarea")).to_have_value("@patt who can help?")
    page.goto("/")
    page.locator("#request-place").select_option("game")
    box.press_sequentially("add a level\n")
    expect(page.locator(".root .body")).to_have_text("add a level")
    assert [(own["channel"], own["body"]) for own in pat.read()[-2:]] == [
        ("help", "@patt who can help?"),
        ("game", "add a level"),
    ]
