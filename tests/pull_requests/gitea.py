"""A real Gitea on loopback. `bots` has the board's token, `wendy` may write, and `mallory` is a stranger."""

import base64
import json
import os
import pwd
import socket
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress

from tests.support.process import environment, program, wait_until

SETTINGS = """RUN_MODE=prod
RUN_USER={user}
WORK_PATH={folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true
[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
ROOT_URL=http://127.0.0.1:{port}/
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
PATH={folder}/gitea.db
SQLITE_JOURNAL_MODE=WAL
SQLITE_TIMEOUT=10000
[security]
INSTALL_LOCK=true
PASSWORD_HASH_ALGO=pbkdf2_v1
[log]
LEVEL=Warn
[picture]
DISABLE_GRAVATAR=true
ENABLE_FEDERATED_AVATAR=false
[cron.update_checker]
ENABLED=false
[webhook]
ALLOWED_HOST_LIST=loopback
"""
WORKFLOW = (
    "on: {push: {branches-ignore: [main]}}\njobs:\n  unit:\n    runs-on: here\n    steps:\n      - run: make test\n"
)


class Gitea:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.port, user = port, pwd.getpwuid(os.getuid()).pw_name
        self.url, self.folder, self.tokens = f"http://127.0.0.1:{port}", folder, {}
        self._variables = environment(folder, USER=user)
        self._command = [program("gitea"), "-c", folder / "app.ini"]
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port, user=user))
        self._run("migrate")
        for name in ("owner", "bots", "wendy", "mallory"):
            account = "--username", name, "--password", os.urandom(8).hex(), "--email", f"{name}@example.invalid"
            self._run("admin", "user", "create", *account, "--must-change-password=false")
            self.tokens[name] = self.token_of(name, "write:repository,write:issue,write:user")
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen([*self._command, "web"], env=self._variables, stdout=log, stderr=log)
        wait_until(self._is_up, 90, 0.1)

    def token_of(self, name, scopes):
        asked = "--username", name, "--token-name", os.urandom(4).hex(), "--scopes", scopes, "--raw"
        return self._run("admin", "user", "generate-access-token", *asked).split()[-1]

    def call(self, method, path, body=None, who="owner", **headers):
        headers = {"Content-Type": "application/json"} | (headers or {"Authorization": f"token {self.tokens[who]}"})
        address = self.url + (path if path.startswith("/api/") else f"/api/v1{path}")
        request = urllib.request.Request(address, json.dumps(body).encode() if body else None, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.code} {error.read()}") from None

    def _run(self, *words):
        return subprocess.check_output([*self._command, *words], env=self._variables, text=True)

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError):
            return self.call("GET", "/api/healthz")


class Repository:
    """Public, with a main that takes no pushes."""

    def __init__(self, gitea, approvals=0, has_workflow=False):
        self.gitea, self.name = gitea, f"owner/shop-{os.urandom(3).hex()}"
        self.url = f"{gitea.url}/{self.name}.git"
        gitea.call("POST", "/user/repos", {"name": self.name.partition("/")[2], "auto_init": True})
        for name in ("bots", "wendy"):
            self.call("PUT", f"/collaborators/{name}", {"permission": "write"})
        if has_workflow:
            self.commit(".gitea/workflows/ci.yml", WORKFLOW, "main")
        rule = {"rule_name": "main", "required_approvals": approvals, "dismiss_stale_approvals": True}
        self.call("POST", "/branch_protections", rule)

    def call(self, method, path, body=None, who="owner"):
        return self.gitea.call(method, f"/repos/{self.name}{path}", body, who)

    def commit(self, name, text, branch):
        new = {"content": base64.b64encode(text.encode()).decode(), "branch": branch}
        return self.call("POST", f"/contents/{name}", new, "wendy")["commit"]["sha"]

    def pulls(self):
        return sorted(self.call("GET", "/pulls?state=all"), key=lambda own: own["number"])

    def files(self):
        return {own["name"] for own in self.call("GET", "/contents")}

    def status(self, head, state, context="ci"):
        self.call("POST", f"/statuses/{head}", {"state": state, "context": context})

    def review(self, number, event, who="wendy", body="Read it.", comments=()):
        self.call("POST", f"/pulls/{number}/reviews", {"event": event, "body": body, "comments": comments}, who)

    def run_job(self, result, lines=()):
        """As a runner of its Actions would."""
        service = "/api/actions/runner.v1.RunnerService"
        token = self.call("POST", "/actions/runners/registration-token")["token"]
        runner = self.gitea.call("POST", f"{service}/Register", {"name": "r", "token": token, "labels": ["here"]})[
            "runner"
        ]

        def send(verb, body):
            headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
            return self.gitea.call("POST", f"{service}/{verb}", body, **headers)

        job = wait_until(lambda: send("FetchTask", {"tasksVersion": 0}).get("task"), 60, 0.1)["id"]
        at = "2027-01-15T08:00:00Z"
        rows = [{"time": at, "content": line} for line in lines or ["ok"]]
        send("UpdateLog", {"taskId": job, "index": 0, "rows": rows, "noMore": True})
        send("UpdateTask", {"state": {"id": job, "result": f"RESULT_{result}", "stoppedAt": at}})
