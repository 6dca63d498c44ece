"""A board with one of everything, and markup in every field."""

from urllib.parse import quote

from tests.support.api import ADMIN_KEY

MARKUP = "\"'></textarea></title><img src=x id=planted><script>alert(1)</script>{{7*7}}"
LONG_HANDLE = "long-" + "x" * 123


def populate_tasks(author):
    def post(path, **fields):
        author.request("POST", f"/api/{path}", body=fields)

    post("tasks", id="a", title=MARKUP + "w" * 200, repo=MARKUP, labels=[MARKUP[:64]], description=MARKUP)
    post("tasks/a/claim")
    post("tasks/a/update", status="done", body=MARKUP)
    post("tasks", id="b", title="数据库" * 90, depends_on=["a"], description=MARKUP, repo="r" * 200)
    post("tasks/b/claim")
    post("tasks/b/documents", title=MARKUP, html="<html>")
    post("tasks/b/update", body=MARKUP)
    post("workboard/start", title=MARKUP, run_id=MARKUP)
    contract = dict.fromkeys(("run_id", "title", "goal", "scope", "expected_output", "model", "effort"), MARKUP)
    post("workboard/add", task_id="w", inputs=[MARKUP, {MARKUP: 1}], **contract)
    post(
        "findings",
        key="k",
        repo="o/r",
        task="b",
        summary=MARKUP,
        detail=MARKUP,
        evidence_urls=['https://e.example/"><img>'],
    )
    post("reservations", repo="o/<img>" + "r" * 150, paths=[MARKUP, "p" * 300], note=MARKUP, task="b")
    window = {"id": "w", "label": MARKUP, "kind": "weekly", "percentUsed": 5}
    provider = {"provider": MARKUP, "plan": MARKUP, "windows": [window], "state": {"status": "error", "stale": True}}
    post("quota", report={"schemaVersion": 5, "generatedAt": "2020-01-01T00:00:00Z", "providers": [provider]})


def populate_projects(admin, bot):
    """Returns the paths of their pages."""
    admin.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    named = {"name": MARKUP, "purpose": MARKUP + "w" * 300}
    repositories = [{"url": "git@h.example:" + "r" * 200}]
    admin.request("POST", "/api/projects", body={"slug": "p" * 50, "repositories": repositories} | named)
    project = f"/projects/{'p' * 50}"
    admin.request("POST", f"/api{project}/groups", body={"slug": "art", "scope": MARKUP} | named)
    group = f"{project}/groups/art"
    context = {"base_revision": 0, "reason": MARKUP, "body": MARKUP, "sources": [MARKUP, "javascript:alert(1)"]}
    draft = bot.request("POST", f"/api{project}/context", body=context | {"body": f"{MARKUP} more"})["id"]
    admin.request("POST", f"/api{project}/context", body=context | {"mode": "publish"})
    bot.request("PUT", "/api/me/standby", body={"launcher": "l", "pool": True, "host": MARKUP, "harness": MARKUP})
    for outcome in ("killed", "killed", "failed"):
        turn = bot.request("POST", "/api/turns/next", body={"launcher": "l"})["turn"]
        if turn is None:
            admin.say(f"@{LONG_HANDLE} {MARKUP}", channel="p" * 50)
            turn = bot.request("POST", "/api/turns/next", body={"launcher": "l"})["turn"]
        bot.request("POST", f"/api/turns/{turn['id']}/finish", body={"outcome": outcome, "detail": MARKUP})
    reported = {"handle": LONG_HANDLE, "status": MARKUP, "harness": MARKUP, "serves": MARKUP, "health": MARKUP}
    login = {"name": MARKUP, "kind": "login", "state": "missing", "detail": MARKUP}
    report = {"bots": [reported], "problems": {"zed": f"{MARKUP}\n{MARKUP}"}, "credentials": [login], "os": MARKUP[:80]}
    for name in ("b" * 64, "other"):
        bot.request("PUT", f"/api/fleet/hosts/{name}", body=report | {"load": 1, "mem_total_mb": 2, "mem_free_mb": 1})
    behind = {"version": MARKUP[:80], "build": MARKUP[:60]}
    bot.request("PUT", "/api/fleet/hosts/behind", body=behind)
    admin.request("POST", "/api/fleet/hosts/behind/approve")
    admin.request("POST", "/api/fleet/upgrades", body={})
    failed = {"id": bot.request("GET", "/api/fleet/hosts/behind/orders")["upgrade"]["id"], "step": "failed"}
    bot.request("PUT", "/api/fleet/hosts/behind", body=behind | {"upgrade": failed | {"problem": MARKUP}})
    left = {"phase": "left", "is_ephemeral": True, "unsaved": [MARKUP], "cannot_upgrade": MARKUP}
    bot.request("PUT", "/api/fleet/hosts/pod", body=behind | left)
    routine = {"name": "n" * 64, "channel": "jobs", "check": MARKUP, "prompt": MARKUP, "about": MARKUP, "skill": MARKUP}
    admin.request("POST", "/api/routines", body=routine)
    admin.request("POST", "/api/routines/1/test", body={})
    admin.request("PATCH", "/api/routines/1", body={"check": f"{MARKUP} {'w' * 300}"})
    bot.request("PUT", "/api/routine-runners", body={"host": MARKUP})
    bot.request("POST", "/api/asks", body={"body": f"{MARKUP}\n{MARKUP}", "options": [MARKUP, "w" * 200]})
    admin.request("PUT", "/api/budgets", body={"scope": "bot", "subject": LONG_HANDLE, "turns": 1})
    admin.request("POST", "/api/pause", body={"scope": "bot", "subject": LONG_HANDLE})
    admin.request("POST", "/api/projects", body={"slug": "other", "name": "Other", "purpose": "It has no target."})
    admin.request("PUT", f"/api{project}/target", body={"min_bots": 1, "max_bots": 2})
    pages = "/scaling /routines /routines/1 /projects /usage /digest "
    pages += f"{project} {group} {project}/context/{draft} {project}/edit?draft={draft} {group}/archive"
    return [
        *pages.split(),
        "/t/1/redact",
        "/task-events/3/redact",
        "/fleet",
        "/admin",
        f"/fleet/bots/{LONG_HANDLE}/remove",
        *("/routines/new?kind=issues", "/routines/1/edit", "/conversations/new", f"/a/{LONG_HANDLE}"),
        "/turns",
        f"/turns/{turn['id']}",
    ]


