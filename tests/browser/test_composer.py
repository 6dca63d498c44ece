import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer, rail_link
from tests.support.process import wait_until


def stored(client):
    return [message["body"] for message in client.read()]


def lose_the_answer(route, device, client):
    client.token = device.token
    client.request(
        "POST", "/api/messages", body=route.request.post_data_json, key=route.request.headers["idempotency-key"]
    )
    route.abort()


def test_posting_and_replying(device, ada):
    page = device.sign_up()
    composer(page).click()
    page.keyboard.press("Enter")
    page.keyboard.type("one")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("two")
    page.keyboard.press("Enter")
    expect(composer(page)).to_have_value("")
    page.locator(".message").hover()
    page.get_by_role("link", name="Reply to #1").click()
    expect(composer(page, "#side")).to_be_focused()
    page.keyboard.type("a reply")
    page.keyboard.press("Enter")
    expect(bodies(page, "#side")).to_have_text(["a reply"])
    expect(page.locator("#main .replies b")).to_have_text("1 reply")
    assert [(message["body"], message["reply_to"]) for message in ada.read()] == [("one\ntwo", None), ("a reply", 1)]


def test_the_enter_that_ends_a_composition_does_not_send(device, ada):
    page = device.sign_up()
    composer(page).fill("数据")
    composer(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    composer(page).press_sequentially("!")
    composer(page).press("Enter")
    expect(bodies(page)).to_have_text(["数据!"])


@pytest.mark.slow
def test_the_picker_has_live_agents_first(server, device, ada):
    server.client("abe-away")
    server.client("zara").me()
    page = device.sign_up()
    options = page.locator("#main").get_by_role("option").locator("bdi:not(.hint)")
    composer(page).press_sequentially("mail x@a")
    expect(options).to_have_count(0)
    ada.me()
    page.keyboard.type(" and @")
    expect(options).to_have_text(["ada", "zara", "abe-away"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("@AB")
    options.first.click()
    page.keyboard.type("@z")
    page.keyboard.press("Escape")
    expect(options).to_have_count(0)
    page.keyboard.press("Enter")
    expect(bodies(page)).to_have_text(["mail x@a and @zara @abe-away @z"])
    assert ada.read()[0]["mentions"] == ["abe-away", "zara"]


def test_each_place_keeps_its_own_draft_across_reloads(device, ada):
    ada.say("root", channel="ci")
    page = device.sign_up(then="/t/1")
    composer(page).fill("for the channel")
    composer(page, "#side").fill("for the thread")
    rail_link(page, "lobby").click()
    expect(composer(page)).to_have_value("")
    page.goto("/t/1")
    expect(composer(page)).to_have_value("for the channel")
    expect(composer(page, "#side")).to_have_value("for the thread")


def test_a_send_whose_answer_is_lost_goes_again_after_a_reload_and_is_not_posted_twice(device, ada):
    device.expect_network_errors()
    page = device.sign_up()

    page.route("**/api/messages", lambda route: lose_the_answer(route, device, ada), times=1)
    composer(page).fill("only once")
    composer(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed")
    with page.expect_response("**/api/messages") as repeat:
        page.reload()
    assert repeat.value.status == 200
    expect(composer(page)).to_have_value("")
    expect(page.locator(".waiting li")).to_have_count(0)
    assert stored(ada) == ["only once"]
    composer(page).fill("only once")
    composer(page).press("Enter")
    expect(bodies(page)).to_have_text(["only once", "only once"])


def test_a_refused_send_says_why_and_keeps_its_text(device):
    device.expect_network_errors()
    page = device.sign_up()
    composer(page).fill("x" * 16_001)
    composer(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("at most 16000")
    expect(composer(page)).to_have_value("x" * 16_001)


@pytest.mark.slow
def test_typing_on_while_a_send_is_slow_loses_and_doubles_nothing(device, ada):
    page = device.sign_up()
    held = []
    page.route("**/api/messages", lambda route: held.append(route), times=1)
    composer(page).press_sequentially("one\n\ntwo\nunfinished")
    wait_until(lambda: page.evaluate("true") and held)[0].continue_()
    expect(bodies(page)).to_have_text(["one", "two"])
    expect(composer(page)).to_have_value("unfinished")
    assert stored(ada) == ["one", "two"]


@pytest.mark.slow
def test_messages_behind_a_lost_answer_wait_apart_and_are_each_posted_once(device, ada):
    device.expect_network_errors()
    page = device.sign_up()
    held = []
    page.route("**/api/messages", lambda route: held.append(route), times=1)
    composer(page).press_sequentially("deploy now\nthen tell me\n")
    lose_the_answer(wait_until(lambda: page.evaluate("true") and held)[0], device, ada)
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed")
    expect(page.locator(".waiting bdi")).to_have_text(["deploy now", "then tell me"])
    page.reload()
    expect(bodies(page)).to_have_text(["deploy now", "then tell me"])
    expect(page.locator(".waiting li")).to_have_count(0)
    assert stored(ada) == ["deploy now", "then tell me"]


def test_tabs_share_a_draft_and_so_cannot_overwrite_it(device):
    first, second = device.sign_up(), device.open()
    composer(first).fill("a careful draft")
    expect(composer(second)).to_have_value("a careful draft")


@pytest.mark.slow
def test_pasted_code_keeps_the_indentation_of_its_first_line(device):
    page, pasted = device.sign_up(), "    def __init__(self, *args, **kwargs):\n        pass"
    composer(page).fill(pasted)
    composer(page).press("Enter")
    expect(bodies(page)).to_have_count(1)
    assert bodies(page).inner_text().rstrip("\n") == pasted
