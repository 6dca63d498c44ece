"""The GitHub issues recipe. Its check runs the real `gh`, against a stand-in for GitHub on a socket of our own."""

import json
import os
import re
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from botboard.core.clock import HOUR
from botboard.routines import checks
from botboard.routines.runner import Runner
from botboard.store.routines import recipes
from tests.projects.support import approve_empty, create_group, run, stand_by
from tests.routines.support import R, approved_runner, due, find

RECIPE = {
    "repo": "o/r",
    "project": "game",
    "unassigned": True,
    "no_linked_pr": True,
    "skip_labels": ["Claimed"],
    "after": "",
}


class GitHub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("variables", {})
        is_search = "linked:pr" in asked.get("query", "")
        issues = [issue for issue in self.server.issues if issue["linked"] or not is_search]
        start = int(asked.get("endCursor") or asked.get("after") or 0)
        end = start + asked.get("limit", 100)
        page = {"nodes": issues[start:end], "pageInfo": {"hasNextPage": end < len(issues), "endCursor": str(end)}}
        listed = {} if is_search else {"issues": page | {"totalCount": len(issues)}}
        data = {"repository": {"hasIssuesEnabled": True, **listed}, "search": page | {"issueCount": len(issues)}}
        status, reply = self.server.trouble or (200, {"data": data})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


@pytest.fixture
def github(home, monkeypatch):
    if not shutil.which("gh"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("gh is not installed")
    monkeypatch.setattr(os, "environ", {"HOME": str(home), "PATH": os.environ["PATH"]})
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder, socketserver.UnixStreamServer(f"{folder}/s", GitHub) as server:
        (home / ".config/gh").mkdir(parents=True)
        (home / ".config/gh/config.yml").write_text(f"http_unix_socket: {folder}/s\n")
        server.issues, server.trouble = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def issue(number, labels=(), assignees=(), linked=False, created="2030-01-02T00:00:00Z"):
    people, tags = [{"login": login} for login in assignees], [{"name": name} for name in labels]
    return {
        "number": number,
        "title": f"Issue\n{number}",
        "createdAt": created,
        "labels": {"nodes": tags},
        "assignees": {"nodes": people},
        "linked": linked,
    }


def check(**recipe):
    secrets = {"GH_TOKEN": "made-up", "GH_HOST": "github.localhost", "GH_NO_UPDATE_NOTIFIER": "1"}
    return checks.run(recipes.written(RECIPE | recipe)["check"], "issues", "", secrets)


def test_the_check_pages_to_the_end_and_leaves_out_what_is_taken(github):
    taken = [
        issue(1, ["claimed"]),
        issue(2, assignees=["x"]),
        issue(3, linked=True),
        issue(4, created="2029-01-01T00:00:00Z"),
    ]
    github.issues = [*taken, *(issue(number, ["art"]) for number in range(5, 255))]
    items = check(after="2030-01-01T00:00:00Z")["items"]
    assert ([item["number"] for item in items], items[0]) == (
        list(range(5, 255)),
        {"number": 5, "title": "Issue5", "labels": ["art"]},
    )
    assert len(check(unassigned=False, no_linked_pr=False, skip_labels=["'\"\\"])["items"]) == 254


@pytest.mark.parametrize(
    ("status", "reply", "verdict"),
    [
        (200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}, "retry"),
        (403, {"message": "You have exceeded a secondary rate limit."}, "retry"),
        (502, {}, "retry"),
        (408, {}, "retry"),
        (200, "half an answer", "retry"),
        (401, {"message": "Bad credentials"}, "failed"),
        (200, {"errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a Repository"}]}, "failed"),
    ],
)
@pytest.mark.slow
def test_a_rate_limit_or_an_outage_is_retried(github, status, reply, verdict):
    github.trouble = status, reply
    assert list(check()) == [verdict]


