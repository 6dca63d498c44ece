"""`workboard hook`: what a coding CLI's hooks call. Whatever goes wrong, it must not get in the session's way."""

import json
import sys
from collections.abc import Callable
from typing import Any

from botboard.cli import files, tables
from botboard.cli.workboard.backends import Backend, Json

MAX_CONTEXT = 1200
MAX_TASKS = 8
MAX_INPUT_BYTES = 8 * 1024 * 1024
MOST_PRESSING_FIRST = ("running", "blocked", "launched", "ready", "pending", "stale")


def run(open_board: Callable[[str | None], Backend]) -> None:
    event: Json = {}
    try:
        event = files.parse_json(files.read_text("-", "the hook's input", MAX_INPUT_BYTES), "The hook's input", dict)
        answer = _answer(open_board(event.get("cwd")), event)
    except Exception as error:
        print(f"agent-workboard: {error}", file=sys.stderr)
        answer = {} if event.get("hook_event_name") == "SubagentStop" else None
    if answer is not None:
        print(json.dumps(answer))


def _answer(board: Backend, event: Json) -> Json | None:
    name, agent, session = (event.get(key) for key in ("hook_event_name", "agent_id", "session_id"))
    match name:
        case "SessionStart":
            return _context(name, _unfinished(board))
        case "SubagentStart":
            board.schema_version()
            return _context(
                name,
                f"The workboard is {board.name}. Your parent's session is {tables.cell(session)}, and your agent id is"
                f" {tables.cell(agent)}. If your prompt has a WORKBOARD_TASK_ID, claim that task before you start:"
                " `workboard --db WORKBOARD_DB task claim --task-id WORKBOARD_TASK_ID --agent-id YOUR_AGENT_ID`."
                " `task show --task-id WORKBOARD_TASK_ID` prints your contract."
                " End with `task complete` or `task block`.",
            )
        case "SubagentStop":
            is_final = bool(event.get("stop_hook_active"))
            held = board.write("stopping", agent_id=str(agent), is_final=is_final)["unfinished"] if agent else []
            reason = f"Task {tables.cell(held)} is unfinished. Run `workboard task complete` or `task block`."
            return {"decision": "block", "reason": reason} if held and not is_final else {}
        case "SessionEnd" if session:
            board.write("end-session", session_id=str(session))
    return None


def _unfinished(board: Backend) -> str:
    tasks = sorted(board.status(None, None, True), key=lambda task: MOST_PRESSING_FIRST.index(task["status"]))
    text = f"The workboard is {board.name}. Unfinished tasks: {len(tasks)}."
    for task in tasks[:MAX_TASKS]:
        line = f"\n- {tables.cell(task['task_id'])} [{task['status']}] {tables.cell(task['title'])[:70]}"
        if len(text + line) <= MAX_CONTEXT:
            text += line
    return text


def _context(event_name: Any, text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text[:MAX_CONTEXT]}}
