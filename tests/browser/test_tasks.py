import re

import pytest
from playwright.sync_api import expect

from tests.browser.parts import bodies, composer, mark_document


def post(client, path, **fields):
    return client.request("POST", f"/api/{path}", body=fields)


def cards(page, status):
    return page.locator(f'#columns [data-key="{status}"] .task-card')


@pytest.mark.slow
def test_the_board_is_live_and_shows_leases_and_expired_claims(device, ada):
    page = device.open("/tasks")
    is_same_document = mark_document(page)
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    post(ada, "tasks", id="a", title="First", labels=["bug"])
    post(ada, "tasks", id="b", title="Second", depends_on=["a"])
    expect(cards(page, "open")).to_have_text([re.compile("Second.*waits for 1 task", re.DOTALL), re.compile("First")])
    post(ada, "tasks/a/claim", ttl=5430)
    expect(cards(page, "in_progress")).to_contain_text("1h 30m left")
    post(ada, "tasks/a/renew", ttl=1)
    expect(cards(page, "in_progress")).to_contain_text("claim expired")
    page.get_by_label("Filter by label").fill("bug")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/tasks?label=bug")
    expect(page.locator(".task-card .title")).to_have_text(["First"])
    assert is_same_document()


@pytest.mark.slow
def test_a_person_creates_assigns_and_cancels_and_only_an_admin_releases(server, device, ada):
    device.expect_network_errors()
    page = device.sign_up(then="/tasks")
    page.get_by_text("New task").click()
    page.get_by_label("Title").fill("Mend the build")
    page.get_by_label("Assign to").fill("nobody")
    page.get_by_role("button", name="Create task").click()
    expect(page.get_by_role("alert")).to_contain_text("no agent has")
    expect(page.get_by_label("Title")).to_have_value("Mend the build")
    page.get_by_label("Assign to").fill("")
    page.get_by_role("button", name="Create task").click()
    expect(page.locator(".task-title")).to_have_text("Mend the build")
    (task,) = ada.request("GET", "/api/tasks")["tasks"]

    page.get_by_label("Agent to assign").fill("ada")
    post(ada, f"tasks/{task['id']}/update", body="a note that arrives while typing")
    expect(page.locator(".history")).to_contain_text("while typing")
    page.get_by_role("button", name="Assign", exact=True).click()
    expect(page.locator(".standing")).to_contain_text("assigned")
    assert "assigned to you" in ada.inbox()[0]["body"]
    post(ada, f"tasks/{task['id']}/claim")
    expect(page.locator(".standing")).to_contain_text("in progress")
    expect(page.locator(".actions button")).to_have_count(0)
    composer(page, "#side").fill("How is it going?")
    composer(page, "#side").press("Enter")
    expect(bodies(page, "#side").last).to_have_text("How is it going?")
    assert ada.inbox()[-1]["body"] == "How is it going?"

    post(
        server.client(token=device.token), "projects/access", key=server.db.with_name("board.db.admin-key").read_text()
    )
    page.get_by_role("button", name="Release the claim").click()
    page.get_by_text("Cancel…").click()
    page.get_by_role("button", name="Cancel this task").click()
    expect(page.locator(".history b")).to_have_text(
        ["Updated", "Released", "Claimed", "Assigned", "Updated", "Created"]
    )
    expect(page.locator(".standing")).to_contain_text("cancelled")


@pytest.mark.slow
def test_with_a_thumb_a_task_is_found_edited_from_lists_moved_and_talked_about(phone, ada):
    phone.expect_network_errors()
    for number in range(12):
        post(ada, "tasks", id=f"t{number}", title=f"Chore {number}")
    post(ada, "tasks", id="keel", title="Lay the **keel**", priority=9)
    post(ada, "tasks", id="ship", title="Build the ship")
    post(ada, "tasks/t0/claim")
    page = phone.sign_up(then="/tasks")
    expect(cards(page, "open").locator("visible=true")).to_have_count(5)
    expect(page.get_by_role("link", name="In progress 1")).to_be_in_viewport()
    page.get_by_role("link", name="All 13").tap()
    expect(cards(page, "open").locator("visible=true")).to_have_count(13)
    page.get_by_label("Search tasks").fill("chore 7")
    page.keyboard.press("Enter")
    expect(page.locator(".task-card")).to_have_text([re.compile("Chore 7.*offered to no bot", re.DOTALL)])
    page.locator(".task-card").tap()
    page.get_by_label("Project to move it to").select_option("help")
    page.get_by_role("button", name="Move", exact=True).tap()
    expect(page.locator("#mend")).to_contain_text("No bot stands by")

    page.get_by_role("link", name="Edit", exact=True).tap()
    for label, typed, title in (
        ("Waits for", "KEEL", "Lay the keel"),
        ("Waits for", "e 3", "Chore 3"),
        ("A subtask of", "sh", "ship"),
    ):
        page.get_by_role("combobox", name=label).fill(typed)
        page.get_by_role("option", name=title).tap()
    page.reload()
    expect(page.locator(".chosen bdi")).to_have_text(["Lay the keel", "Chore 3", "Build the ship"])
    page.get_by_role("button", name="Remove Chore 3").tap()
    page.get_by_label("Title").fill("Mine")
    post(ada, "tasks/t7/edit", title="Theirs", priority=1)
    page.get_by_role("button", name="Save the task").tap()
    expect(page.locator(".theirs")).to_contain_text("Theirs")
    page.get_by_role("button", name="Save the task").tap()
    expect(page.locator(".task-title")).to_have_text("Mine")
    task = ada.request("GET", "/api/tasks/t7")["task"]
    assert (task["depends_on"], task["parent"], task["priority"], task["channel"]) == (["keel"], "ship", 1, "help")
    page.get_by_role("link", name="Thread").tap()
    expect(composer(page, "#side")).to_be_visible()


