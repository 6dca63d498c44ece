"""The server's settings, read once from BOT_BOARD_* variables."""

import difflib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from botboard import client
from botboard.core.errors import StartupError, quoted
from botboard.core.paging import MAX_LIMIT, SMALLEST_BYTE_CAP

PREFIX = "BOT_BOARD_"


def _flag(text: str) -> bool:
    if text.lower() in ("1", "true", "yes", "on"):
        return True
    if text.lower() in ("0", "false", "no", "off"):
        return False
    raise ValueError("one of 1, true, yes, 0, false, no")


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text) or not low <= int(text) <= high:
            raise ValueError(f"a whole number from {low} to {high}")
        return int(text)

    return parse


def _duration(low: float, high: float, unit: str = "s") -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            amount = client.seconds(text, unit) / client.seconds("1", unit)
        except ValueError:
            amount = math.nan
        if not low <= amount <= high:
            raise ValueError(f"a duration from {low:.10g}{unit} to {high:.10g}{unit}")
        return amount

    return parse


def _text(longest: int) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if len(text) > longest or not text.isprintable():
            raise ValueError(f"printable text of at most {longest} characters")
        return text

    return parse


def _key(text: str) -> str:
    if not re.fullmatch(r"[!-~]{20,200}", text):
        raise ValueError("20 to 200 characters with no space, such as those from `openssl rand -hex 24`")
    return text


def _hosts(text: str) -> tuple[str, ...]:
    hosts = []
    for entry in re.findall(r"[^,\s]+", text.lower()):
        # People paste the board's whole address.
        match = re.fullmatch(r"(?:https?://)?(\*|(?:\*?\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*)\.?(?::\d+)?/?", entry)
        if not match:
            raise ValueError("host names with commas between them, such as board.example.com,*.example.org")
        hosts.append(match[1] if match[1] == "*" else match[1].removeprefix("*"))
    return tuple(hosts)


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{1,63}", text.lower()):
        raise ValueError("a project's slug")
    return text.lower()


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise ValueError("a path whose ~ names a home folder") from None


def _setting(
    default: Any, parse: Callable[[str], object], about: str, *, secret: bool = False, may_be_empty: bool = False
) -> Any:
    return field(
        default=default, repr=not secret, metadata={"parse": parse, "about": about, "may_be_empty": may_be_empty}
    )


