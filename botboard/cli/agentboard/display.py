"""Replies as text, for when there is no --json."""

from botboard.cli import tables
from botboard.client import Json

_COLUMNS = {
    "agents": ("id", "harness", "model", "reported_status", "current_task_id", "stale", "name"),
    "tasks": ("id", "status", "priority", "owner", "claim", "title"),
    "events": ("new_revision", "created_at", "actor_id", "kind", "status", "body"),
    "messages": ("id", "created_at", "sender_id", "recipient_id", "task_id", "read", "body"),
    "documents": ("id", "kind", "source_agent_id", "viewer_url", "title"),
    "entries": ("id", "kind", "source_agent_id", "corrected_by", "summary"),
    "links": ("entry_id", "relation", "target_id"),
    "quota": ("provider", "account_key", "status", "observation_stale", "generated_at", "windows"),
}


def text(reply: Json) -> str:
    parts: list[str] = []
    rest = {}
    for name, value in reply.items():
        if name in _COLUMNS:
            label = f"{name}:\n" if parts else ""
            parts.append(label + tables.table((item | _derived(name, item) for item in value), _COLUMNS[name]))
        elif isinstance(value, dict):
            parts.append(tables.record({key: item for key, item in value.items() if item not in (None, "", [], {})}))
        elif value is not None or name == "task":
            rest[name] = value
    return "\n\n".join([*parts, tables.record(rest)] if rest else parts)


def _derived(name: str, item: Json) -> Json:
    match name:
        case "tasks":
            claim = item["claim_expires_at"] and (
                "EXPIRED" if item["claim_expired"] else f"until {item['claim_expires_at'][:16]}Z"
            )
            waits = item["status"] == "open" and not item["ready"]
            return {
                "owner": item["assignee_id"],
                "claim": claim,
                "status": "open (waiting)" if waits else item["status"],
            }
        case "events":
            return {"status": item["data"]["after"]["status"], "created_at": item["created_at"][:19] + "Z"}
        case "messages":
            return {"read": item["recipient_id"] and bool(item["read_at"]), "created_at": item["created_at"][:19] + "Z"}
        case "quota":
            return {"status": item["state"]["status"], "windows": list(map(_window, item["windows"]))}
    return {}


def _window(window: Json) -> str:
    for key, word in (("percent_remaining", "left"), ("percent_used", "used")):
        if window.get(key) is not None:
            return f"{window['label']} {window[key]:g}% {word}"
    return f"{window['label']} unknown"
