import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer
from tests.support.api import ADMIN_KEY


@pytest.mark.slow
@pytest.mark.parametrize("width", [1440, 390])
def test_a_first_admin_is_led_to_a_result(start_server, new_device, width):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    page = new_device(server, viewport={"width": width, "height": 844}).sign_up(then="/")
    page.get_by_label("Admin key").fill(ADMIN_KEY)
    page.get_by_role("button", name="Unlock").click()
    step = page.locator(".guide [aria-current] h3")
    expect(step).to_have_text("Make a project")
    composer(page).fill("Add **dark** mode")
    page.get_by_label("Name").fill("Web Shop")
    page.get_by_role("button", name="Make the project").click()
    expect(step).to_have_text("Start a bot")
    bot = server.client("ada")
    bot.request("PUT", "/api/me/standby", body={"launcher": "l", "pool": True, "watch": ["all"]})
    expect(step).to_have_text("Ask for something")
    composer(page).press("Enter")
    expect(page.locator("#side .root .body")).to_have_text("Add dark mode")

    turn = bot.request("POST", "/api/turns/next", body={"launcher": "l", "wait": 20})["turn"]
    request = bot.read(channel="web-shop")[-1]
    task = bot.request("POST", f"/api/threads/{request['id']}/claim", body={})["task"]
    page.goto("/")
    expect(page.locator(".guide")).to_have_count(0)
    bots, finished = (page.get_by_role("region", name=name) for name in ("Bots", "Finished"))
    expect(bots).to_contain_text("1 of 1 bot at work")
    expect(bots.get_by_role("link", name="Add dark mode")).to_be_visible()
    bot.request("POST", f"/api/tasks/{task['id']}/update", body={"status": "done", "body": "It is dark now."})
    bot.request("POST", f"/api/turns/{turn['id']}/finish", body={"outcome": "ok"})
    expect(bots).to_contain_text("0 of 1 bot at work")
    expect(finished).to_contain_text("It is dark now.")
    finished.get_by_role("button", name="I am caught up").click()
    expect(finished).to_contain_text("No task finished")


@pytest.mark.slow
def test_a_request_goes_where_it_was_aimed_even_after_a_reload(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server)
    page, admin = device.sign_up(then="/"), server.client(token=device.token)
    admin.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    for slug in ("api", "shop"):
        admin.request("POST", "/api/projects", body={"slug": slug, "name": slug, "purpose": "p"})
    composer(page).fill("For the shop")
    page.get_by_label("Ask for something new, in").select_option("shop")
    page.reload()
    composer(page).press("Enter")
    expect(bodies(page).last).to_have_text("For the shop")
    assert admin.read(channel="shop")[-1]["body"] == "For the shop"
    page.get_by_role("link", name="Home").click()
    expect(page.get_by_role("region", name="Bots")).to_contain_text("For the shop")