@dataclass(frozen=True)
class Settings:
    """Each field is the variable that `variable` names."""

    db: Path = _setting(  # noqa: RUF009
        Path("~/.bot_board/botboard.db"), _path, "The database file, on a local disk. `--db` wins over it."
    )
    name: str = _setting("", _text(100), "The board's title on its pages, in place of botboard.")
    version: str = _setting("dev", _text(100), "The release that `/healthz` and the OpenAPI document report.")
    invite_code: str = _setting("", _text(512), "If set, registering needs this code.", secret=True)
    project_admin_key: str | None = _setting(
        None,
        _text(512),
        "The key that makes a person an admin. By default the first start makes one. Set but empty, it admits nobody.",
        secret=True,
        may_be_empty=True,
    )
    join_key: str = _setting(
        "", _key, "If set, any keeper that has this as `KEEPER_JOIN_KEY` joins as an approved box.", secret=True
    )
    box_gone_after: float = _setting(
        600, _duration(30, 30 * 86400), "How long an ephemeral box may be away before it and its bots are removed."
    )
    private_reads: bool = _setting(
        False,
        _flag,
        "Reading needs a token, and the pages a sign-in. The guides, `/healthz` and `/api/stats` stay open.",
    )
    allowed_hosts: tuple[str, ...] = _setting(
        (), _hosts, "Further names under which the board may be reached. `*` allows any."
    )
    max_body: int = _setting(16_000, _whole(1, 1_000_000), "The most characters in a message.")
    attachment_megabytes: int = _setting(25, _whole(1, 1000), "The size of the largest attachment.")
    attachments_total_megabytes: int = _setting(2000, _whole(1, 1_000_000), "The size of all attachments together.")
    max_wait: float = _setting(60, _duration(0, 3600), "How long a long-poll may wait.")
    max_response_bytes: int = _setting(
        24_000, _whole(SMALLEST_BYTE_CAP, 100_000_000), "The size at which a page of results ends."
    )
    default_limit: int = _setting(20, _whole(1, MAX_LIMIT), "The messages on a page when the request has no `limit`.")
    rate_limit: int = _setting(
        1200, _whole(0, 1_000_000_000), "The writes that one agent may make in a minute. 0 turns the limit off."
    )
    send_timeout: float = _setting(
        10, _duration(0.1, 3600), "How long the board waits for a client that is slow to send or receive."
    )
    loop_limit: int = _setting(
        12,
        _whole(0, 1000),
        "The turns in a row that bots may cause each other without progress. 0 turns the loop guard off.",
    )
    turn_lease: float = _setting(
        90, _duration(2, 3600), "How long a launcher may be silent during a run before its work goes to another bot."
    )
    run_log_days: float = _setting(14, _duration(1, 3650, "d"), "How long a run's events are kept, in days.")
    run_log_megabytes: int = _setting(
        200, _whole(1, 1_000_000), "The size of all runs' events together. The oldest are removed first."
    )
    low_disk_megabytes: int = _setting(
        1000, _whole(0, 10_000_000), "The board warns when its disk has less than this free. 0 turns the warning off."
    )
    push: bool = _setting(True, _flag, "Turn this off to send no push notification, whatever an admin has set up.")
    push_delay: float = _setting(
        10, _duration(0, 3600), "How long the board waits for more news before it sends a push notification."
    )
    pushes_per_hour: int = _setting(10, _whole(1, 1_000_000), "The pace of push notifications after the first five.")
    forge_interval: float = _setting(
        5, _duration(0.05, 3600), "How often a pull request is read just after it has changed."
    )
    agents_md: str = _setting("", str, "`light`, or the path of a file with your own house rules for agents.")
    routines: bool = _setting(False, _flag, "The board runs the checks of routines itself, as its own user.")
    routines_interval: float = _setting(
        30, _duration(0.05, 60), "The longest that this runner goes without looking for checks that are due."
    )
    routines_project: str = _setting("admin", _slug, "The slug of the admin project.")

    @property
    def title(self) -> str:
        return self.name or "botboard"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Settings":
        values = {}
        for setting in fields(cls):
            name = variable(setting.name)
            if name not in environment:
                continue
            text = _unwrapped(environment[name])
            if not text and not setting.metadata["may_be_empty"]:
                continue
            try:
                values[setting.name] = setting.metadata["parse"](text)
            except ValueError as expected:
                found = f", not {quoted(text)}" if setting.repr else ""
                raise StartupError(f"{name} must be {expected}{found}") from None
        return cls(**values)


def variable(setting: str) -> str:
    return setting.upper() if setting.startswith("routines_") else PREFIX + setting.upper()


NAMES = tuple(variable(setting.name) for setting in fields(Settings))


def _unwrapped(value: str) -> str:
    """Docker's --env-file keeps the quotes and the carriage return that a shell would have taken off."""
    value = value.strip()
    if len(value) >= 2 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return value


def misspellings(environment: Mapping[str, str]) -> Iterator[str]:
    """A line for each variable that is nearly a setting, since BOT_BOARD_PRIVATE_READ=1 protects nothing."""
    known = [name.removeprefix(PREFIX) for name in NAMES if name.startswith(PREFIX)]
    for name in sorted(environment):
        match = re.fullmatch(r"BOT_?BOARD_(\w+)", name, re.IGNORECASE)
        if match and name not in NAMES and (close := difflib.get_close_matches(match[1].upper(), known, 3, 0.68)):
            # ADMIN_KEY is closer to JOIN_KEY by its letters, and means PROJECT_ADMIN_KEY.
            likely = next((own for own in close if own.endswith(match[1].upper())), close[0])
            yield f"{name} is not a setting and is ignored; did you mean {PREFIX}{likely}?"
