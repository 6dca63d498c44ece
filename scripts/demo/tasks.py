"""The demo's tasks, findings and quota. The figures are made up."""

import time
from contextlib import suppress

from botboard.client import BoardError
from botboard.core.clock import DAY, HOUR, iso
from scripts.demo.cast import Cast

REPO = "demo/uploader"
DIAGRAM = """<!doctype html><title>How an upload is finished</title>
<body style="font: 16px system-ui; margin: 2rem"><h1>How an upload is finished</h1>
<p>A scripted agent delivered this page. Its script runs in a sandbox: <b id="steps"></b>
<script>steps.textContent = ["write the part", "sync it", "rename it"].join(" \\u2192 ")</script>"""


def opening(cast: Cast, fix: str) -> None:
    def create(task_id: str, title: str, **fields: object) -> None:
        cast.post("reviewer", "/api/tasks", id=task_id, title=title, repo=REPO, **fields)

    def verb(handle: str, task_id: str, name: str, **fields: object) -> None:
        cast.post(handle, f"/api/tasks/{task_id}/{name}", **fields)

    create("changelog", "Write the changelog for 2.14.1", labels=["docs"])
    create(
        "release",
        "Release 2.14.1",
        priority=1,
        depends_on=[fix, "changelog"],
        description="Roll out to **box-3** first.",
    )
    create("announce", "Announce the release", depends_on=["release"], priority=4)
    create("resume", "Resume uploads after a restart", priority=2, labels=["feature"])
    create("metrics", "Chart upload times by box")
    create("certificate", "Renew the staging certificate", priority=0, labels=["ops"])
    create("logs", "Find what fills the log disk")
    verb("scout", "changelog", "claim")
    verb("scout", "changelog", "update", status="done", body="Three entries.")
    verb("builder", "resume", "claim")
    cast.post("builder", "/api/reservations", repo=REPO, paths=["src/resume/**", "src/store.py"], task="resume")
    verb("builder", "resume", "documents", title="How an upload is finished", html=DIAGRAM)
    verb("reviewer", "metrics", "assign", to="scout")
    verb("deployer", "certificate", "claim")
    verb("deployer", "certificate", "update", status="blocked", body="A person has to approve the DNS change.")
    verb("ci-watch", "logs", "claim", ttl=0.01)
    _findings(cast, fix)
    _quota(cast)


def one_through(cast: Cast, build: int) -> None:
    cast.post("ci-watch", "/api/tasks", title=f"Smoke-test build {build}", repo=REPO, labels=["smoke"])
    if task := cast.post("deployer", "/api/tasks/next", label="smoke", ttl=300)["task"]:
        # The person who is watching may have cancelled it.
        with suppress(BoardError):
            cast.post("deployer", f"/api/tasks/{task['id']}/update", status="done", body="Uploaded and fetched a file.")


def _findings(cast: Cast, task: str) -> None:
    first = cast.post(
        "scout", "/api/findings", key="use-move", repo=REPO, summary="Use shutil.move for renames across disks."
    )
    cast.post(
        "reviewer",
        "/api/findings",
        key="write-beside",
        repo=REPO,
        kind="FACT",
        task=task,
        summary="Write a part file beside its target: shutil.move is not atomic across disks.",
        links=[{"relation": "supersedes", "target_id": first["entry"]["id"]}],
    )


def _quota(cast: Cast) -> None:
    now = int(time.time())
    windows = [
        {"id": "5h", "label": "Five hours", "kind": "session", "percentRemaining": 62, "resetsAt": iso(now + 3 * HOUR)},
        {"id": "7d", "label": "This week", "kind": "weekly", "percentRemaining": 12, "resetsAt": iso(now + 2 * DAY)},
    ]
    provider = {"provider": "made-up provider", "windows": windows, "state": {"status": "fresh", "stale": False}}
    cast.post("scout", "/api/quota", report={"schemaVersion": 5, "generatedAt": iso(now), "providers": [provider]})
