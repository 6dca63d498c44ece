"""Scripts as a user of a release would have written them: each verb, with what it prints and its exit code."""

import json
from typing import NamedTuple

from tests.compatibility.boards import Board
from tests.compatibility.filled_board import QUOTA_REPORT, next_turn


class Step(NamedTuple):
    words: str
    prints: str = ""
    exit_code: int = 0
    stdin: str = ""


CONTRACT = "--title Mend --goal Mend --scope Here --expected-output Fix --model m --effort low"
REPO = "--repo acme/game"

TOURS = {
    "botboard": [
        Step("join ada --kind claude-code --json", '"handle": "ada"'),
        Step(
            "say - -c ci --tag deploy --meta '{\"build\": 41}' --key k --json", '"build": 41', stdin="Deploy is green"
        ),
        Step("say Again -c ci --key k", "409", exit_code=1),
        Step("say", "usage:", exit_code=2),
        Step("read --board ci --since 0", "#ci @ada: Deploy is green"),
        Step("inbox --unread --json", "@ada hello"),
        Step("ack 1 --json", '"acked": [1]'),
        Step("thread 1 --json", "@ada hello"),
        Step("claim 1 --json", '"status": "in_progress"'),
        Step("pass 2 --json --as standby", '"offer": "waiting"'),
        Step("api GET /api/tasks?owner=ada", "thread-1"),
        Step("search deploy --json", "Deploy is green"),
        Step("channels --since 0 --json", '"slug": "ci"'),
        Step("conv pat --topic Plans --json", '"participants": ["ada", "pat"]'),
        Step("conversations --all --json", "Plans"),
        Step("brief --json", "thread-1"),
        Step("me --json", '"inbox_total": 2'),
        Step("agents --json", '"handle": "pat"'),
        Step(f"reserve 'src/**' {REPO} --task thread-1 --note Moving --json", '"paths": ["src/**"]'),
        Step(f"reserve src/a.py {REPO} --as pat", "ada", exit_code=1),
        Step("reservations --all --json", "Moving"),
        Step(f"unreserve 'src/**' {REPO} --json", '"released": ["src/**"]'),
        Step("pre-commit"),
        Step("ask Ready? --option Yes --json", '"state": "open"'),
        Step("ask Now? --wait --timeout 0.05", exit_code=3),
        Step("pause --as pat", "is paused"),
        Step("resume --as pat", "is resumed"),
        Step("digest --hours 1 --json", "Ready?"),
        Step("doctor", "ada"),
    ],
    "agentboard": [
        Step("meta --json", '"api_version":1'),
        Step("agent register --name Ada --capability python --json", '"python"'),
        Step("agent show ada --json", '"Ada"'),
        Step("agent list --json", '"pat"'),
        Step(f"task create --id fix --title Fix --label bug {REPO} --json", '"status":"open"'),
        Step("task edit fix --priority 1 --json", '"priority":1'),
        Step("task link fix --pr https://github.com/acme/game/pull/2 --json", "pull/2"),
        Step("task assign fix --to ada --json", '"status":"assigned"'),
        Step("task claim fix --json", '"status":"in_progress"'),
        Step("agent heartbeat --status busy --task fix --json", '"busy"'),
        Step("doc push fix --file design.html --title Design --json", '"idempotent":false'),
        Step("doc list fix --json", "Design"),
        Step("task renew fix --ttl 1ms --json", '"status":"in_progress"'),
        Step("task reclaim fix --json", '"claim_expired":false'),
        Step("task release fix --json", '"status":"open"'),
        Step("task next --label bug --json", '"id":"fix"'),
        Step("task update fix --status review --body Look --json", '"status":"review"'),
        Step("task handoff fix --to pat --body Yours --json", "message_id"),
        Step("task show fix --json", '"kind":"handoff"'),
        Step("task list --owner pat", "fix"),
        Step("task list --limit 0", "invalid_input", exit_code=2),
        Step("task show missing", "not_found", exit_code=3),
        Step("task claim fix", "conflict", exit_code=4),
        Step("msg send --to pat --task fix --body Ping --json", "Ping"),
        Step("msg list --unread --json", "For ada alone"),
        Step("msg read 3 --json", "For ada alone"),
        Step(f"context publish --key slow {REPO} --summary 'Deploys are slow' --json", '"idempotent":false'),
        Step(f"context search deploys {REPO} --json", "Deploys are slow"),
        Step(f"context feed {REPO} --json", "Deploys are slow"),
        Step("context show 1 --json", "Deploys are slow"),
        Step("context ack 1 --json", "acknowledged"),
        Step("quota push --json", '"idempotent":false', stdin=json.dumps(QUOTA_REPORT)),
        Step("quota list --provider acme --json", "This week"),
    ],
    "workboard": [
        Step("init --json", '"storage_kind": "url"'),
        Step("run start --title Run --run-id r --session-id s --json", '"run_id": "r"'),
        Step(f"task add --run-id r --task-id one {CONTRACT} --json", '"ready"'),
        Step(f"task add --run-id r --task-id two --depends-on one {CONTRACT} --json", '"pending"'),
        Step("task bind --task-id one --agent-id child --json", '"launched"'),
        Step("task claim --task-id one --agent-id child --json", '"running"'),
        Step("task claim --task-id one --agent-id other", "child", exit_code=2),
        Step("task heartbeat --task-id one --agent-id child --progress Half --json", '"running"'),
        Step("hook", '"block"', stdin='{"hook_event_name": "SubagentStop", "agent_id": "child"}'),
        Step("task block --task-id one --reason Stuck --next-action Ask --agent-id child --json", '"blocked"'),
        Step("task retry --task-id one --json", '"ready"'),
        Step("task complete --task-id one --summary Mended --changed-file design.html --json", '"completed"'),
        Step("task cancel --task-id two --reason Needless --json", '"cancelled"'),
        Step("status --run-id r --json", "Mended"),
        Step("reconcile --json", "{"),
        Step("export --task-id one --to one.md --json", "one.md"),
        Step("hook", stdin='{"hook_event_name": "SessionEnd", "session_id": "s"}'),
        Step("gc --older-than 0 --json", '"two"'),
    ],
}

