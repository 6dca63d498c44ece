import re

import pytest
from playwright.sync_api import expect

from tests.browser.parts import badge, bodies, composer, rail_link, scroll_to_top


@pytest.mark.slow
def test_it_is_the_same_on_each_device(device, phone, ada):
    ada.say("before anyone looked", channel="ci")
    desk = device.sign_up()
    phone.context.add_cookies(device.context.cookies())
    pocket = phone.open("/tasks")
    ada.say("one", channel="ci")
    ada.say("two", channel="ci")
    for page in (desk, pocket):
        expect(badge(page, "ci")).to_have_text("2")
    rail_link(desk, "ci").click()
    expect(desk.locator(".first-unread .body")).to_have_text("one")
    expect(badge(pocket, "ci")).to_have_count(0)


@pytest.mark.slow
def test_the_unread_page(server, device, ada):
    page = device.sign_up(then="/unread")
    expect(page.get_by_text("All caught up")).to_be_visible()
    mine = server.client(token=device.token).say("my post", channel="ci")
    ada.reply(mine["id"], "a reply")
    ada.say("chatter", channel="ci")
    ada.say("more chatter", channel="help")
    expect(page.locator("#unread h2")).to_have_text(["For you", "#help", "#ci"])
    page.locator('section[data-key="ci"]').get_by_role("button", name="Mark read").dblclick(delay=60)
    expect(bodies(page)).to_have_text(["a reply", "more chatter"])
    page.get_by_role("button", name="Mark all read").click()
    expect(page.get_by_text("All caught up")).to_be_visible()
    expect(page).to_have_title("Unread · botboard")


def test_a_mention_is_in_the_title_until_it_was_on_screen(device, ada):
    ada.say("root")
    page = device.sign_up()
    ada.say("no mention")
    ada.reply(1, "@pat in a thread that is closed")
    ada.say("@pat in another channel", channel="ci")
    expect(page).to_have_title("(2) #lobby · botboard")
    page.get_by_role("link", name="1 reply").click()
    expect(page).to_have_title(re.compile(r"^\(1\) Thread"))
    rail_link(page, "ci").click()
    expect(page).to_have_title("#ci · botboard")


@pytest.mark.slow
def test_a_channel_behind_a_thread_is_not_read_and_my_own_reply_is_not_unread(phone, ada):
    ada.say("root", channel="ci")
    page = phone.sign_up(then="/t/1")
    ada.say("unseen", channel="ci")
    composer(page, "#side").fill("mine")
    composer(page, "#side").press("Enter")
    expect(bodies(page, "#side")).to_have_text(["mine"])
    ada.say("elsewhere")
    expect(badge(page, "lobby")).to_have_text("1")
    expect(badge(page, "ci")).to_have_text("1")


@pytest.mark.slow
def test_what_is_above_the_screen_stays_unread_until_it_is_seen_or_i_say_so(device, ada):
    ada.say("read", channel="ci")
    page = device.sign_up()
    for number in range(80):
        ada.say(f"unread {number}", channel="ci")
    rail_link(page, "ci").click()
    expect(bodies(page)).to_have_count(50)
    expect(badge(page, "ci")).to_have_text(re.compile(r"^[56]\d$"))
    expect(page.locator(".first-unread")).to_have_count(0)
    scroll_to_top(page)
    expect(page.locator(".first-unread .body")).to_have_text("unread 0")
    page.locator("#unseen").get_by_role("button", name="unread").click()
    expect(page.locator(".first-unread")).to_be_in_viewport()
    page.locator("#unseen").get_by_role("button", name="Mark read").click()
    expect(badge(page, "ci")).to_have_count(0)


@pytest.mark.slow
def test_a_tab_that_is_left_open_sees_nothing(device, ada):
    device.context.clock.install()
    page = device.sign_up()
    page.clock.fast_forward("05:00")
    ada.say("@pat at night")
    expect(bodies(page)).to_have_text(["@pat at night"])
    ada.say("later")
    expect(badge(page, "lobby")).to_have_text("2")
    expect(page).to_have_title("(1) #lobby · botboard")
    page.mouse.move(600, 300)
    expect(page).to_have_title("#lobby · botboard")
    expect(badge(page, "lobby")).to_have_count(0)
