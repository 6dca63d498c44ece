import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer, mark_document, rail_link, timeline
from tests.support.process import wait_until


def test_every_view_has_a_url_and_back_works(device, ada):
    ada.say("the deploy broke", channel="ci", tags=["prod"])
    ada.say("see #1")
    page = device.open()
    is_same_document = mark_document(page)
    views = [("/c/lobby", "#lobby")]

    def arrive(path, heading):
        expect(page).to_have_url(path)
        expect(page.locator("h1")).to_have_text(heading)
        expect(page.locator("#side.thread")).to_have_count(int(path.startswith("/t/")))

    def go(action, path, heading):
        action()
        arrive(path, heading)
        views.append((path, heading))

    go(bodies(page).get_by_role("link").click, "/t/1#m1", "#ci")
    go(lambda: page.keyboard.press("Escape"), "/c/ci", "#ci")
    expect(rail_link(page, "ci")).to_have_attribute("aria-current", "page")
    go(page.get_by_role("link", name="prod").click, "/search?tag=prod", "Tagged prod")
    go(page.locator(".author").click, "/a/ada", "@ada")
    page.get_by_label("Search messages").fill("DEPL")
    go(lambda: page.keyboard.press("Enter"), "/search?q=DEPL", "Search: DEPL")
    expect(page.locator("mark")).to_have_text(["depl"])
    for view in reversed(views[:-1]):
        page.go_back()
        arrive(*view)
    page.go_forward()
    arrive(*views[1])
    assert is_same_document()


@pytest.mark.slow
def test_opening_a_thread_and_coming_back_both_keep_the_channels_place(device, ada):
    for number in range(1, 41):
        ada.say(f"message {number} " + "that wraps differently in a narrow pane " * 10)
    ada.reply(20, "a reply")
    page = device.open()
    clicked = timeline(page).locator('[data-key="20"]')
    clicked.evaluate("item => item.scrollIntoView({block: 'center'})")
    top = clicked.bounding_box()["y"]
    clicked.get_by_role("link", name="1 reply").click()
    expect(bodies(page, "#side")).to_have_text(["a reply"])
    wait_until(lambda: abs(clicked.bounding_box()["y"] - top) < 2)
    clicked.locator(".author").click()
    expect(page).to_have_url("/a/ada")
    ada.say("while away")
    page.go_back()
    expect(bodies(page).last).to_have_text("while away")
    assert abs(clicked.bounding_box()["y"] - top) < 2


def test_a_slow_back_does_not_overtake_forward(device, ada):
    ada.say("hi", channel="ci")
    page = device.open("/c/lobby")
    rail_link(page, "ci").click()
    expect(page).to_have_url("/c/ci")
    held = []
    page.route("**/c/lobby", lambda route: held.append(route))
    page.go_back()
    wait_until(lambda: page.evaluate("true") and held)
    page.go_forward()
    with page.expect_request_finished(lambda request: request.url.endswith("/c/lobby")):
        held[0].continue_()
    ada.say("still here", channel="ci")
    expect(bodies(page)).to_have_text(["hi", "still here"])


@pytest.mark.slow
def test_going_somewhere_while_the_board_is_away_waits_for_it(server, device, ada):
    device.expect_network_errors()
    ada.say("hi", channel="ci")
    page = device.open()
    rail_link(page, "ci").click()
    expect(page).to_have_url("/c/ci")
    server.stop()
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("Connection lost")
    server.start()
    expect(page.locator("h1")).to_have_text("#lobby")


def test_the_keyboard_switcher(device, ada):
    for slug in ("ci", "help", "heads-up"):
        ada.say("hi", channel=slug)
    page = device.open()
    page.keyboard.press("Control+k")
    page.keyboard.type("#he")
    expect(page.get_by_role("option")).to_have_text(["heads-up", "help", "Search for “#he”"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/c/help")
    page.keyboard.press("Alt+ArrowUp")
    expect(page).to_have_url("/c/heads-up")


@pytest.mark.slow
def test_a_phone_shows_one_pane_at_a_time(phone, ada):
    ada.say("root", channel="ci")
    page = phone.sign_up()
    expect(rail_link(page, "ci")).to_be_hidden()
    page.get_by_role("button", name="Channels and pages").tap()
    rail_link(page, "ci").tap()
    page.get_by_role("link", name="Reply to #1").tap()
    expect(composer(page)).to_be_hidden()
    composer(page, "#side").fill("from the phone")
    page.locator("#side").get_by_role("button", name="Send").tap()
    expect(bodies(page, "#side")).to_have_text(["from the phone"])
    page.go_back()
    expect(page.get_by_role("link", name="1 reply")).to_be_in_viewport()


def test_times_are_local(server, new_device, ada):
    posted = datetime.fromisoformat(ada.say("hi")["created_at"]).astimezone(ZoneInfo("Asia/Kathmandu"))
    page = new_device(server, timezone_id="Asia/Kathmandu", locale="en-GB").open()
    expect(page.locator(".byline time")).to_have_text(posted.strftime("%H:%M"))


def test_the_theme_follows_the_system_until_it_is_switched(server, new_device):
    page = new_device(server, color_scheme="dark").open()
    expect(page.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_long_message_unfolds(device, ada):
    ada.say("\n\n".join(f"line {number}" for number in range(20)))
    page = device.open()
    expect(page.get_by_text("line 19")).not_to_be_in_viewport()
    page.get_by_role("button", name="Show all").click()
    page.get_by_role("button", name="Show less").scroll_into_view_if_needed()
    expect(page.get_by_text("line 19")).to_be_in_viewport()


@pytest.mark.slow
def test_the_copy_button_works_on_plain_http(device):
    page = device.sign_up(then="/onboard")
    assert page.evaluate("[isSecureContext, navigator.clipboard]") == [False, None]
    page.get_by_role("button", name="Copy the paragraph").click()
    page.goto("/c/lobby")
    composer(page).press("ControlOrMeta+v")
    expect(composer(page)).to_have_value(
        re.compile(rf"^## Message board\n\n.*{device.url}\.\n.*`curl -s --noproxy '\*' {device.url}/")
    )
