"""What has to hold on every page: users' text stays text, nothing overflows, and axe finds nothing serious."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.crowded_board import MARKUP, populate, populate_projects
from tests.browser.parts import bodies, composer
from tests.support.api import ADMIN_KEY


@pytest.mark.slow
def test_markup_that_arrives_live_stays_text(server, device):
    page = device.sign_up()
    unread = device.open("/unread")
    populate(server)
    expect(bodies(page)).to_have_text([MARKUP])
    expect(bodies(unread, '[data-key="@"]')).to_have_count(2)
    expect(bodies(unread, '[data-key="tasks"]').first).to_contain_text(MARKUP)
    composer(page).press_sequentially("@long")
    expect(page.get_by_role("option")).to_contain_text(MARKUP[:64])
    page.keyboard.press("Control+k")
    page.keyboard.type(MARKUP)
    for tab in (page, unread):
        expect(tab.locator("#planted, main img, main script")).to_have_count(0)


OVERFLOWING = """() =>
    [...document.querySelectorAll('html, .sheet:not(.task-board), message-timeline, .message, .bar')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.outerHTML.slice(0, 80))"""


@pytest.mark.slow
@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (390, "dark")])
def test_every_page(start_server, new_device, width, scheme):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server, viewport={"width": width, "height": 900}, color_scheme=scheme)
    device.expected_problems = ("Failed to load resource: the server responded with a status of 4",)
    page = device.sign_up()
    page.goto("/signin")
    author, paths = populate(server)
    for path in paths + populate_projects(server.client(token=device.token), author):
        page.goto(path)
        if path == "/unread":
            expect(bodies(page).first).to_be_visible()
        page.evaluate("document.querySelectorAll('.shell details, #messages_post').forEach(part => part.open = true)")
        assert page.locator("#planted, .body img, body script, a[href^='javascript']").count() == 0, path
        assert "49" not in page.title(), path
        assert page.evaluate(OVERFLOWING) == [], path
        findings = Axe().run(page).response["violations"]
        serious = [
            (found["id"], found["nodes"][0]["html"]) for found in findings if found["impact"] in ("serious", "critical")
        ]
        assert serious == [], path
