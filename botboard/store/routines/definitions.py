"""What a routine says, held to its limits."""

import re
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from botboard.core.clock import DAY
from botboard.core.errors import Invalid, quoted
from botboard.core.text import with_unix_newlines
from botboard.store.base import Connection, agents, links, names, texts
from botboard.store.messages import channels
from botboard.store.projects import areas
from botboard.store.routines import recipes, schedule

MAX_NAME = 64
MAX_CHECK = 32_000
MAX_PROMPT = 8_000
MAX_ABOUT = 500
# Of its numbers and those of its recipe, for whatever takes them in.
RANGES: dict[str, dict[str, int]] = {
    **{name: {"ge": 1, "le": 366 * DAY} for name in ("every", "claim_timeout", "done_timeout")},
    "resends": {"ge": 0, "le": 20},
    "batch": {"ge": 1, "le": 50},
    "remind_after": {"ge": 60, "le": 30 * DAY},
    "reminds": {"ge": 0, "le": 20},
}

DEFAULTS: dict[str, Any] = {
    "name": "",
    "about": "",
    "channel": "",
    "check": "",
    "prompt": "",
    "every": 120,
    "cron": "",
    "timezone": "UTC",
    "claim_timeout": 300,
    "done_timeout": 1800,
    "resends": 3,
    "skill": "",
    "recipe": None,
}


def tidy(db: Connection, earlier: Mapping[str, Any], given: Mapping[str, Any], now: float) -> dict[str, Any]:
    """What is None in `given` stays as it was."""
    changes = {name: value for name, value in given.items() if name in DEFAULTS and value is not None}
    if "every" in changes and not changes.get("cron"):
        changes["cron"] = ""
    definition = {**earlier, **changes}
    if definition["recipe"]:
        if changes.get("check") or changes.get("prompt"):
            raise Invalid("The board writes the `check` and `prompt` of a `recipe`; leave them out.")
        definition["recipe"] = _recipe(db, definition["recipe"])
        definition |= recipes.written(definition["recipe"])
        if "recipe" in changes and "channel" not in changes:
            definition["channel"] = definition["recipe"]["project"]
    definition |= {
        # It stands in links and in a variable, so it is kept plain.
        "name": texts.line(re.sub(r"[\[\]`\\<>*]", "", definition["name"]), "name", MAX_NAME, required=True),
        "about": texts.line(definition["about"], "about", MAX_ABOUT),
        "skill": texts.line(definition["skill"], "skill", names.MAX_HANDLE),
        "cron": texts.line(definition["cron"], "cron", 200),
        "timezone": texts.line(definition["timezone"], "timezone", 100) or "UTC",
        "channel": _channel(db, definition["channel"]),
        "check": _script(definition["check"]),
        "prompt": texts.within(with_unix_newlines(definition["prompt"]), "prompt", MAX_PROMPT, required=True),
    }
    # It is absent unless it is set, so that a definition from before it existed is still the same one.
    if (secret := given.get("webhook_secret")) is not None:
        definition.pop("webhook_secret", None)
        definition |= {"webhook_secret": names.valid_secret_name(secret, "webhook_secret")} if secret else {}
    schedule.after(definition | {"cron": definition["cron"] or "* * * * *"}, now)
    return definition


def _script(typed: str) -> str:
    script = texts.within(with_unix_newlines(typed).removeprefix("\ufeff"), "check", MAX_CHECK, required=True)
    # What a manager reads has to be what runs.
    for number, line in enumerate(script.split("\n"), start=1):
        if hidden := next((character for character in line if not character.isprintable() and character != "\t"), None):
            raise Invalid(f"Line {number} of `check` has the invisible character {hidden!a}; write it as an escape.")
    return script


def _channel(db: Connection, typed: str) -> str:
    slug = names.valid_slug(typed, "channel")
    found = channels.find(db, slug)
    if slug.startswith(channels.CONVERSATION_PREFIX) or (found.archived if found else channels.project_above(db, slug)):
        raise Invalid(
            f"`channel` is {slug}, which takes no jobs: a conversation, archived, or a group that is not there."
        )
    return slug


def _recipe(db: Connection, typed: Mapping[str, Any]) -> dict[str, Any]:
    repo = re.sub(r"(?i)^(https?://)?(www\.)?github\.com/|(\.git)?/?$", "", typed["repo"].strip())
    project = areas.find_project(db, names.plain_slug(typed["project"]))
    if project is None or project.archived:
        raise Invalid(f"The recipe's `project` is {quoted(typed['project'])}, which is no active project.")
    if repo.startswith("-"):
        raise Invalid("The recipe's `repo` must look like OWNER/NAME.")
    groups = [group.slug for group in areas.groups_of(db, project)]
    rules = [{"label": rule["label"].strip(), "group": names.plain_slug(rule["group"])} for rule in typed["rules"]]
    if unknown := [rule["group"] for rule in rules if rule["group"] not in groups]:
        raise Invalid(f"The recipe's `rules` name {quoted(unknown[0])}, which is no group of {project.slug}.")
    escalate = agents.recipient(db, typed["escalate"], "escalate").handle if typed["escalate"].strip() else ""
    tidied: dict[str, Any] = {
        "repo": links.repository(repo),
        "project": project.slug,
        "after": _utc(typed["after"].strip()),
    }
    tidied["skip_labels"] = [" ".join(label.split()) for label in typed["skip_labels"]]
    return {**typed, **tidied, "rules": rules, "escalate": escalate}


def _utc(typed: str) -> str:
    """As GitHub writes times, so that the check can compare them as text."""
    if not typed:
        return ""
    try:
        time = datetime.fromisoformat(re.sub(r"[zZ]$", "+00:00", typed))
        return (
            (time if time.tzinfo else time.replace(tzinfo=timezone.utc))
            .astimezone(timezone.utc)
            .strftime("%Y-%m-%dT%H:%M:%SZ")
        )
    except (ValueError, OverflowError):
        raise Invalid(f"The recipe's `after` must be a time like 2030-01-31T00:00:00Z, not {quoted(typed)}.") from None
