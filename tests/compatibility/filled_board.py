"""A board with something in every table, made through the API alone."""

from dataclasses import dataclass, field

# Two turns make a loop, and nothing is cut at a byte cap that a reply with more keys would reach sooner.
SETTINGS = {"BOT_BOARD_LOOP_LIMIT": "2", "BOT_BOARD_MAX_RESPONSE_BYTES": "10000000", "BOT_BOARD_DEFAULT_LIMIT": "500"}

REPO = "acme/game"
SECRET = "a-made-up-secret"
PUSH_TOKEN = "a-made-up-push-token"
ARCHIVE = b"\x1f\x8b the bytes of a bot on its way"
# Messages are indexed for search 128 at a time.
CHATTER = 130

QUOTA_REPORT = {
    "schemaVersion": 6,
    "generatedAt": "2025-01-15T08:00:00Z",
    "providers": [
        {
            "provider": "acme",
            "accountKey": "work",
            "state": {"status": "fresh", "stale": False},
            "windows": [{"id": "7d", "label": "This week", "kind": "weekly", "percentRemaining": 12}],
        }
    ],
}

# Sent under a key, and so safe to send again.
KEYED_WRITES = {
    "/api/messages": {"channel": "ci", "body": "Sent under a key."},
    "/api/tasks": {"title": "Made under a key"},
    "/api/asks": {"body": "Asked under a key?"},
}

# Each way in which a released keeper words what a bot is doing: its status, its health and its problem.
REPORTED_BOTS = {
    "idler": ("waiting", "", None),
    "worker": ("running game", "", None),
    "leaver": ("running game, stopping", "", None),
    "locked-out": ("waiting", "logged out: Not logged in", None),
    "spent": ("waiting", "out of claude usage: limit reached", None),
    "newcomer": ("stopped", "", None),
    "halted": ("stopped", "", "stopped by hand on its box"),
    "held-back": ("stopped", "", "held: claude not logged in"),
    "crasher": ("stopped", "", "will not stay up\nbot: claude is not on PATH"),
    "refused": ("stopped", "", "refused: pat is not among this box's KEEPER_OPERATORS"),
    "broken": ("stopped", "", "cannot be run: Permission denied"),
    "stranded": ("stopped", "", "cannot be unpacked: No space left on device"),
    "emigrant": ("moved", "", None),
}


@dataclass
class Holdings:
    """What the board's users have in hand, and will come back with after an upgrade."""

    tokens: dict = field(default_factory=dict)
    keyed_replies: dict = field(default_factory=dict)
    cookie: str = ""
    sign_in_link: str = ""
    join_code: str = ""
    revoked_token: str = ""
    open_turn: int = 0
    open_ask: int = 0
    open_check: dict = field(default_factory=dict)


def fill(board, push_url):
    return _Filler(board).fill(push_url)


def next_turn(bot):
    return bot.post("/api/turns/next", launcher="first")["turn"]


def finish(bot, turn_id, outcome="ok", **fields):
    return bot.post(f"/api/turns/{turn_id}/finish", outcome=outcome, **fields)


