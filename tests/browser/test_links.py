"""Every link and every button, as each kind of user."""

import re

import pytest

from tests.browser.crawling import KINDS, crawl, crowd

# After these, the rest could not be pressed.
SIGNS_OUT = ("/signout", "/account/token", "/account/revoke", "/signin", "/a/")

PRESS = """async ({ action, body }) => {
    const response = await fetch(action, { method: "POST", body, headers: { "Idempotency-Key": "pressed" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const { refusal = "" } = page.documentElement.dataset;
    return [response.status, refusal];
}"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_link_leads_to_a_page_and_every_button_may_be_pressed(start_server, new_device, kind):
    page = crowd(start_server, new_device)[1][kind]
    pages = crawl(page)
    assert len(pages) > 100
    assert [(own["status"], own["path"], own["source"]) for own in pages if own["status"] != 200] == []
    assert [own["path"] for own in pages if re.search(r"\d\d:\d\d(:\d\dZ| UTC)", own["text"])] == []
    assert [
        own["path"]
        for own in pages
        if "**the**" in own["title"] + own["text"] and not own["path"].endswith(("edit", "redact"))
    ] == []

    presses = {
        (own["action"], own["body"]): own for found in pages for form in found["forms"] for own in form["presses"]
    }
    presses = [own for own in presses.values() if not own["action"].startswith(SIGNS_OUT)]
    assert bool(presses) == (kind != "visitor")
    # The board's key is asked for, so being refused without it is what that form is for.
    answers = [(own, *page.evaluate(PRESS, own)) for own in presses if own["action"] != "/account/unlock"]
    denied = [
        (own, why)
        for own, status, why in answers
        if status in (401, 500) or re.search(r"\b[Oo]nly (an?|its|the) ", why)
    ]
    assert denied == []
    assert [why for *_, why in answers if re.search(r"`|/api/|<code>\w+</code>", why)] == []
