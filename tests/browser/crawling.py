"""Following every link of a board, as one of its kinds of user."""

from tests.browser.crowded_board import LONG_HANDLE, MARKUP, populate, populate_projects
from tests.support.api import ADMIN_KEY

KINDS = ("visitor", "member", "operator", "admin")
PROJECT = f"/projects/{'p' * 50}"

_CRAWL = """async (starts) => {
    const parse = (html) => new DOMParser().parseFromString(html, "text/html");
    const from = new Map(starts.map((path) => [path, ""]));
    const follow = (page, path) => {
        for (const link of page.querySelectorAll("a[href], img[src], iframe[src], datalist option[value^='/']")) {
            const to = link.getAttribute("href") ?? link.getAttribute("src") ?? link.value;
            const url = new URL(to, location.origin + path);
            const address = url.pathname + url.search;
            if (url.origin === location.origin && !from.has(address)) from.set(address, path);
        }
    };
    const ids = Array.from({ length: 200 }, (_, index) => index + 1);
    const body = JSON.stringify({ threads: ids, addressed: ids, asks: ids });
    const live = await (await fetch("/live/overview", { method: "POST", body })).json();
    follow(parse(live.tasks + live.deliveries + live.asks), "/");
    const pages = [];
    for (const [path, source] of from) {
        const response = await fetch(path);
        const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
        const page = parse(isPage ? await response.text() : "");
        follow(page, path);
        const forms = [...page.querySelectorAll('form[method="post"]')].map((form) => ({
            selector: form.matches("[action]")
                ? `form[method=post][action="${form.getAttribute("action")}"]`
                : "form[method=post]:not([action])",
            fields: [...form.elements].filter((own) => own.name && own.type !== "submit").map((own) => own.name),
            presses: [...form.elements].filter((own) => own.type === "submit" && !own.hidden).map((button) => ({
                label: button.textContent.trim(),
                action: button.getAttribute("formaction") ?? form.getAttribute("action") ?? path,
                body: new URLSearchParams(new FormData(form, button)).toString(),
            })),
        }));
        for (const part of page.querySelectorAll("time, pre, .body")) part.remove();
        pages.push({ path, source, status: response.status, forms, title: page.title, text: page.body.textContent });
    }
    return pages;
}"""


def crowd(start_server, new_device):
    """The board, and a page for each kind of user."""
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY, BOT_BOARD_RATE_LIMIT="0", BOT_BOARD_TURN_LEASE="3600")
    devices = {kind: new_device(server) for kind in KINDS}
    pages = {
        kind: device.open() if kind == "visitor" else device.sign_up("pat" if kind == "admin" else kind)
        for kind, device in devices.items()
    }
    for kind, page in pages.items():
        devices[kind].expect_network_errors()
        page.goto("/signin")
    author, _ = populate(server)
    admin = server.client(token=devices["admin"].token)
    populate_projects(admin, author)
    _add_the_rest(server, admin, author)
    return server, pages


def _add_the_rest(server, admin, author):
    def post(caller, path, **fields):
        return caller.request("POST", f"/api{path}", body=fields)

    admin.request("PATCH", f"/api{PROJECT}", body={"operators": ["operator"]})
    post(server.client("second", kind="human"), "/projects/access", key=ADMIN_KEY)
    admin.request("PUT", "/api/fleet/secrets/FIRST_KEY", body={"value": "first-made-up-value"})
    archived = {"archived": True, "archive_confirm": True}
    for group in ("seeded", "written", "closed"):
        post(admin, f"{PROJECT}/groups", slug=group, name=group, purpose="p")
    admin.request("PATCH", f"/api{PROJECT}/groups/closed", body=archived)
    post(author, f"{PROJECT}/groups/written/context", base_revision=0, reason="r", body="b", sources=["#1"])
    post(admin, "/projects", slug="old", name="Old", purpose="p")
    admin.request("PATCH", "/api/projects/old", body=archived)
    for task_id, status in (("reviewed", "review"), ("stuck", "blocked")):
        post(author, "/tasks", id=task_id, title="## Fix **the** `parser`")
        post(author, f"/tasks/{task_id}/claim")
        post(author, f"/tasks/{task_id}/update", status=status, body=MARKUP)
    post(admin, "/tasks", id="open", title="Nobody has this")
    post(admin, "/tasks", id="given", title="Somebody is to have this", channel="jobs")
    post(admin, "/tasks/given/assign", to=LONG_HANDLE)
    author.say("@member @operator see #1, #999999 and [the file](/src/main.py)", channel="jobs")

    bot = server.client("busy")
    bot.request("PUT", "/api/me/standby", body={"launcher": "l", "pool": True})
    seed = post(admin, f"{PROJECT}/groups/seeded/seed", scope="s")
    post(bot, f"{PROJECT}/groups/seeded/seed/claim", thread_id=seed["message"]["id"])
    for is_stopped in (True, False):
        admin.say("@busy work", channel="jobs")
        turn = post(bot, "/turns/next", launcher="l")["turn"]
        if is_stopped:
            post(admin, f"/turns/{turn['id']}/stop")
            post(bot, f"/turns/{turn['id']}/finish", outcome="killed")


def crawl(page):
    return page.evaluate(_CRAWL, ["/"])