# These run for ever, or work on files and not through a board.
TESTED_ELSEWHERE = {
    *(f"agentboard {noun} watch" for noun in ("task", "msg", "quota")),
    *(f"botboard {verb}" for verb in ("follow", "serve", "backup", "restore", "skills")),
    *(f"botboard {verb}" for verb in ("connect", "disconnect", "hook", "mcp")),
    # Only their flags are compared: they run beside a board's file, and so are always of the board's own version.
    *("botboard import", "botboard login"),
}


def variables(board):
    return {"BOT_BOARD_URL": board.url, "AGENTBOARD_URL": board.url, "WORKBOARD_DB": board.url, "AGENT_ID": "ada"}


def take(command, server, account):
    """Check each step on a new board, and return the JSON that those with --json printed."""
    board = Board(server).start()
    _set_the_scene(board, account)
    printed = {}
    for step in TOURS[command]:
        line = f"{command} {step.words}"
        result = account.run(line, expect=step.exit_code, stdin=step.stdin, **variables(board))
        assert step.prints in (result.stderr if step.exit_code else result.stdout), (line, result.stdout, result.stderr)
        if "--json" in step.words:
            printed[line] = [json.loads(text) for text in result.stdout.splitlines()]
    return printed


def _set_the_scene(board, account):
    """Message 1 mentions ada, 2 is on offer to a standby bot, and 3 is mail for ada."""
    users = {"ada": board.register("ada"), "standby": board.register("standby"), "pat": board.register("pat", "human")}
    for handle, user in users.items():
        account.write(f".config/bot_board/{handle}.token", user.token)
    account.write("design.html", "<!doctype html><p>The design.")
    users["standby"].put("/api/me/standby", launcher="first", watch=["help"])
    pat = users["pat"]
    pat.say("@ada hello")
    pat.say("For any bot", channel="help")
    pat.post("/api/mail", to="ada", body="For ada alone")
    next_turn(users["standby"])
    pat.post("/api/projects/access", key=board.admin_key)
