"""Attaching, editing and linking to a message."""

import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer, mark_document
from tests.support.files import PNG

pytestmark = pytest.mark.slow

HAND_OVER = """(target, [how, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(typeof bytes === "number" ? bytes : [...bytes])], name));
    const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    target.dispatchEvent(how === "paste" ? new ClipboardEvent(how, options) : new DragEvent(how, options));
}"""


def editor(page):
    return page.get_by_role("textbox", name="Edit #1")


def test_pasted_and_dropped_files_outlive_a_reload_and_none_runs_as_a_page(device, ada):
    page = device.sign_up(then="/c/lobby")
    composer(page).evaluate(HAND_OVER, ["paste", "shot.png", list(PNG)])
    page.locator("message-timeline").evaluate(HAND_OVER, ["drop", "a.html", list(b"<script>alert(1)</script>")])
    composer(page).evaluate(HAND_OVER, ["paste", "mistake.png", list(PNG)])
    composer(page).evaluate(HAND_OVER, ["drop", "huge.bin", 25_000_001])
    expect(page.get_by_role("alert")).to_contain_text("huge.bin is over the 25 MB")
    expect(page.locator(".files canvas")).to_have_count(2)
    page.get_by_role("button", name="Remove mistake.png").click()
    page.reload()
    expect(page.locator(".files bdi")).to_have_text(["shot.png", "a.html"])
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_alt_text("shot.png")).to_have_js_property("naturalWidth", 640)
    expect(page.locator(".attachments pre")).to_have_text("<script>alert(1)</script>")
    with page.expect_download() as saving:
        page.evaluate("url => { location.href = url }", ada.read()[0]["attachments"][1]["url"])
    assert (saving.value.suggested_filename, page.url.endswith("/c/lobby")) == ("a.html", True)


def test_a_mistyped_name_is_mended_by_an_edit_that_open_pages_show(server, device, new_device, ada):
    page, watcher = device.sign_up(then="/c/lobby"), new_device(server).open("/c/lobby")
    is_same_document = mark_document(watcher)
    composer(page).press_sequentially("@adda look\n")
    expect(page.locator("message-composer .caution")).to_contain_text("Did you mean @ada?")
    expect(bodies(watcher)).to_have_text(["@adda look"])
    expect(bodies(page)).to_have_count(1)
    page.get_by_role("button", name="Edit the message").click()
    editor(page).fill("@ada look")
    editor(page).press("Enter")
    for own in (page, watcher):
        expect(bodies(own)).to_have_text(["@ada look"])
        expect(own.locator(".edited")).to_be_visible()
        expect(own.locator(".delivery-slot")).to_have_text("ada: queued")
    assert ([message["id"] for message in ada.inbox()], is_same_document()) == ([1], True)


def test_an_edit_keeps_its_words_and_a_second_tab_is_shown_the_conflict(server, device, ada):
    device.expect_network_errors()
    first = device.sign_up(then="/c/lobby")
    server.client(token=device.token).say("one")
    second = device.open("/c/lobby")
    for page, words in ((first, "from the first"), (second, "from the second")):
        page.get_by_role("button", name="Edit", exact=True).click()
        editor(page).fill(words)
    first.get_by_role("button", name="Save").click()
    expect(bodies(second)).to_have_text(["from the first"])
    expect(editor(second)).to_have_value("from the second")
    second.reload()
    expect(editor(second)).to_have_value("from the second")
    editor(second).press("Enter")
    expect(second.locator(".editor q")).to_have_text("from the first")
    assert ada.read()[0]["body"] == "from the first"
    second.get_by_role("button", name="Replace it with mine").click()
    expect(bodies(first)).to_have_text(["from the second"])
    expect(editor(second)).to_have_count(0)


def test_a_link_is_copied_on_a_phone_over_plain_http(phone, ada):
    ada.say("worth a link")
    page = phone.sign_up(then="/c/lobby")
    assert page.evaluate("navigator.clipboard") is None
    page.get_by_role("button", name="More for #1").tap()
    page.get_by_role("button", name="Copy link").tap()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    composer(page).press("Control+V")
    expect(composer(page)).to_have_value(f"{phone.url}/t/1#m1")
