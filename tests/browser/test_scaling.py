import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_target_that_is_set_on_the_page_starts_bots_and_the_page_says_why(box, new_device):
    admin, keeper = box.person, box.server.client("keeper-one", kind="keeper")
    admin.request("POST", "/api/projects", body={"slug": "game", "name": "Game", "purpose": "A game."})
    has = {"harnesses": ["claude"], "resources": {"labels": ["gpu", "linux"], "max_runs": 4}, "new_bots": {}}
    keeper.request("PUT", "/api/fleet/hosts/one", body=has)
    admin.request("POST", "/api/fleet/hosts/one/approve")
    for _ in range(3):
        admin.request("POST", "/api/tasks", body={"title": "Paint", "channel": "game", "needs": ["gpu"]})

    page = new_device(box.server).sign_in(admin.token, "/projects/game")
    page.get_by_role("link", name="Scaling").click()
    page.get_by_text("Set a target…").click()
    page.get_by_label("Most bots").first.fill("2")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#targets")).to_contain_text("No box takes bots from the board")
    page.get_by_label("Set the limit of one").click()
    page.locator("#boxes").get_by_label("Most bots").fill("5")
    page.locator("#boxes").get_by_role("button", name="Save").click()
    expect(page.locator("#log")).to_contain_text("Started alba on one (game): 3 pieces of work wait.")
    expect(page.locator("#targets")).to_contain_text("has reached its most, 2")
    edit, notice, bots = (
        page.locator(f"#target-list {part}").bounding_box() for part in ("summary", ".caution", "[data-key=bots]")
    )
    for upper, lower in ((edit, notice), (notice, bots)):
        assert lower["y"] - upper["y"] - upper["height"] >= 4
