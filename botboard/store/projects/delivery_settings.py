"""How a project's code gets from a branch to its base. Only a manager changes this, so no branch can weaken it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from botboard.core import delivery
from botboard.core.errors import Invalid, quoted
from botboard.core.text import with_unix_newlines
from botboard.store.base import texts
from botboard.store.projects import forge_settings
from botboard.store.projects.forge_settings import ForgeSettings

MAX_COMMAND = 4000
MOST_ROUNDS = 20
LONGEST_CHECK_SECONDS = 86_400

Mode = Literal["off", "merge", "pull_request"]
Review = Literal["bot", "human", "both", "none"]
MergeMethod = Literal["merge", "squash", "rebase"]


class DeliverySettings(TypedDict):
    mode: Mode
    review: Review
    # Null is the remote's default branch.
    base: str | None
    setup: str | None
    check: str | None
    check_timeout: float
    max_rounds: int
    forge: ForgeSettings | None
    wait_for_ci: bool
    auto_merge: bool
    merge_method: MergeMethod


_DEFAULTS = DeliverySettings(
    mode="off",
    review="bot",
    base=None,
    setup=None,
    check=None,
    check_timeout=1800,
    max_rounds=3,
    forge=None,
    wait_for_ci=True,
    auto_merge=True,
    merge_method="merge",
)


def with_defaults(stored: Mapping[str, Any]) -> DeliverySettings:
    return cast(DeliverySettings, {**_DEFAULTS, **stored})


def changed(current: DeliverySettings, given: Mapping[str, Any], repositories: Sequence[str]) -> DeliverySettings:
    """What `given` does not name stays, and empty text clears."""
    tidy = dict(given)
    for name in {"base", "setup", "check"} & given.keys():
        tidy[name] = texts.within(with_unix_newlines(given[name] or ""), name, MAX_COMMAND) or None
    base = tidy.get("base")
    if base and (not delivery.is_branch_name(base) or base.startswith(delivery.BRANCH_PREFIX)):
        raise Invalid(f"`base` must be the name of a branch, such as main, not {quoted(base)}.")
    if given.get("forge"):
        tidy["forge"] = forge_settings.tidy(given["forge"], repositories)
    settings = with_defaults({**current, **tidy})
    if settings["mode"] == "pull_request" and not settings["forge"]:
        raise Invalid("The `mode` pull_request needs a `forge`, with its `kind`, `url` and `secret`.")
    return settings
