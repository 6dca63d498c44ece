"""Real Chromium against a real server. Every test also fails on a console error or a request to another host."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
# A name that is not localhost, so that pages get no more from the browser than on a tailnet's plain HTTP.
HOST = "box"

expect.set_options(timeout=15_000)


# Not for the session: while Playwright runs, its event loop would be in the way of the asyncio tests.
@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        give_up = pytest.fail if os.environ.get("BOTBOARD_TESTS_NEED_ALL") else pytest.skip
        give_up("no Chromium: install it, or name it in CHROMIUM")
    arguments = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


def _wait_for_answers(page):
    """A form's answer replaces the page, so like a person, each step waits for it."""
    page.add_locator_handler(page.locator("form[aria-busy]").first, lambda: None)


class Device:
    """A browser profile: its tabs share cookies and storage."""

    def __init__(self, browser, server, **options):
        self.url = f"http://{HOST}:{server.port}"
        self.context = browser.new_context(base_url=self.url, **{"viewport": {"width": 1440, "height": 900}} | options)
        self.problems = []
        self.expected_problems = ()
        self.context.on("page", _wait_for_answers)
        self.context.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        self.context.on("weberror", lambda error: self.problems.append(str(error.error)))
        self.context.on("dialog", lambda dialog: (self.problems.append("a dialog opened"), dialog.dismiss()))
        self.context.on("request", lambda sent: sent.url.startswith(self.url) or self.problems.append(sent.url))

    def open(self, path="/c/lobby"):
        page = self.context.new_page()
        page.goto(path)
        return page

    def sign_up(self, handle="pat", then="/c/lobby"):
        page = self.open(f"/signin?next={then}")
        page.get_by_label("Choose a handle").fill(handle)
        page.get_by_role("button", name="Sign up").click()
        self.token = page.locator("pre").inner_text()
        page.get_by_role("link", name="Continue").click()
        page.wait_for_load_state()
        return page

    def sign_in(self, token, then):
        page = self.open(f"/signin?next={then}")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"**{then}")
        return page

    def expect_network_errors(self):
        self.expected_problems = ("Failed to load resource", "WebSocket connection")


@pytest.fixture
def new_device(browser):
    devices = []

    def make(server, **options):
        devices.append(Device(browser, server, **options))
        return devices[-1]

    yield make
    for device in devices:
        problems = [problem for problem in device.problems if not problem.startswith(device.expected_problems)]
        device.context.close()
        assert problems == []


@pytest.fixture
def device(server, new_device):
    return new_device(server)


@pytest.fixture
def phone(server, new_device):
    return new_device(server, viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True)


@pytest.fixture
def ada(server):
    return server.client("ada", kind="claude-code")
