"""Taking secrets out of text."""

from collections.abc import Collection
from typing import Any

# Anything shorter would be masked where it is only a word.
SHORTEST = 6
MASK = "[secret]"
DEEPEST = 64


def in_text(text: str, secrets: Collection[str]) -> str:
    for secret in sorted((secret for secret in secrets if len(secret) >= SHORTEST and secret in text), key=len)[::-1]:
        text = text.replace(secret, MASK)
    return text


def in_json(value: Any, secrets: Collection[str], depth: int = 0) -> Any:
    """Nothing that is nested deeper than this looks is ever stored."""
    if isinstance(value, str):
        return in_text(value, secrets)
    if isinstance(value, list) and depth < DEEPEST:
        return [in_json(item, secrets, depth + 1) for item in value]
    if isinstance(value, dict) and depth < DEEPEST:
        return {
            in_text(key, secrets) if depth else key: in_json(item, secrets, depth + 1) for key, item in value.items()
        }
    return value
