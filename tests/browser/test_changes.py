import pytest
from playwright.sync_api import expect

from tests.delivery.support import SUBMIT


@pytest.mark.slow
def test_a_person_comments_on_a_line_returns_the_change_and_then_approves_it(shop, new_device):
    shop.configure(review="human")
    shop.teach(
        offer=f"echo 'name = \"<b>x</b>\"' > shop.py; {SUBMIT}", returned=f"echo 'size = 7' >> shop.py; {SUBMIT}"
    )
    shop.start("ada")
    shop.add()
    shop.when("review", stage="reviewing")
    page = new_device(shop.box.server).open("/signin?next=/tasks/t")
    page.get_by_label("Token").fill(shop.person.token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".patch .added code")).to_have_text('name = "<b>x</b>"')
    assert "".join(page.locator(".patch .s").all_inner_texts()) == '"<b>x</b>"'
    page.get_by_role("link", name="Comment on line 1").click()
    expect(page.get_by_label("Your comment on this line")).to_be_focused()
    page.keyboard.type("Add a size.")
    page.get_by_role("button", name="Add comment").click()
    expect(page.get_by_text("Sent with your verdict.")).to_be_visible()
    page.get_by_role("link", name="Comment on line 1").click()
    page.get_by_label("Your comment on this line").fill("And a name.")
    page.get_by_role("button", name="Send back").click()
    expect(page.locator(".patch .added")).to_have_count(2, timeout=30_000)
    assert all(f"`shop.py:1`: {said}" in shop.prompt("returned") for said in ("Add a size.", "And a name."))
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".stages [aria-current]")).to_have_text("merged", timeout=30_000)
    assert [why for why, *_ in shop.runs()] == ["offer", "returned"]
