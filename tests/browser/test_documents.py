import pytest
from playwright.sync_api import expect

from tests.browser.test_tasks import post

pytestmark = pytest.mark.slow

LINKED = """<!doctype html><body>
<a href="ELSEWHERE"><b>outside</b></a> <a href="/tasks/t" target="_top">task</a> <a href="src/a.py">file</a>
<a href="file:///a.py">disk</a> <a href="#end" target="_blank">down</a> <p id="end">The end</p>
<script>
parent.postMessage({address: "/agents"}, "*");
open("/agents");
</script>"""


def test_a_click_opens_a_link_in_a_new_tab_and_nothing_else_does(server, device, ada):
    elsewhere = f"http://localhost:{server.port}"
    device.expected_problems = ("Blocked opening", "Failed to load resource", elsewhere)
    device.context.route(f"{elsewhere}/**", lambda route: route.fulfill(body="the pull request"))
    post(ada, "tasks", id="t", title="x")
    post(ada, "tasks/t/claim")
    post(ada, "tasks/t/documents", title="Design", html=LINKED.replace("ELSEWHERE", f"{elsewhere}/pull/7"))
    page = device.open("/documents/1")
    frame = page.frame_locator("iframe")
    for name, address in (("file", "src/a.py"), ("disk", "file:///a.py")):
        frame.get_by_role("link", name=name).click()
        expect(page.get_by_role("alert")).to_have_text(f"There is no page at {address}")
    frame.get_by_role("link", name="down").click()
    expect(frame.locator(":target")).to_have_text("The end")
    assert device.context.pages == [page]
    for name, address in (("outside", f"{elsewhere}/pull/7"), ("task", f"{device.url}/tasks/t")):
        with device.context.expect_page() as opened:
            frame.get_by_role("link", name=name).click()
        expect(opened.value).to_have_url(address)
        assert opened.value.evaluate("[opener, document.referrer]") == [None, ""]
    expect(page).to_have_url("/documents/1")
