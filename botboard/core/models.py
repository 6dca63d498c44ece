"""The names of a model and of an effort. Each becomes an argument of a coding CLI, so none may look like an option."""

import re

HARNESSES = ("claude", "codex", "opencode", "copilot", "gemini")

_SHAPES = {"model": r"\w[\w./:@+\[\]-]{0,127}", "effort": r"[a-z][a-z-]{0,31}"}
_EXAMPLES = {"model": "opus or provider/name", "effort": "low or high"}


def tidy(field: str, typed: str) -> str:
    """`field` is model or effort. Empty stays empty, and a ValueError says what was expected."""
    name = typed.strip().lower() if field == "effort" else typed.strip()
    if name and not re.fullmatch(_SHAPES[field], name, re.ASCII):
        raise ValueError(f"one word, such as {_EXAMPLES[field]}")
    return name


def split(model: str | None) -> tuple[str | None, str | None]:
    """A task's model may name the harness that it is for, as in claude:opus."""
    harness, colon, name = (model or "").partition(":")
    return (harness, name or None) if colon and harness in HARNESSES else (None, model)
