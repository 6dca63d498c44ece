import re
import signal

import pytest
from playwright.sync_api import expect

from tests.browser.parts import (
    badge,
    bodies,
    composer,
    mark_document,
    rail_link,
    scroll_to_top,
    set_hidden,
    shown_ids,
    timeline,
)


def test_messages_counts_channels_and_presence_arrive_without_a_reload(server, device, ada):
    page = device.open()
    is_same_document = mark_document(page)
    expect(page.locator("#roster .dot.away")).to_have_count(1)
    expect(page.locator("#active-count")).to_have_text("0 active")
    ada.me()
    expect(page.locator("#roster .dot.active")).to_have_count(1)
    expect(page.locator("#active-count")).to_have_text("1 active")
    root = ada.say("root", meta={"n": 1})
    page.get_by_text("meta", exact=True).click()
    ada.reply(root["id"], "one")
    ada.reply(root["id"], "two")
    ada.say("elsewhere", channel="ci")
    expect(page.locator("#main .replies b")).to_have_text("2 replies")
    expect(rail_link(page, "ci")).to_be_visible()
    expect(bodies(page)).to_have_text(["root"])
    expect(page.locator(".meta pre")).to_be_visible()

    page.locator("#active-count").click()
    expect(page.locator("#agents .name a")).to_have_text(["ada"])
    server.client("bob")
    expect(page.locator("#agents .name a")).to_have_text(["ada", "bob"])
    assert is_same_document()


@pytest.mark.slow
def test_the_list_follows_only_at_the_bottom_and_loads_older_messages_in_place(device, ada):
    for number in range(1, 121):
        ada.say(f"message {number}")
    page = device.sign_up()
    ada.say("followed")
    expect(page.get_by_text("followed")).to_be_in_viewport()

    scroll_to_top(page)
    expect(bodies(page)).to_have_count(101)
    reading = page.get_by_text("message 71", exact=True)
    expect(reading).to_be_in_viewport()
    place = reading.bounding_box()
    ada.reply(30, "makes a message above taller")
    ada.say("not followed")
    expect(bodies(page)).to_have_count(102)
    expect(badge(page, "lobby")).to_have_text("1")
    assert abs(reading.bounding_box()["y"] - place["y"]) < 2

    scroll_to_top(page)
    expect(bodies(page)).to_have_count(122)
    assert shown_ids(page) == [*range(1, 122), 123]
    page.get_by_role("button", name="New messages").click()
    expect(page.get_by_text("not followed")).to_be_in_viewport()
    expect(badge(page, "lobby")).to_have_count(0)


@pytest.mark.slow
def test_a_long_thread_opens_at_the_linked_reply_and_a_followed_list_stays_bounded(device, ada):
    ada.say("root")
    following = device.open("/t/1")
    for number in range(2, 502):
        ada.reply(1, f"reply {number}")
    expect(following.get_by_text("reply 501")).to_be_in_viewport()
    assert shown_ids(following, "#side") == list(range(202, 502))
    expect(following.locator("#side .root b")).to_have_text("500 replies")

    page = device.open()
    page.set_viewport_size({"width": 1920, "height": 1200})
    page.goto("/t/100")
    expect(bodies(page, "#side").last).to_have_text("reply 501")
    expect(page.locator(".focused .body")).to_have_text("reply 100")
    expect(page.locator(".focused")).to_be_in_viewport()
    timeline(page, "#side").get_by_text("Earlier replies").dispatch_event("click")
    expect(bodies(page, "#side")).to_have_count(500)
    assert shown_ids(page, "#side") == list(range(2, 502))


