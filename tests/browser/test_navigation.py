import re
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.browser.parts import bodies, composer, mark_document, rail_link, timeline


def test_every_view_has_a_url_and_back_works(device, ada):
    ada.say("the deploy broke", channel="ci", tags=["prod"])
    ada.say("see #1")
    page = device.open()
    is_same_document = mark_document(page)
    views = [("/", "#lobby")]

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


def test_opening_a_thread_keeps_the_channels_place(device, ada):
    for number in range(1, 41):
        ada.say(f"message {number}")
    ada.reply(5, "a reply")
    page = device.open()
    page.get_by_role("link", name="1 reply").click()
    expect(bodies(page, "#side")).to_have_text(["a reply"])
    expect(timeline(page).get_by_text("message 5", exact=True)).to_be_in_viewport()
    expect(page.get_by_text("message 40")).not_to_be_in_viewport()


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


def test_the_copy_button_works_on_plain_http(device):
    page = device.sign_up(then="/onboard")
    assert page.evaluate("[isSecureContext, navigator.clipboard]") == [False, None]
    page.get_by_role("button", name="Copy the paragraph").click()
    page.goto("/")
    composer(page).press("ControlOrMeta+v")
    expect(composer(page)).to_have_value(
        re.compile(rf"^## Message board\n\n.*{device.url}\.\n.*`curl -s {device.url}/")
    )
