import pytest
from playwright.sync_api import expect

from tests.support.api import ADMIN_KEY

G = "/api/projects/game/groups/art"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, opener, **typed):
    """Open a form, fill it in by its labels, and return it."""
    summary = page.locator("summary", has_text=opener)
    # It takes no click for a moment if the last form's answer has put it under the pointer.
    expect(summary).not_to_have_attribute("aria-disabled", "true")
    summary.click()
    form = page.locator("details[open] form")
    for label, text in typed.items():
        form.get_by_label(label.replace("_", " "), exact=True).fill(text)
    return form


def unlocked(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server)
    device.expected_problems = ("Failed to load resource: the server responded with a status of 4",)
    page = device.sign_up(then="/projects")
    page.get_by_label("Admin key").fill(ADMIN_KEY)
    press(page, "Unlock management")
    expect(page.get_by_label("Admin key")).to_have_count(0)
    return server, device, page


@pytest.mark.slow
def test_from_unlocking_to_a_bots_draft_being_approved(start_server, new_device):
    server, device, page = unlocked(start_server, new_device)
    ada = server.client("ada")
    ada.say("Grey hulls won.", channel="game")

    typed = {"Name": "Starship", "Slug": "game", "Purpose": "A game.\nIn space."}
    form = unfold(page, "Create project", **typed, Repositories="https://GitHub.com/o/ship.git/\n\n--upload-pack=x")
    form.get_by_label("Use the existing channel").check()
    press(page, "Create the project")
    expect(page.get_by_role("alert")).to_contain_text("Entry 2 of Repositories")
    expect(form.get_by_label("Repositories")).to_be_focused()
    expect(form.get_by_label("Purpose")).to_have_value(typed["Purpose"])
    form.get_by_label("Repositories").fill("https://GitHub.com/o/ship.git/\n")
    press(page, "Create the project")
    expect(page.get_by_role("link", name="https://github.com/o/ship", exact=True)).to_be_visible()

    unfold(page, "Create group", Name="Art", Slug="art", Purpose="How ships look.")
    press(page, "Create the group")
    expect(page.locator("#places [data-key=game] a")).to_contain_text(["Starship", "game", "art"])
    unfold(page, "Seed context from earlier work", Search_scope="The palette.", Sources="#1")
    press(page, "Post the request in #help")
    expect(page.locator("#seeding")).to_contain_text("waits for a bot")
    ada.request("POST", f"{G}/seed/claim", body={"thread_id": ada.read(channel="help")[0]["id"]})
    expect(page.locator("#seeding")).to_contain_text("ada is gathering")

    context = {"reason": "First", "body": "Hulls are grey.", "sources": ["#1"], "base_revision": 0}
    ada.request("POST", f"{G}/context", body=context)
    expect(page.locator("#about .chip")).to_have_text("ready")
    ada.request(
        "POST", f"{G}/context", body=context | {"reason": "Repaint", "body": "Hulls are blue.", "base_revision": 1}
    )
    page.locator("#context").get_by_role("link", name="Repaint").click()
    expect(page.locator(".diff del mark, .diff ins mark")).to_have_text(["grey", "blue"])
    press(page, "Approve and publish")
    expect(page.locator("#context .card")).to_contain_text("Hulls are blue.")
    expect(page.locator("#context .card")).to_contain_text("approved by pat")

    page.locator("#context").get_by_role("link", name="Edit").click()
    page.get_by_label("Body").fill("Hulls are blue.\nMine.")
    page.get_by_label("Reason").fill("My line")
    theirs = context | {"body": "Hulls are red.", "base_revision": 2, "mode": "publish"}
    server.client(token=device.token).request("POST", f"{G}/context", body=theirs)
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("published revision 3")
    expect(page.get_by_label("Body")).to_have_value("Hulls are blue.\nMine.")
    expect(page.get_by_role("region", name="The newer revision").locator("pre")).to_have_text("Hulls are red.")
    page.get_by_label("Body").fill("Hulls are red.\nMine.")
    press(page, "Publish")
    expect(page.locator("#context .card")).to_contain_text("Revision 4 by pat")


@pytest.mark.slow
def test_dedicating_a_pool_and_archiving(start_server, new_device):
    server, device, page = unlocked(start_server, new_device)
    server.client(token=device.token).request(
        "POST", "/api/projects", body={"slug": "game", "name": "G", "purpose": "p"}
    )
    ada = server.client("ada")
    ada.request("PUT", "/api/me/standby", body={"launcher": "l", "pool": True, "host": "box-3"})
    ada.request("POST", "/api/tasks", body={"id": "t", "title": "Paint the hull", "channel": "game"})
    ada.request("POST", "/api/tasks/t/claim", body={})

    page.goto("/projects/game")
    page.get_by_role("checkbox", name="ada").check()
    press(page, "Save bot pool")
    expect(page.get_by_role("alert")).to_contain_text("tick Dedicated pool too")
    page.get_by_label("Dedicated pool").check()
    press(page, "Save bot pool")
    expect(page.locator("#pool tbody tr")).to_have_text("ada box-3 waiting yes this project", use_inner_text=True)

    page.get_by_role("link", name="Archive project").click()
    expect(page.locator("#held")).to_contain_text("Paint the hull")
    press(page, "Archive this project")
    expect(page.locator("#about .chip")).to_have_text("archived")
    page.get_by_role("link", name="#game").click()
    expect(page.locator(".cannot-post")).to_contain_text("archived")
    assert ada.request("GET", "/api/me/project-pool") == {"project": None}