def test_the_runner_refuses_a_check_that_is_not_its_recipes(tmp_path):
    class Link:
        def next_checks(self, *_):
            definition = {"name": "n", "recipe": RECIPE} | recipes.written(RECIPE) | {"check": f"touch {tmp_path}/ran"}
            return [{"routine": 1, "run": "r", "definition": definition, "watermark": ""}], {}

        def report(self, _, report):
            reports.append(report)
            runner.stopping.set()

    reports, runner = [], Runner(Link())
    runner.serve()
    assert ("not what its recipe gives" in reports[0]["failed"], (tmp_path / "ran").exists()) == (True, False)


@pytest.fixture
async def listing(board, pat, game, clock):
    """Reports these issue numbers as untaken, two hours on."""
    await create_group(pat, "sound")
    await approve_empty(pat)
    recipe = {"repo": "https://github.com/o/r.git", "project": "game", "rules": [{"label": "Art", "group": "art"}]}
    await pat.post("/api/routines", 201, name="issues", recipe=recipe | {"batch": 3, "reminds": 1, "escalate": "pat"})
    await pat.post(f"{R}/enable")
    runner = await approved_runner(board, pat)

    async def report(*numbers):
        clock.advance(2 * HOUR)
        items = [{"number": n, "title": f"@pat `@pat` @ada {n}", "labels": ["art"] if n == 1 else []} for n in numbers]
        return await find(runner, work=bool(items), items=items)

    return report


async def test_each_issue_is_announced_once_in_its_group_and_mentions_nobody(board, pat, ada, listing):
    job = (await listing(1, 2, 3, 4))["open_job"]
    assert "- sound:" in (await board.get(f"/api/messages/{job}"))["message"]["body"]
    routes = [
        {"number": 2, "group": "sound", "why": "@pat hears it"},
        {"number": 3, "group": "made-up"},
        {"number": 9},
        7,
    ]
    await ada.say("Placed.", reply_to=job, meta={"done": True, "routes": routes})
    items = (await board.get(R))["items"]
    assert [(item["number"], item["channel"]) for item in items] == [(3, "game"), (2, "game.sound"), (1, "game.art")]
    next_job = (await listing(1, 2, 3, 4))["open_job"]
    body = (await board.get(f"/api/messages/{next_job}"))["message"]["body"]
    assert ("Issue 4:" in body, "Issue 2:" in body, len((await board.get(R))["items"])) == (True, False, 3)
    assert [
        message for message in (await board.get("/api/messages", limit=99))["messages"] if message["mentions"]
    ] == []


async def test_an_issue_that_nobody_takes_is_posted_again_and_then_escalated(board, pat, ada, listing):
    await stand_by(ada, watch=["game"])
    runs = []
    for _ in range(4):
        routine = await listing(1)
        runs.append(len(await run(ada)))
    assert (runs, routine["items"][0]["replies"]) == ([1, 1, 0, 0], 2)
    assert "Nobody has taken issue 1" in (await pat.get("/api/inbox"))["messages"][-1]["body"]
    assert (await listing())["items"][0]["status"] == "cancelled"


def test_an_issue_is_read_by_a_command_that_an_older_gh_can_run():
    assert re.findall(r"`(gh [^`]+)`", recipes.written(RECIPE)["prompt"]) == [
        "gh issue view NUMBER -R o/r --json title,body"
    ]


async def test_a_recipe_that_an_earlier_release_wrote_out_is_written_again_and_an_earlier_runner_can_run_it(
    board, pat, listing
):
    as_released = "json_set(definition, '$.recipe_version', 1, '$.check', 'the check of then')"
    await board.runtime.db.write(
        lambda db: db.execute(f"UPDATE routine_versions SET definition = {as_released}").rowcount
    )
    await pat.call("DELETE", "/api/routine-runners/runner")
    runner = await approved_runner(board, pat, "other")
    (new,), (old,) = await due(runner, recipe_version=2), await due(runner)
    assert recipes.is_as_written(new["definition"]) and new["definition"]["recipe"]
    assert (old["definition"]["recipe"], old["definition"]["recipe_version"]) == (new["definition"]["recipe"], 1)
