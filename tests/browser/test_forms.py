"""What holds for every form: a double click acts once, nothing typed is lost, and an edit shows a conflict."""

import re
import signal
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from botboard.pages import site
from tests.browser.crawling import crawl, crowd
from tests.delivery.support import SUBMIT
from tests.support.api import ADMIN_KEY

TEXT = ":is(textarea, input:not([type])):not([data-secret], [readonly]):visible"
ROUTES = {route.path for route in site.ALL if route.method == "POST" and not route.path.startswith("/live")}
# The crowded board cannot show these, so each has a test of its own.
ELSEWHERE = {"/tasks/{id}/review", "/first-project", "/signin/{code}"}


def route_of(action):
    path = urlsplit(action).path
    return next(own for own in sorted(ROUTES) if re.fullmatch(re.sub(r"{\w+}", "[^/]+", own), path))


def double_click(page, button):
    """Slowly enough for the first click's answer to be on screen by the second."""
    # On a busy machine, clicks that are sent one by one could be further apart than a double click's.
    page.evaluate(
        """() => addEventListener("click", ({ clientX, clientY }) => {
            window.isClickedTwice = false;
            setTimeout(() => {
                const second = { bubbles: true, cancelable: true, detail: 2, clientX, clientY };
                document.elementFromPoint(clientX, clientY).dispatchEvent(new MouseEvent("click", second));
                window.isClickedTwice = true;
            }, 250);
        }, { once: true, capture: true })"""
    )
    button.click()
    page.wait_for_function("() => window.isClickedTwice !== false")
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def unfold(form):
    form.evaluate(
        """form => {
            for (const part of document.querySelectorAll("details"))
                if (part.contains(form) || form.contains(part) || [...form.elements].some(own => part.contains(own)))
                    part.open = true;
            form.closest("[popover]:not(:popover-open)")?.showPopover();
        }"""
    )
    return form


def check(page, form, label, poke):
    """The board refuses each try, and the last is answered in its place, so the next form finds it as it was."""
    path = page.url
    texts = unfold(form).locator(TEXT)
    typed = [f"typed-{number}" for number in range(texts.count())]
    for field, text in zip(texts.all(), typed, strict=True):
        field.fill(text)

    def is_kept():
        for field, text in zip(texts.all(), typed, strict=True):
            expect(field).to_have_value(text)

    def button():
        # So that what is required and not text, such as a password, need not be filled in.
        unfold(form).evaluate("form => addEventListener('click', () => form.noValidate = true, true)")
        found = form.evaluate_handle(
            "(form, label) => [...form.elements].find(own => !own.hidden && own.textContent.trim() === label)", label
        )
        return found.as_element()

    sent, is_edit = [], bool(typed and form.locator("[name=was]").count())

    def answer(route):
        if route.request.method != "POST" or "/live/" in route.request.url:
            return route.fallback()
        sent.append(route.request.post_data)
        if typed and len(sent) == 1:
            return route.continue_(post_data=route.request.post_data.replace("typed-0", "%00"))
        if is_edit and len(sent) == 2:
            return route.continue_(post_data=re.sub(r"(was=\w+%3A)\w+", r"\1earlier", route.request.post_data))
        return route.fulfill(status=204, headers={"Location": path})

    page.route("**", answer)
    if typed:
        if page.locator(".shell").count():
            poke(page)
            is_kept()
        page.reload()
        is_kept()
        button().click()
        expect(form.get_by_role("alert")).to_contain_text("holds a NUL")
        is_kept()
    if is_edit:
        button().click()
        expect(form.get_by_role("alert")).to_contain_text("Someone changed")
        expect(form.locator(".theirs").first).to_be_visible()
        is_kept()
    double_click(page, button())
    page.unroute("**")
    assert len(sent) == 1 + bool(typed) + is_edit
    assert all(text in sent[-1] for text in typed)
    assert page.evaluate("Object.keys(sessionStorage)") == []


def poker(server):
    """Changes the board, and waits until the page has taken that in."""
    client = server.client("poker")

    def poke(page):
        page.evaluate("""() => {
            window.updates = 0;
            document.addEventListener("updated", () => (window.updates += 1));
        }""")
        client.say("something happened", channel="noise")
        wanted = 1 + bool(page.locator("#main [data-live]").count())
        page.wait_for_function("wanted => window.updates >= wanted", arg=wanted)

    return poke


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_form(start_server, new_device):
    server, pages = crowd(start_server, new_device)
    poke, checked = poker(server), set()
    for kind in ("admin", "member", "visitor"):
        page = pages[kind]
        # A runner that waits for approval leaves that page after three silent minutes.
        for found in sorted(crawl(page), key=lambda own: own["path"] != "/routines"):
            for form in found["forms"]:
                for press in form["presses"]:
                    shape = (route_of(press["action"]), *sorted(set(form["fields"])))
                    if shape not in checked:
                        checked.add(shape)
                        print(kind, found["path"], press)
                        page.goto(found["path"])
                        alike = [own for own in found["forms"] if own["selector"] == form["selector"]]
                        shown = page.locator(f"{form['selector']}:not(.ask-slot *)").nth(alike.index(form))
                        check(page, shown, press["label"], poke)
    assert {route for route, *_ in checked} == ROUTES - ELSEWHERE


@pytest.mark.slow
def test_the_forms_of_a_new_board(start_server, new_device):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device = new_device(server)
    device.expect_network_errors()
    link = server.client().request("POST", "/api/admin/sign-in-links", body={"key": ADMIN_KEY})["path"]
    page = device.open(link)
    page.get_by_label("Your handle").fill("pat")
    double_click(page, page.get_by_role("button", name="Sign in"))
    expect(page.locator("pre")).to_contain_text("bb_")
    page.goto("/")
    check(page, page.locator('form[action="/first-project"]'), "Make the project", poker(server))


