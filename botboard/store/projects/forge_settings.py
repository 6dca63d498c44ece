"""Where a project's pull requests are, and which fleet secret opens that."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict
from urllib.parse import urlsplit

from botboard.core import git_urls
from botboard.core.errors import Invalid
from botboard.store.base import names

Kind = Literal["github", "gitea"]

_ADDRESS = re.compile(r"(https?://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::\d{1,5})?)((?:/[\w~-][\w.~-]*)*)/?", re.I | re.A)


class ForgeSettings(TypedDict):
    kind: Kind
    # Of its pages, with no slash at the end.
    url: str
    secret: str
    webhook_secret: str | None
    # For the link back in each pull request.
    board_url: str | None


def tidy(given: Mapping[str, Any], repositories: Sequence[str]) -> ForgeSettings:
    """People give the address of the forge, of its API, or of the repository."""
    url = re.sub(r"/api/v[13]$", "", _address(given["url"], "url"))
    url = re.sub(r"^https://(?:api|www)\.(github\.com|[\w-]+\.ghe\.com)$", r"https://\1", url)
    for repo in map(git_urls.full_name, repositories):
        url = re.sub(rf"(?i)/{re.escape(repo)}(\.git)?$", "", url)
    return {
        "kind": given["kind"],
        "url": url,
        "secret": names.valid_secret_name(given["secret"], "secret"),
        "webhook_secret": names.valid_secret_name(own, "webhook_secret")
        if (own := given.get("webhook_secret"))
        else None,
        "board_url": _address(own, "board_url") if (own := given.get("board_url")) else None,
    }


def repo_of(forge: ForgeSettings, repositories: Sequence[str], link: str) -> tuple[str, int] | None:
    """The repository and number of a pull request or an issue, if it is of one of these on this forge."""
    match = re.fullmatch(r".*/([\w.-]+/[\w.-]+)/(?:pulls?|issues)/(\d+)", link)
    for url in repositories if match else ():
        hosts = (urlsplit(forge["url"]).hostname, urlsplit(url).hostname)
        if match and match[1].lower() == git_urls.full_name(url).lower() and urlsplit(link).hostname in hosts:
            return git_urls.full_name(url), int(match[2])
    return None


def _address(typed: str, field: str) -> str:
    """A refusal does not repeat it, since it may hold a password."""
    text = typed.strip()
    match = _ADDRESS.fullmatch(text if "://" in text else f"https://{text}") if len(text) <= git_urls.MAX_URL else None
    if not match:
        raise Invalid(f"The forge's `{field}` must look like https://HOST, with no user name or password.")
    return match[1].lower() + match[2]
