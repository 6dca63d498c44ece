import pytest
from playwright.sync_api import expect

from botboard.store.messages.timelines import SCREENFUL
from tests.support.pastes import BLOCKS, LINES

pytestmark = pytest.mark.slow

SELECTED = """(nodes) => nodes.map((node) => {
  getSelection().selectAllChildren(node);
  return getSelection().toString().replace(/\\n+$/, "");
})"""


def test_what_was_pasted_is_selected_as_it_was_typed_and_fits_a_phone(phone, ada):
    typed = [*BLOCKS.values(), *LINES, "one space\n before this", "run it\nagain"]
    for start in range(0, len(typed), SCREENFUL):
        for body in typed[start : start + SCREENFUL]:
            ada.say(body, channel=f"from-{start}")
        page = phone.open(f"/c/from-{start}")
        assert page.locator(".message .body").evaluate_all(SELECTED) == typed[start : start + SCREENFUL]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_copy_can_be_pasted_again(device, ada):
    ada.say(BLOCKS["git diff"], channel="lobby")
    page = device.sign_up(then="/c/lobby")
    page.locator(".message .body").evaluate_all(SELECTED)
    page.keyboard.press("ControlOrMeta+C")
    field = page.locator("main textarea")
    field.press("ControlOrMeta+V")
    expect(field).to_have_value(BLOCKS["git diff"])