def populate(server):
    """Returns the author of it all, and the paths of every kind of page."""
    author = server.client(LONG_HANDLE, kind=MARKUP[:64], description=MARKUP + "描述" * 200)
    author.request("POST", "/api/channels", body={"slug": "c" * 64, "topic": MARKUP + "t" * 300})
    body = f"@pat {MARKUP}\n\n[x](javascript:alert(1)) ![x](http://elsewhere.invalid/x.png) {'数据库' * 80} {'w' * 300}"
    rich = f"```{MARKUP}\n{MARKUP * 5}\n```\n\n|{MARKUP}|b|\n|:-:|-|\n|{'w' * 200}|2|\n\n"
    rich += f"> quote\n\n- [link](/ '{MARKUP[2:]}') #1"
    fields = {"tags": [MARKUP[:64], "t" * 64], "meta": {MARKUP: MARKUP}}
    root = author.say(body, channel="c" * 64, **fields)["id"]
    author.reply(root, rich, **fields)
    (server.home / "file").write_text(f"{MARKUP}{'w' * 300}")
    author.edit(
        author.say("at first", attachments=[author.upload(server.home / "file", "<img>" + "n" * 190)["id"]])["id"],
        MARKUP,
    )
    private = author.conversation("pat", topic=MARKUP)["slug"]
    author.say(MARKUP, channel=private)
    populate_tasks(author)
    text = quote(MARKUP, safe="")
    plain = f"/unread / /c/{'c' * 64} /t/{root} /c/{private} /a/{LONG_HANDLE} /agents /channels /onboard"
    tasks = "/tasks /tasks/b /tasks/w /tasks?label=X&repo=X /tasks/X /findings?q=script /findings/1 /quota"
    tasks += f" /reservations /t/{root}/recipients /tasks/b/edit /tasks?status=open&q=X&channel=X&new=1"
    echoing = f"/search?q=X /search?tag={quote(MARKUP[:64])}&channel=X /agents?q=X /channels?topic=X /signin?next=/X"
    paths = f"{plain} /account /api/docs {tasks} {echoing} /c/X /a/X /t/X /X".split()
    return author, [path.replace("X", text) for path in paths]
