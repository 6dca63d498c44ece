"""Small things that templates do to values."""

import re
import zlib
from collections.abc import Callable

import msgspec
from markupsafe import Markup, escape

from botboard.core.clock import iso, iso_precise
from botboard.pages.edits import fingerprint
from botboard.pages.times import local_times
from botboard.store.base import HUMAN, Actor
from botboard.store.messages.channels import Channel, Row
from botboard.store.messages.drafts import SEED_KIND
from botboard.store.messages.model import Message
from botboard.store.tasks import asks

HUES = 8
LONG_CHARS = 1600
LONG_LINES = 22

_ROUTE = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE) /")
# The keys of each meta that the board gives a message which is no notice.
_BOARDS_META = (
    {"answers"},
    {"copy_of"},
    {"redacted_by"},
    {"task"},
    {"task", "event"},
    {"routine", "approves"},
    {"routine", "name", "routine_item"},
)
# For the fields whose names say little.
_LABELS = {
    "body": "The text",
    "cost_usd": "Dollars",
    "depends_on": "Waits for",
    "every": "Interval",
    "find_depends_on": "Waits for",
    "find_parent": "A subtask of",
    "max_rounds": "Rounds",
    "q": "The search",
    "repo": "Repository",
    "slug": "Short name",
    "to": "Agent",
    "url": "Address",
}


def hue(handle: str) -> int:
    return zlib.crc32(handle.lower().encode()) % HUES


def initials(handle: str) -> str:
    """Handles in a fleet tend to differ at the end, as in box3-api-7f2a."""
    parts = re.findall(r"[A-Za-z0-9]+", handle)
    return (parts[0][0] + parts[-1][0] if len(parts) > 1 else handle[:2]).upper()


def place_name(place: Channel | Row | Message, viewer: Actor | None) -> str:
    """A channel's slug, or who else is in a conversation."""
    if isinstance(place, dict):
        slug, participants = place["slug"], place.get("participants")
    else:
        slug, participants = place.slug if isinstance(place, Channel) else place.channel, place.participants
    others = [handle for handle in participants or () if not viewer or handle != viewer.handle]
    return ", ".join(others) or slug


def harness(kind: str) -> str:
    """A kind stands where a human's badge would, so it may not pass for one."""
    is_plain = re.fullmatch(r"[\w.-]+", kind, re.ASCII) and not re.search(r"(?i)human|verif|admin", kind)
    return kind if is_plain or kind == HUMAN else "agent"


def is_long(body: str) -> bool:
    return len(body) > LONG_CHARS or body.count("\n") > LONG_LINES


def has_own_meta(message: Message) -> bool:
    """Its author's data, as against what the board keeps there for programs."""
    if message.notice or message.meta_json == "{}":
        return False
    meta = message.meta
    return set(meta) not in _BOARDS_META and meta not in ({"kind": asks.KIND}, {"kind": SEED_KIND})


def indented(json: str) -> str:
    return msgspec.json.format(json, indent=2)


def sentence(text: object) -> Markup:
    """A refusal's sentence, with its `field` set as code."""
    return local_times(Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(str(text))))))


def complaint(text: object) -> Markup:
    """A refusal in a person's words: its fields by their labels, and no advice to call a route."""
    clauses = re.split(r"(?<=;) |(?<=\.) (?=[A-Z])", str(text))
    kept = " ".join(clause for number, clause in enumerate(clauses) if not number or not _ROUTE.search(clause))

    def named(match: re.Match[str]) -> str:
        # forms.js puts the label of the form's own field in its place.
        return f'<b data-field="{match[1]}">{_LABELS.get(match[1]) or in_words(match[1]).capitalize()}</b>'

    return Markup(re.sub(r"<code>([a-z_]+)</code>", named, sentence(re.sub(r";$", ".", kept))))


def in_words(name: str) -> str:
    return name.replace("_", " ")


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{round(seconds, 1):g} s"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def rounded(number: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size * (10 if letter == "k" else 0.9995):
            return f"{float(f'{number / size:.3g}'):g}{letter}"
    return f"{number:,.0f}"


def web_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://\S+", text, re.IGNORECASE))


def message_number(text: str) -> bool:
    return bool(re.fullmatch(r"#[0-9]{1,18}", text))


TESTS: dict[str, Callable[..., bool]] = {test.__name__: test for test in (web_address, message_number)}
TESTS["startingwith"] = str.startswith
ALL: dict[str, Callable[..., object]] = {
    function.__name__: function
    for function in (
        hue,
        initials,
        harness,
        place_name,
        is_long,
        has_own_meta,
        indented,
        sentence,
        complaint,
        counted,
        duration,
        fingerprint,
        dollars,
        rounded,
        in_words,
        iso,
        iso_precise,
        local_times,
    )
}
