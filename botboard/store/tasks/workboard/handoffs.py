"""A finished task as Markdown, for its parent to read. The database is the truth, and the file is made from it."""

import json
from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from botboard.core.errors import Conflict, quoted
from botboard.store.base import Connection
from botboard.store.tasks.model import Task
from botboard.store.tasks.workboard import states


class Artifact(TypedDict):
    kind: Literal["changed_file", "validation"]
    path: str
    sha256: str | None


def get(db: Connection, task_id: str) -> dict[str, Any]:
    task = states.get(db, task_id)
    if states.state(task) not in states.FINISHED:
        raise Conflict(
            f"Task {quoted(task_id)} is {states.state(task)}; it has a handoff once completed, blocked or cancelled."
        )
    return {"task_id": task_id, "markdown": render(task)}


def render(task: Task) -> str:
    return markdown(states.described(task), task.result.get("artifacts", ()))


def markdown(shown: states.WorkTask, artifacts: Iterable[Artifact] = (), *, is_brief: bool = False) -> str:
    """A brief one leaves out the sections that have nothing in them."""
    facts = {
        "Task": shown["task_id"],
        "Run": shown["run_id"],
        "Status": shown["status"],
        "Model": shown["model"],
        "Effort": shown["effort"],
        "Agent": shown["assigned_agent_id"],
        "Worktree": shown["worktree"],
        "Branch": shown["branch"],
        "Updated": shown["updated_at"],
    }
    sections = {
        "Goal": _prose(shown["goal"]),
        "Scope": _prose(shown["scope"]),
        "Inputs": _bullets(shown["inputs"]),
        "Expected output": _prose(shown["expected_output"]),
        "Acceptance checks": _bullets(shown["acceptance"]),
        "Dependencies": _bullets(shown["dependencies"]),
        "Result": _prose(shown["summary"]),
        "Validation": _bullets(shown["validation"]),
        "Artifact references": _bullets(map(_reference, artifacts)),
        "Blocker": _prose(shown["blocker"]),
        "Next action": _prose(shown["next_action"]),
    }
    parts = [f"# {shown['title']}", _bullets(f"{name}: {value or 'none'}" for name, value in facts.items())]
    parts += (f"## {name}\n\n{text or 'None.'}" for name, text in sections.items() if text or not is_brief)
    return "\n\n".join(parts) + "\n"


def _reference(artifact: Artifact) -> str:
    return f"{artifact['kind']}: {artifact['path']}" + (f" (sha256 {artifact['sha256']})" if artifact["sha256"] else "")


def _bullets(items: Iterable[Any]) -> str:
    texts = (item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items)
    return "\n".join("- " + " ".join(text.split()) for text in texts)


def _prose(text: str | None) -> str:
    """A child's text must not pass for a section of its own."""
    lines = (text or "").strip().splitlines()
    return "\n".join("\\" + line.lstrip() if line.lstrip().startswith(("#", "===", "---")) else line for line in lines)