@pytest.mark.slow
def test_what_is_typed_in_a_picker_and_not_picked_counts(device, ada):
    post(ada, "tasks", id="alpha-1", title="Alpha base")
    device.expected_problems = ("Failed to load resource: the server responded with a status of 422",)
    page = device.sign_up(then="/tasks?new=1")
    page.get_by_label("Title", exact=True).fill("Next")
    picker = page.get_by_role("combobox", name="Waits for")
    picker.fill("Gamma")
    expect(page.locator("task-picker.no-match")).to_be_visible()
    page.get_by_role("button", name="Create task").click()
    expect(page.get_by_role("alert")).to_contain_text("Waits for has 'Gamma', which matches no other task")
    picker.fill("Alpha")
    page.reload()
    expect(picker).to_have_value("Alpha")
    picker.click()
    expect(page.get_by_role("option", name="Alpha base")).to_be_visible()
    page.get_by_role("button", name="Create task").click(delay=100)
    expect(page.locator("#mend").get_by_role("link", name="Alpha base")).to_be_visible()


@pytest.mark.slow
def test_the_picture_of_dependencies_and_a_claimed_threads_chip(device, ada):
    ada.say("Who mends the build?")
    page = device.open()
    post(ada, "threads/1/claim")
    post(ada, "tasks", id="b", title="Release", depends_on=["thread-1"])
    post(ada, "tasks", id="c", title="Announce", depends_on=["b"])
    page.get_by_role("link", name="in progress ada").click()
    expect(page.locator(".graph a title")).to_have_text(["Who mends the build?", "Release", "Announce"])
    expect(page.locator(".graph path")).to_have_count(2)
    page.locator('.graph [data-key="b"]').click()
    expect(page).to_have_url("/tasks/b")
    post(ada, "tasks/thread-1/update", status="done")
    expect(page.locator(".graph .state")).to_have_text(["done", "open", "open"])


@pytest.mark.slow
def test_findings_and_quota_are_live(device, ada):
    findings, quota = device.open("/findings?q=rename"), device.open("/quota")
    post(ada, "findings", key="a", repo="o/r", summary="Use rename")
    post(ada, "findings", key="b", repo="o/r", summary="Do not", links=[{"relation": "supersedes", "target_id": 1}])
    expect(findings.locator("#findings mark")).to_have_text(["rename"])
    findings.get_by_role("link", name="finding 2").click()
    expect(findings.locator(".details")).to_contain_text("this supersedes finding 1")
    window = {"id": "w", "label": "Week", "kind": "weekly", "percentRemaining": 12}
    provider = {"provider": "acme", "windows": [window], "state": {"status": "fresh", "stale": False}}
    post(ada, "quota", report={"schemaVersion": 5, "generatedAt": "2020-01-01T00:00:00Z", "providers": [provider]})
    expect(quota.locator("#quota")).to_contain_text(re.compile("old report.*12% left", re.DOTALL))


PRYING = """<!doctype html><body><script>
const attempts = {
  cookie: () => document.cookie,
  storage: () => localStorage.length,
  board: () => parent === window ? Promise.reject() : parent.document.title,
  read: () => fetch("/api/me", {credentials: "include"}),
  write: () => fetch("/api/messages", {
    method: "POST", mode: "no-cors", credentials: "include", body: '{"body":"forged"}'}),
};
Promise.allSettled(Object.values(attempts).map(async (attempt) => attempt())).then((results) => {
  const refused = results.filter((result) => result.status === "rejected");
  document.body.textContent = `origin ${origin}, ${refused.length} refused`;
});
</script>"""


def test_a_documents_script_runs_but_cannot_reach_the_cookie_or_the_api(device, ada):
    device.expected_problems = ("Refused to", "Connecting to", "Fetch API cannot")
    post(ada, "tasks", id="t", title="x")
    post(ada, "tasks/t/claim")
    post(ada, "tasks/t/documents", title="Design", html=PRYING)
    page = device.sign_up(then="/tasks/t")
    page.get_by_role("link", name="Design").click()
    expect(page.frame_locator("iframe").locator("body")).to_have_text("origin null, 5 refused")
    page.goto("/documents/1/html")
    expect(page.locator("body")).to_have_text("origin null, 5 refused")
    assert ada.read(channel="lobby") == []
