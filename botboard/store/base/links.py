"""Links and revisions that tasks, documents and findings point to. They are records: nothing ever fetches them."""

import re
from typing import Literal

from botboard.core import git_urls
from botboard.core.errors import Invalid, quoted
from botboard.store.base import texts

MAX_URL = 2048
MAX_REPO = 200

_GITHUB = re.compile(
    r"(?i:https://(?:www\.)?github\.com)/([\w.-]{1,100}/[\w.-]{1,100})/(issues|pull)/([1-9]\d{0,11})([/?#]\S*)?",
    re.ASCII,
)
_REPO = re.compile(r"[\w.-]{1,100}/[\w.-]{1,100}", re.ASCII)


def github(typed: str | None, kind: Literal["issues", "pull"], field: str) -> str | None:
    """Without the tab or comment that a pasted address may end in. Empty is None."""
    if not typed or not typed.strip():
        return None
    match = _GITHUB.fullmatch(typed.strip())
    if not match or match[2] != kind:
        raise Invalid(f"`{field}` must look like https://github.com/OWNER/REPO/{kind}/NUMBER, not {quoted(typed)}.")
    return f"https://github.com/{match[1]}/{kind}/{match[3]}"


def https(typed: str, field: str) -> str:
    url = typed.strip()
    if (
        len(url.encode()) > MAX_URL
        or not url.isprintable()
        or not re.fullmatch(r"https://[^\s/?#@\\]+([/?#]\S*)?", url)
    ):
        raise Invalid(f"`{field}` takes https:// addresses of up to {MAX_URL} bytes, with no user name or password.")
    return url


def commit(typed: str | None, field: str) -> str | None:
    if typed and not re.fullmatch(r"[0-9a-f]{40}", typed):
        raise Invalid(f"`{field}` must be a whole commit id, 40 lower-case hex digits, not {quoted(typed)}.")
    return typed or None


def repository(typed: str, field: str = "repo") -> str:
    if not _REPO.fullmatch(typed.strip()):
        raise Invalid(f"`{field}` must look like OWNER/NAME, not {quoted(typed)}.")
    return typed.strip()


def repository_key(typed: str) -> str:
    """The same for every clone, whether it is named by an HTTPS or SSH address or as OWNER/NAME."""
    name = git_urls.key(texts.line(typed, "repo", MAX_REPO + git_urls.MAX_URL, required=True))
    if name is None or len(name) > MAX_REPO:
        raise Invalid("`repo` must be OWNER/NAME or the address of its git remote, and not a checkout's path.")
    return name
