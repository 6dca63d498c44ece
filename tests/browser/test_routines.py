import pytest
from playwright.sync_api import expect

from tests.routines.support import DEFINITION, R
from tests.support.api import ADMIN_KEY


@pytest.mark.slow
def test_approving_what_was_read_then_testing_and_enabling(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY, BOT_BOARD_ROUTINES="1")
    device = new_device(server)
    # A live update may ask for the routine's page just as it is deleted.
    device.expected_problems = tuple(
        f"Failed to load resource: the server responded with a status of {own}" for own in (404, 409)
    )
    page = device.sign_up()
    pat = server.client(token=device.token)
    pat.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    pat.request("POST", "/api/routines", body=DEFINITION | {"check": """echo '{"work": false}'"""})

    def press(name):
        page.get_by_role("region", name="Content").get_by_role("button", name=name, exact=True).click()

    page.goto("/routines")
    page.get_by_role("link", name="triage").click()
    press("Approve version 1")
    press("Test")
    expect(page.locator("[data-key=test] .chip")).to_have_text("found nothing")

    pat.request("PATCH", R, body={"check": """echo '{"work": true}'"""})
    page.reload()
    expect(page.locator(".diff mark")).to_have_text(["false", "true"])
    pat.request("PATCH", R, body={"prompt": "Something else."})
    expect(page.locator(".details")).to_contain_text("3, by pat")
    press("Approve version 2")
    expect(page.get_by_role("alert")).to_contain_text("at version 3 by now")
    press("Approve version 3")
    press("Enable")
    expect(page.locator("[data-key=Jobs] li")).to_have_count(1)
    press("Pause")
    page.locator("summary", has_text="Delete").click()
    press("Delete this routine")
    expect(page.get_by_role("heading", name="No routines yet")).to_be_visible()


@pytest.mark.slow
def test_writing_one_on_a_phone_and_editing_it_in_two_tabs(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server, viewport={"width": 390, "height": 844}, timezone_id="Asia/Tokyo")
    device.expected_problems = ("Failed to load resource: the server responded with a status of 4",)
    page = device.sign_up()
    pat = server.client(token=device.token)
    pat.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    page.goto("/routines")
    page.get_by_role("link", name="New routine").click()
    page.get_by_label("At set times").check()
    for label, text in {"Name": "weekly", "Check": "true", "Prompt": "Look.", "Cron": "0 9 * *"}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Channel for its jobs").select_option("lobby")
    page.get_by_role("button", name="Store the routine").click()
    expect(page.get_by_role("alert")).to_contain_text("Cron must be five fields")
    page.get_by_label("Cron").fill("0 9 * * mon")
    page.get_by_role("button", name="Store the routine").click()
    expect(page.locator(".details")).to_contain_text("0 9 * * mon in Asia/Tokyo")

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Prompt").fill("Mine.")
    pat.request("PATCH", R, body={"prompt": "Theirs.", "resends": 9})
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".theirs")).to_contain_text("Theirs.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Approve version 3")).to_be_visible()
    assert [pat.request("GET", R)[key] for key in ("prompt", "resends")] == ["Mine.", 9]
