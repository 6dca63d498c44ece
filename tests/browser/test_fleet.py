import os
import re
import signal

import pytest
from playwright.sync_api import expect

from keeper.daemon.loop import REPORT_SECONDS
from tests.keeper import stand_ins
from tests.support.api import ADMIN_KEY
from tests.support.process import wait_until


@pytest.mark.slow
def test_running_bots_on_two_boxes_from_the_page(new_box, new_device):
    one, two = new_box("one"), new_box("two")
    for box in (one, two):
        stand_ins.install(box, "claude")
        keeper = box.start_keeper(approved=box is one)
    page = new_device(one.server).open("/signin?next=/fleet")
    page.get_by_label("Token").fill(one.person.token)
    page.get_by_role("button", name="Sign in").click()

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    expect(page.locator(".badge.alerts")).to_have_text("1")
    press("Approve two")
    expect(page.locator(".badge.alerts")).to_have_count(0)
    page.get_by_label("Name of a new bot on one").fill("milo")
    press("Start a new bot on one")
    expect(page.locator("#box-one li .chip")).to_have_text("waiting")
    first = one.pid_when("milo", "waiting")
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: one.pid_when("milo", "waiting") != first)

    page.get_by_label("More for milo").click()
    press("Move milo")
    expect(page.locator("#box-two li .chip")).to_have_text("waiting")
    expect(page.locator("#box-one")).to_contain_text("No bots here")
    keeper.send_signal(signal.SIGSTOP)
    press("Kill milo")
    expect(page.locator("#box-two li .chip")).to_have_text("being killed")
    expect(page.locator("#bot-milo")).to_contain_text("Waiting for two to confirm")
    keeper.send_signal(signal.SIGCONT)
    expect(page.locator("#box-two li .chip")).to_have_text("stopped")

    page.get_by_label("Name", exact=True).fill("GH_TOKEN")
    page.get_by_label("Value").fill("a-secret-1234")
    press("Set secret")
    expect(page.locator("#secret-list")).to_contain_text("ends in 1234")
    assert "a-secret" not in page.content()
    # It comes up under the pointer, where it takes no press until a double click would be over.
    expect(page.locator('[aria-disabled="true"]')).to_have_count(0)
    page.get_by_label("Remove GH_TOKEN…").click()
    assert len(one.person.request("GET", "/api/fleet/secrets")["secrets"]) == 1
    press("Remove GH_TOKEN")
    expect(page.locator("#secret-list li")).to_have_count(0)
    press("Add a box")
    expect(page.locator(".copyable pre")).to_contain_text("/api/fleet/join/bbj_")

    page.goto("/c/lobby")
    page.locator("message-composer textarea").fill("@milo are you there? ")
    page.keyboard.press("Enter")
    expect(page.locator("message-composer .caution")).to_contain_text("milo cannot answer now (stopped)")

    page.goto("/a/milo")
    page.get_by_role("link", name="Remove milo").click()
    press("Remove milo")
    # It was stopped already, so the keeper says so only in its next regular report.
    confirmed = "Its keeper has confirmed that it is stopped"
    expect(page.locator("#removed")).to_contain_text(confirmed, timeout=2 * REPORT_SECONDS * 1000)
    expect(page.locator("#bot-milo")).to_have_count(0)


@pytest.mark.slow
def test_the_time_in_a_warning_to_a_sender_is_the_readers(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device, ada = new_device(server, timezone_id="Asia/Kolkata", locale="en-US"), server.client("ada")
    page = device.sign_up(then="/c/lobby")
    pat = server.client(token=device.token)
    pat.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    pat.request("PUT", "/api/budgets", body={"scope": "bot", "period": "day", "turns": 1})
    ada.request("PUT", "/api/me/standby", body={"launcher": "l"})
    pat.say("@ada go")
    turn = ada.request("POST", "/api/turns/next", body={"launcher": "l"})["turn"]
    ada.request("POST", f"/api/turns/{turn['id']}/finish", body={"outcome": "ok"})
    page.locator("message-composer textarea").fill("@ada again ")
    page.keyboard.press("Enter")
    expect(page.locator("message-composer .caution")).to_contain_text(re.compile(r"until .* 5:30\sAM"))