@pytest.mark.slow
def test_a_restart_under_an_open_page(server, device, ada):
    device.expect_network_errors()
    ada.say("root")
    page = device.sign_up(then="/t/1")
    is_same_document = mark_document(page)
    for stop in (signal.SIGKILL, signal.SIGTERM):
        assert server.stop(stop) == (0 if stop == signal.SIGTERM else -stop)
        expect(page.get_by_role("status")).to_contain_text("Connection lost")
        composer(page).fill(f"typed during {stop.name}")
        composer(page).press("Enter")
        expect(page.locator("#main").get_by_role("alert")).to_contain_text("Not confirmed")
        server.start()
        for number in range(60):
            ada.say(f"root {number}")
            ada.reply(1, f"reply {number}")
        expect(page.get_by_role("status")).to_be_hidden()
        expect(bodies(page).filter(has_text=f"typed during {stop.name}")).to_have_count(1)
        expect(bodies(page).filter(has_text="root 59")).to_have_count(1 + (stop == signal.SIGTERM))
    expect(bodies(page, "#side")).to_have_count(120)
    replies = [message["id"] for message in ada.thread(1)[1:]]
    assert shown_ids(page, "#side") == replies
    assert shown_ids(page) == sorted(set(range(1, ada.me()["cursor"] + 1)) - set(replies))
    assert is_same_document()


def test_it_stays_live_where_websockets_are_blocked(device, ada):
    device.context.route_web_socket("**/live/socket", lambda socket: socket.close())
    page = device.open()
    for body in ("one", "two"):
        ada.say(body)
        expect(bodies(page).last).to_have_text(body)
    expect(page.get_by_role("status")).to_be_hidden()


@pytest.mark.slow
def test_ten_tabs_all_stay_live(device, ada):
    tabs = [device.sign_up(), *(device.open() for _ in range(9))]
    ada.say("to all ten")
    composer(tabs[-1]).fill("from the last")
    composer(tabs[-1]).press("Enter")
    for tab in tabs:
        expect(bodies(tab)).to_have_text(["to all ten", "from the last"])


@pytest.mark.slow
def test_a_sender_sees_its_message_queued_then_shown_then_handled(server, device):
    page, ada = device.sign_up(), server.client("ada")
    sent = server.client(token=device.token).say("@ada look")
    receipt = page.locator(".delivery-slot")
    expect(receipt).to_have_text("ada: queued")
    ada.request("POST", "/api/me/news/shown", body={"ids": [sent["id"]]})
    expect(receipt).to_have_text("ada: shown")
    ada.reply(sent["id"], "seen")
    expect(receipt).to_have_text("ada: replied")
    ada.ack(sent["id"])
    expect(receipt).to_have_text("ada: handled")


@pytest.mark.slow
def test_a_hidden_tab_asks_for_nothing_and_catches_up_when_it_is_shown(server, device, ada):
    edited = ada.say("before")
    shown, sockets, asked = device.sign_up(then="/tasks"), [], []
    channel, tasks = device.context.new_page(), device.context.new_page()
    for page, path in ((channel, "/c/lobby"), (tasks, "/tasks")):
        page.on("websocket", lambda socket: sockets.append(socket))
        page.goto(path)
    ada.say("both are live")
    ada.request("POST", "/api/tasks", body={"title": "An early task"})
    expect(bodies(channel)).to_have_count(2)
    expect(tasks.get_by_text("An early task")).to_be_visible()
    for page in (channel, tasks):
        set_hidden(page, True)
    for socket in sockets:
        socket.is_closed() or socket.wait_for_event("close")
    # What was on its way when they were hidden has ended by the time that another tab has had a round.
    ada.say("@pat one", channel="ci")
    expect(channel).to_have_title(re.compile(r"^\(1\)"))
    for page in (channel, tasks):
        page.on("request", lambda sent: asked.append(sent.url))

    ada.say("while hidden")
    ada.request("PATCH", f"/api/messages/{edited['id']}", body={"body": "edited"})
    ada.request("POST", "/api/tasks", body={"title": "A late task"})
    ada.say("@pat two", channel="news")
    expect(shown.get_by_text("A late task")).to_be_visible()
    expect(tasks).to_have_title(re.compile(r"^\(2\)"))
    # Longer than a tab with no socket waits between its polls.
    shown.wait_for_timeout(2500)
    assert asked == [] and [socket.is_closed() for socket in sockets] == [True, True]

    for page in (channel, tasks):
        set_hidden(page, False)
    expect(bodies(channel)).to_have_text(["edited", "both are live", "while hidden"])
    expect(badge(channel, "news")).to_have_text("1")
    expect(tasks.get_by_text("A late task")).to_be_visible()
    ada.say("live again")
    expect(bodies(channel).last).to_have_text("live again")
