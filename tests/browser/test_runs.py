import pytest
from playwright.sync_api import expect

SCRIPT = """echo "reading <b>orders</b>"; until [ -e "$HOME/go" ]; do sleep 0.02; done
echo '{"type":"botboard.usage","input_tokens":1234}'; echo "purging in turn $BOT_TURN"; sleep 99"""


@pytest.mark.slow
def test_a_run_is_watched_stopped_and_tried_again_from_its_thread(box, new_device):
    box.start_script(SCRIPT)
    asked = box.person.say("@ada purge old orders")
    page = new_device(box.server).open(f"/signin?next=/t/{asked['id']}")
    page.get_by_label("Token").fill(box.person.token)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="reading <b>orders</b>").click()
    expect(page.get_by_role("heading", name="Woken by a mention")).to_be_visible()
    (box.home / "go").touch()
    expect(page.locator(".run .text")).to_have_text(["reading <b>orders</b>", "purging in turn 1"])
    expect(page.locator("#spending")).to_contain_text("at least 1,234 input")
    page.get_by_role("button", name="Stop and retry").click()
    expect(page.locator(".run-head .chip")).to_have_text("stopped")

    page.goto(f"/t/{asked['id']}")
    expect(page.locator(".thread-runs")).to_contain_text("purging in turn 2")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator("#side .delivery-slot")).to_contain_text("stopped")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".thread-runs")).to_contain_text("purging in turn 3")
