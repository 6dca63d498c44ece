"""What the board and the bridge must agree on about MCP's messages."""

from typing import Any, TypeGuard

NOT_JSON, BAD_REQUEST = -32700, -32600
MAX_ID = 200
BAD_ID = f"`id` must be a whole number, or text of at most {MAX_ID} characters."
NOT_AN_OBJECT = "Send one JSON-RPC 2.0 object."


def is_message(sent: object) -> TypeGuard[dict[str, Any]]:
    return isinstance(sent, dict) and sent.get("jsonrpc") == "2.0"


def is_request(sent: dict[str, Any]) -> bool:
    """Notifications and responses get no reply."""
    return "id" in sent and "result" not in sent and "error" not in sent


def is_id(value: object) -> TypeGuard[str | int]:
    return type(value) in (str, int) and len(str(value)) <= MAX_ID


def cancelled_id(sent: dict[str, Any]) -> str | int | None:
    """Of the request that this notification cancels, if it is one that does."""
    params = sent.get("params") if sent.get("method") == "notifications/cancelled" else None
    named = params.get("requestId") if isinstance(params, dict) else None
    return named if is_id(named) else None