class _Filler:
    def __init__(self, board):
        self.board, self.held = board, Holdings()
        self.pat = board.register_admin("pat")
        self.held.tokens["pat"] = self.pat.token
        self.ada, self.bob = self.register("ada", "claude-code"), self.register("bob", "codex")

    def fill(self, push_url):
        self.messages()
        self.projects()
        self.tasks()
        self.findings_and_quota()
        self.workboard()
        self.turns()
        self.brakes()
        self.fleet()
        self.routines()
        self.questions()
        self.credentials()
        # Last, since it also notes what is in the attention queue.
        self.pat.put("/api/push", url=push_url, format="json", token=PUSH_TOKEN)
        return self.held

    def register(self, handle, kind="agent"):
        caller = self.board.register(handle, kind, description=f"The {kind} {handle}.")
        self.held.tokens[handle] = caller.token
        return caller

    def standby(self, handle, **profile):
        bot = self.register(handle)
        bot.put("/api/me/standby", launcher="first", host="box", harness="claude", **profile)
        return bot

    def messages(self):
        ada, bob = self.ada, self.bob
        ada.post("/api/channels", slug="ci", topic="Builds")
        root = ada.say("Déploy 41 is green, @bob. 部署完成", channel="ci", tags=["deploy"], meta={"build": [41, None]})
        bob.say("Rolling it out.", reply_to=root)
        bob.post("/api/inbox/ack", ids=[root])
        talk = ada.post("/api/conversations", participants=["bob", "pat"], topic="Plans")["conversation"]
        ada.say("Between us.", channel=talk["slug"])
        leak = ada.say("The password is swordfish.")
        for number in range(CHATTER):
            bob.say(f"Deploy note {number}.", channel="chatter")
        self.pat.post(f"/api/messages/{leak}/redact")

    def projects(self):
        pat, project = self.pat, "/api/projects/game"
        self.register("sam", "human")
        repositories = [{"url": f"https://github.com/{REPO}"}]
        pat.post("/api/projects", slug="game", name="Game", purpose="A game.", repositories=repositories)
        pat.call("PATCH", project, {"operators": ["sam"]})
        for group in ("art", "sound", "lore"):
            pat.post(f"{project}/groups", slug=group, name=group.title(), purpose="A part.", scope="All of it.")
        for area in (project, f"{project}/groups/art"):
            context = {"reason": "Decided.", "sources": ["#1"]}
            pat.post(f"{area}/context", base_revision=0, body="Hulls are grey.", mode="publish", **context)
            self.ada.post(f"{area}/context", base_revision=1, body="Hulls are blue.", **context)
        pat.post(f"{project}/groups/sound/seed", scope="Earlier work.")
        pat.call("PATCH", f"{project}/groups/lore", {"archived": True, "archive_confirm": True})
        self.standby("dedicated", pool=True)
        pat.put(f"{project}/bots", configured=True, bots=["dedicated"], base_revision=0)

    def tasks(self):
        ada, bob = self.ada, self.bob
        ada.post("/api/me/worker", name="Ada", host="box", capabilities=["python"], backend="tmux")
        for name in ("in_progress", "blocked", "review", "done", "cancelled"):
            bob.post("/api/tasks", id=name, title=f"A task {name}", description="Why.", repo=REPO, labels=["bug"])
            ada.post(f"/api/tasks/{name}/claim")
            ada.post(f"/api/tasks/{name}/documents", title="Design", html="<!doctype html><p>The design.")
            ada.post(f"/api/tasks/{name}/update", body="A note.", status=None if name == "in_progress" else name)
        ada.post("/api/tasks/review/link", pr_url=f"https://github.com/{REPO}/pull/2")
        ada.post("/api/me/heartbeat", status="busy", task="in_progress")
        bob.post("/api/tasks", id="ready", title="Ready", priority=0, labels=["urgent"], depends_on=["done"])
        bob.post("/api/tasks", id="dependent", title="Dependent", labels=["later"], depends_on=["ready"])
        bob.post("/api/tasks", id="assigned", title="Assigned")
        ada.post("/api/tasks/assigned/claim")
        ada.post("/api/tasks/assigned/handoff", to="bob", body="Yours now.")
        mail = bob.post("/api/mail", to="ada", task="in_progress", body="How is it going?")["message"]
        ada.post(f"/api/mail/{mail['id']}/read")
        ada.post("/api/reservations", repo=REPO, paths=["src/**"], task="in_progress", note="Moving files.")
        ada.post("/api/me/sessions", session_id="a-session", folder="game", repo=REPO)

    def findings_and_quota(self):
        finding = {"repo": REPO, "detail": "Seen twice.", "task": "done", "evidence_urls": ["https://example.org/1"]}
        first = self.ada.post("/api/findings", key="slow", summary="The deploy is slow.", **finding)["entry"]["id"]
        correction = [{"relation": "supersedes", "target_id": first}]
        self.ada.post("/api/findings", key="fast", summary="The deploy is fast.", links=correction, **finding)
        self.bob.post(f"/api/findings/{first}/ack")
        self.ada.post("/api/quota", report=QUOTA_REPORT)

    def workboard(self):
        contract = {
            "goal": "Mend it.",
            "scope": "One file.",
            "expected_output": "A fix.",
            "model": "m",
            "effort": "low",
        }
        self.ada.post("/api/workboard/start", title="A run", run_id="run-1", session_id="parent")
        for task in ("Child One", "child-two"):
            self.ada.post("/api/workboard/add", run_id="run-1", task_id=task, title="A child's task", **contract)
            self.ada.post("/api/workboard/claim", task_id=task, agent_id="child")
        self.ada.post("/api/workboard/complete", task_id="child-two", agent_id="child", summary="Mended.")

    def turns(self):
        builder = self.standby("builder", watch=["builds"], skills=["rust"])
        thread = self.pat.say("Build it.", channel="builds")
        turn = next_turn(builder)
        builder.post(f"/api/threads/{thread}/claim")
        finish(builder, turn["id"], session="s-1", input_tokens=200, cached_tokens=5, output_tokens=20, cost_usd=0.25)

        for handle, outcome in (("logged-out", "logged_out"), ("limited", "limited")):
            bot = self.standby(handle)
            self.pat.say(f"@{handle} try this.")
            finish(bot, next_turn(bot)["id"], outcome, detail="The CLI refused.")

        busy = self.standby("busy", goal=thread, only_from=["pat"])
        self.pat.say("@busy take your time.")
        self.held.open_turn = next_turn(busy)["id"]

        self.standby("watcher", watch=["requests"])
        self.pat.say("For any bot.", channel="requests")
        self.standby("addressee")
        self.pat.say("@addressee for you alone.")

    def brakes(self):
        bots = {handle: self.standby(handle) for handle in ("ping", "pong")}
        thread = self.pat.say("@ping begin.", channel="rally")
        for speaker, listener in [("ping", "pong"), ("pong", "ping")] * 3:
            if turn := next_turn(bots[speaker]):
                bots[speaker].say(f"@{listener} your turn.", reply_to=thread)
                finish(bots[speaker], turn["id"])
        self.standby("paused")
        self.pat.post("/api/pause", scope="bot", subject="paused")
        self.pat.say("@paused when you may.")
        self.pat.put("/api/budgets", scope="project", subject="game", turns=50, tokens=10**6, cost_usd=9.5)

    def fleet(self):
        pat, machine = self.pat, {"cores": 4, "load": 0.5, "mem_total_mb": 8000, "mem_free_mb": 2000, "os": "Linux"}
        keepers = {name: self.register(f"keeper-{name}", "keeper") for name in ("box", "spare", "stranger")}
        for name, keeper in keepers.items():
            keeper.put(f"/api/fleet/hosts/{name}", **machine)
        for name in ("box", "spare"):
            pat.post(f"/api/fleet/hosts/{name}/approve")
        traveller = self.register("traveller")
        bots = REPORTED_BOTS | {"traveller": ("waiting", "", None)}
        for handle, (status, _, _) in REPORTED_BOTS.items():
            if status != "moved":
                pat.put(f"/api/fleet/bots/{handle}", host="box", run=True, harness="claude")
        keepers["box"].put(
            "/api/fleet/hosts/box",
            **machine,
            harnesses=["claude"],
            bots=[
                {"handle": handle, "status": status, "harness": "claude", "pool": True, "health": health}
                for handle, (status, health, _) in bots.items()
            ],
            problems={handle: problem for handle, (_, _, problem) in bots.items() if problem},
            credentials=[{"name": "claude", "kind": "login", "state": "missing", "held": 1}],
        )
        pat.post("/api/fleet/bots/traveller/move", to="spare")
        upload = keepers["box"].send(
            "PUT", "/api/fleet/bots/traveller/archive", ARCHIVE, {"X-Bot-Token": traveller.token}
        )
        assert upload.status == 200, upload.content
        del self.held.tokens["traveller"]
        pat.put("/api/fleet/secrets/DEPLOY_TOKEN", value=SECRET)
        self.held.join_code = pat.post("/api/fleet/join-codes")["code"]

    def routines(self):
        pat, runner = self.pat, self.register("runner", "cron")
        runner.put("/api/routine-runners", host="box")
        pat.post("/api/routine-runners/runner/approve")

        def checked(**definition):
            pat.post(f"/api/routines/{pat.post('/api/routines', **definition)['id']}/enable")
            (check,) = runner.post("/api/routine-runners/next", instance="first")["checks"]
            return check

        def report(check, **result):
            runner.post(f"/api/routines/{check['routine']}/report", run=check["run"], work=True, **result)

        script = {"channel": "jobs", "check": "echo '{\"work\": false}'", "prompt": "Look at these."}
        report(checked(name="triage", **script), found="Three reports.", watermark="3")
        recipe = {"repo": REPO, "project": "game", "rules": [{"label": "art", "group": "art"}]}
        report(checked(name="issues", recipe=recipe), items=[{"number": 7, "title": "Grey hulls", "labels": ["art"]}])
        self.held.open_check = checked(name="under-way", **script)
        draft = pat.post("/api/routines", name="weekly", cron="0 9 * * mon", timezone="Europe/Paris", **script)
        pat.call("PATCH", f"/api/routines/{draft['id']}", {"prompt": "Look again."})

    def questions(self):
        answered = self.ada.post("/api/asks", body="Which colour?", options=["Grey", "Blue"])["ask"]["id"]
        self.pat.post(f"/api/asks/{answered}/answer", option="Grey")
        self.held.open_ask = self.bob.post("/api/asks", body="Drop the old table?", options=["Yes"])["ask"]["id"]
        self.pat.post("/api/digest/seen")

    def credentials(self):
        held, visitor = self.held, self.board.caller()
        for path, fields in KEYED_WRITES.items():
            held.keyed_replies[path] = self.ada.call("POST", path, fields, {"Idempotency-Key": "once"})
        held.cookie = visitor.submit("/signin", token=self.pat.token).headers["Set-Cookie"].partition(";")[0]
        held.sign_in_link = visitor.post("/api/admin/sign-in-links", key=self.board.admin_key)["path"]
        held.revoked_token = self.board.register("leaker").token
        self.pat.call("DELETE", "/api/admin/agents/leaker/token")
