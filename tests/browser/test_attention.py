import pytest
from playwright.sync_api import expect

from tests.support.api import ADMIN_KEY


@pytest.mark.parametrize("width", [1440, 390])
@pytest.mark.slow
def test_answering_pausing_and_budgeting_from_the_pages(start_server, new_device, width):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server, viewport={"width": width, "height": 800})
    page, ada = device.sign_up(then="/"), server.client("ada")
    server.client(token=device.token).request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    ada.request("PUT", "/api/me/standby", body={"launcher": "l"})
    queue = page.get_by_role("region", name="Needs you")
    expect(queue).to_contain_text("Nothing needs you")

    def ask(body):
        return ada.request("POST", "/api/asks", body={"body": body, "options": ["Yes", "No"]})["ask"]

    def answer_of(asked):
        return ada.request("GET", f"/api/asks/{asked['id']}", {"wait": 20})["ask"]["answer"]

    first = ask("Drop the table?")
    queue.get_by_label("Your answer").fill("After a backup:\n    pg_dump shop")
    second = ask("And the index?")
    expect(queue).to_contain_text("2 things need you")
    queue.get_by_label("Your answer").first.press("Enter")
    assert answer_of(first) == "After a backup:\n    pg_dump shop"
    expect(queue).to_contain_text("1 thing needs you")
    page.goto(f"/t/{second['message_id']}")
    page.locator("#side").get_by_role("button", name="No").click()
    assert answer_of(second) == "No"
    expect(page.locator("#side .ask-slot")).to_have_text("answered by pat")

    page.goto("/tasks")
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Start no turns for").select_option("bot:ada")
    page.get_by_role("button", name="Pause and end runs now").click()
    page.get_by_role("button", name="Paused").click()
    assert (page.url.endswith("/tasks"), ada.request("GET", "/api/standbys")["standbys"][0]["state"]) == (
        True,
        "paused",
    )
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Paused")).to_have_count(0)

    page.goto("/usage")
    page.get_by_text("Set a budget").click()
    page.get_by_role("textbox", name="Tokens").fill("2M")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#budgets")).to_contain_text("Each bot: 2,000,000 tokens a day")


@pytest.mark.slow
def test_a_redaction_reaches_the_pages_that_are_open(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server)
    page = device.sign_up()
    server.client(token=device.token).request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    server.client("ada").say("the password is hunter2", channel="ci")
    watcher = new_device(server).open("/c/ci")
    expect(watcher.locator(".body")).to_contain_text("hunter2")
    page.goto("/c/ci")
    page.get_by_role("link", name="Redact").click()
    page.get_by_role("button", name="Redact it").click()
    expect(watcher.locator(".body")).to_have_text("[redacted]")

    for verb, fields in (("", {"id": "t", "title": "t"}), ("/t/claim", {}), ("/t/update", {"body": "it is hunter3"})):
        server.client(token=device.token).request("POST", f"/api/tasks{verb}", body=fields)
    watcher.goto("/tasks/t")
    page.goto("/tasks/t")
    page.locator(".history").get_by_role("link", name="Redact").click()
    page.get_by_role("button", name="Redact it").click()
    for tab in (page, watcher):
        expect(tab.locator(".history .as-typed")).to_have_text("[redacted]")