@pytest.mark.slow
def test_the_form_of_a_review(shop, new_device):
    shop.configure(review="human")
    shop.teach(offer=f"echo 1 > shop.py; {SUBMIT}")
    shop.start("ada")
    shop.add()
    shop.when("review", stage="reviewing")
    device = new_device(shop.box.server)
    device.expect_network_errors()
    page = device.sign_in(shop.person.token, "/tasks/t")
    check(page, page.locator("form#verdict"), "Send back", poker(shop.box.server))


def test_a_double_click_on_sign_up_shows_the_token(server, device):
    page = device.open("/signin")
    page.get_by_label("Choose a handle").fill("pat")
    double_click(page, page.get_by_role("button", name="Sign up"))
    assert server.client(token=page.locator("pre").inner_text()).me()["agent"]["handle"] == "pat"


@pytest.fixture
def asked(start_server, new_device):
    """An admin's home page with three questions, and the asker."""
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    device, ada = new_device(server, has_touch=True), server.client("ada")
    page = device.sign_up(then="/")
    server.client(token=device.token).request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    for number in range(3):
        ada.request("POST", "/api/asks", body={"body": f"Question {number}?", "options": ["Yes"]})
    expect(page.get_by_role("button", name="Yes")).to_have_count(3)
    return page, ada


def states(asker):
    return [ask["state"] for ask in sorted(asker.request("GET", "/api/asks")["asks"], key=lambda ask: ask["id"])]


@pytest.mark.slow
def test_a_double_click_on_a_list_answers_only_the_question_that_was_seen(asked):
    page, ada = asked
    double_click(page, page.get_by_role("button", name="Yes").first)
    expect(page.get_by_role("button", name="Yes")).to_have_count(2)
    assert states(ada) == ["answered", "open", "open"]


@pytest.mark.slow
def test_a_row_that_moves_up_just_before_a_click_does_not_take_it_and_what_was_typed_is_shown(asked):
    page, ada = asked
    page.get_by_label("Your answer").first.fill("Only after a backup")
    page.get_by_role("button", name="Yes").first.evaluate(
        """button => {
            const { x, y } = button.getBoundingClientRect();
            document.addEventListener("updated", () => {
                if (button.isConnected || window.clicked) return;
                window.clicked = document.elementFromPoint(x + 5, y + 5);
                window.clicked.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
            });
        }"""
    )
    ada.request("POST", "/api/asks/1/withdraw", body={})
    expect(page.locator(".notices")).to_contain_text("Only after a backup")
    assert page.evaluate("[clicked.textContent, clicked.form.ariaBusy]") == ["Yes", None]
    assert states(ada) == ["withdrawn", "open", "open"]


@pytest.mark.slow
def test_a_form_whose_answer_was_lost_acts_once_across_a_restart_and_a_reload(server, device):
    device.expect_network_errors()
    page = device.sign_up(then="/tasks")
    pat = server.client(token=device.token)

    def lose_the_answer(route):
        route.fetch(
            url=route.request.url.replace(device.url, server.url),
            headers=route.request.all_headers() | {"origin": server.url, "authorization": f"Bearer {device.token}"},
        )
        server.stop(signal.SIGKILL)
        route.abort()

    page.get_by_text("New task").click()
    page.get_by_label("Title", exact=True).fill("Only once")
    page.route(
        lambda url: url.endswith("/tasks"),
        lambda route: lose_the_answer(route) if route.request.method == "POST" else route.fallback(),
    )
    page.get_by_role("button", name="Create task").click()
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed")
    page.unroute_all()
    server.start()
    page.reload()
    page.get_by_role("button", name="Create task").click()
    expect(page.get_by_label("Title", exact=True)).to_be_hidden()
    assert [task["title"] for task in pat.request("GET", "/api/tasks")["tasks"]] == ["Only once"]


@pytest.mark.slow
def test_the_second_click_of_a_double_click_ticks_nothing_however_late_it_comes(asked):
    page, _ = asked
    page.goto("/routines/new")
    page.locator("form.editor").evaluate("form => form.noValidate = true")
    taken = {"status": 204, "headers": {"Location": "/routines/new"}}
    page.route(
        "**/routines/new?*",
        lambda route: route.fulfill(**taken) if route.request.method == "POST" else route.fallback(),
    )
    page.get_by_role("button", name="Store the routine").click()
    expect(page.locator("form[aria-busy], [aria-disabled]")).to_have_count(0)
    tick = page.get_by_label("At set times")
    tick.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not tick.is_checked()
    tick.check()


@pytest.mark.slow
def test_what_a_form_did_is_first_shown_by_its_answer_which_would_close_what_was_opened_in_it(server, device):
    page, held = device.sign_up(then="/tasks"), []
    page.get_by_text("New task").click()
    page.get_by_label("Title", exact=True).fill("Held on its way")
    page.route("**/tasks", lambda route: held.append(route) if route.request.method == "POST" else route.fallback())
    page.get_by_role("button", name="Create task").click()
    server.client("ada").request("POST", "/api/tasks", body={"title": "Made meanwhile"})
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: request.url.endswith("/tasks"))
    assert "Made meanwhile" not in page.locator("#main").inner_text()
    held[0].continue_()
    expect(page.locator("#main")).to_contain_text("Held on its way")
