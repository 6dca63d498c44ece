"""A project's list of repositories. The first is its primary checkout."""

from collections.abc import Iterable

from botboard.core import git_urls
from botboard.core.errors import Invalid, quoted
from botboard.store.base import names
from botboard.store.projects.areas import Repository

MAX_REPOSITORIES = 10
MAX_NAME = 48


def from_lines(text: str) -> list[tuple[str, str]]:
    """Each line is an address, or a name and an address."""
    lines = (line.replace("git clone ", "").strip() for line in text.lstrip("\ufeff").splitlines())
    entries = ([line] if line.startswith("/") else line.split(maxsplit=1) for line in lines)
    return [(words[0].rstrip(":,") if len(words) > 1 else "", words[-1]) for words in entries if words]


def tidy(typed: Iterable[tuple[str, str]]) -> list[Repository]:
    repositories: list[Repository] = []
    entries = list(typed)
    for position, (typed_name, typed_url) in enumerate(entries, start=1):
        which = f"Entry {position} of `repositories`" if len(entries) > 1 else "`repositories`"
        if position > MAX_REPOSITORIES:
            raise Invalid(f"`repositories` may have at most {MAX_REPOSITORIES} entries.")
        try:
            url = git_urls.tidy(typed_url)
        except ValueError as expected:
            raise Invalid(f"{which} must be {expected}.") from None
        name = names.plain_slug(typed_name) or _name_from(url)
        if not names.SLUG.fullmatch(name) or len(name) > MAX_NAME:
            raise Invalid(f"{which} must have a name of 2 to {MAX_NAME} {names.ALPHABET}.")
        if any(other["name"] == name for other in repositories):
            raise Invalid(f"`repositories` has two entries named {quoted(name)}; drop one, or give it another name.")
        repositories.append({"name": name, "url": url})
    return repositories


def _name_from(url: str) -> str:
    last = git_urls.full_name(url).rpartition("/")[2].lower()
    name = last if names.SLUG.fullmatch(last) else names.slugged(last, MAX_NAME)
    return name[:MAX_NAME] if len(name) > 1 else f"{name}-repo".lstrip("-")
