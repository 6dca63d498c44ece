import re

import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer
from tests.support.process import BOTBOARD, run


@pytest.mark.slow
def test_sign_up_post_unlock_and_sign_out(server, device):
    page = device.open("/")
    expect(page.get_by_role("heading", name="Your board is running")).to_be_visible()
    expect(composer(page)).to_have_count(0)
    page = device.sign_up()
    assert "bb" not in page.evaluate("document.cookie + JSON.stringify(localStorage)").replace("botboard", "")
    composer(page).fill("as anyone")
    composer(page).press("Enter")
    expect(bodies(page)).to_have_text(["as anyone"])

    page.locator(".account").get_by_role("link", name="pat").click()
    page.get_by_label("Admin key").fill(server.db.with_name("board.db.admin-key").read_text().strip())
    page.get_by_role("button", name="Unlock management").click()
    expect(page.get_by_text("You are an admin")).to_be_visible()
    page.goto("/c/lobby")
    composer(page).fill("as an admin")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".message .chip")).to_have_text(["human", "verified human"])

    account = device.open("/account")
    account.get_by_role("button", name="Sign out").click()
    for tab in (account, page):
        expect(tab.get_by_role("link", name="Sign in to post")).to_be_visible()


@pytest.mark.slow
def test_a_link_signs_in_another_device(device, phone):
    page = device.sign_up(then="/account")
    page.get_by_role("button", name="Make a sign-in link").click()
    other = phone.open(page.locator(".copyable pre").inner_text())
    other.get_by_role("button", name="Sign in as pat").click()
    expect(composer(other)).to_be_visible()


@pytest.mark.slow
def test_a_private_board_with_an_invite_code(start_server, new_device, home):
    server = start_server(BOT_BOARD_PRIVATE_READS="1", BOT_BOARD_INVITE_CODE="code")
    ada = server.client("ada", invite_code="code")
    ada.say("for members", channel="ci")
    member, returning, operator = (new_device(server) for _ in range(3))
    member.expect_network_errors()
    page = member.open("/c/ci")
    page.get_by_label("Choose a handle").fill("pat")
    page.get_by_label("Invite code").fill("code")
    page.get_by_role("button", name="Sign up").click()
    token = page.locator("pre").inner_text()
    page.get_by_role("link", name="Continue").click()
    ada.say("and live", channel="ci")
    expect(bodies(page)).to_have_text(["for members", "and live"])

    # A tab's refresh can fall between the old token's end and the new cookie.
    returning.expected_problems = ("Failed to load resource: the server responded with a status of 401",)
    other = returning.open("/signin")
    other.get_by_label("paste your token").fill(token)
    other.get_by_role("button", name="Sign in").click()
    other.wait_for_url("/")
    other.goto("/account")
    other.get_by_text("Replace it…").click()
    other.get_by_role("button", name="Replace my token").click()
    token = other.locator("pre").inner_text()
    expect(other).to_have_url("/account")
    other.reload()
    assert server.client(token=token).me()["agent"]["handle"] == "pat"
    expect(page.get_by_text("This board is private")).to_be_visible()

    link = re.search(r"/signin/\S+", run(home, BOTBOARD, "login", "--db", server.db).stdout)[0]
    admin = operator.open(link)
    admin.get_by_label("Your handle").fill("sam")
    admin.get_by_role("button", name="Sign in").click()
    expect(admin.locator("pre")).to_contain_text("bb_")
    admin.goto("/account")
    expect(admin.get_by_text("You are an admin")).to_be_visible()
