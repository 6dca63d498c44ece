"""Links and revisions that tasks, documents and findings point to. Nothing fetches them as they are."""

import re
from typing import Literal

from botboard.core import git_urls
from botboard.core.errors import Invalid, quoted
from botboard.store.base import texts

MAX_URL = 2048
MAX_REPO = 200

_ON_A_FORGE = re.compile(
    r"(?i:(https?://[a-z0-9._-]{1,253}(?::\d{1,5})?))((?:/[\w.~%-]{1,100}){2,12}?)"
    r"/(issues|pulls?|merge_requests|pull-requests|pullrequest)/([1-9]\d{0,11})([/?#]\S*)?",
    re.ASCII,
)
_REPO = re.compile(r"[\w.-]{1,100}/[\w.-]{1,100}", re.ASCII)


def on_a_forge(typed: str | None, kind: Literal["issues", "pull"], field: str) -> str | None:
    """Without the tab or comment that a pasted address may end in. Empty is None."""
    if not typed or not typed.strip():
        return None
    match = _ON_A_FORGE.fullmatch(typed.strip())
    if not match or (match[3] == "issues") != (kind == "issues"):
        shown = "" if "@" in typed else f", not {quoted(typed)}"
        raise Invalid(f"`{field}` must look like https://HOST/OWNER/REPO/{kind}/NUMBER{shown}.")
    return f"{match[1].lower().replace('//www.github.com', '//github.com')}{match[2]}/{match[3]}/{match[4]}"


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
