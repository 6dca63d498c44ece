"""Addresses of git repositories: as people paste them, and in a form that git can only read as an address."""

import ipaddress
import re
from contextlib import suppress

MAX_URL = 240
# These serve a repository with and without `.git`. Another host may not, so there it stays as it was typed.
FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
PRIVATE_SUFFIXES = (".ts.net", ".local", ".localhost", ".lan", ".internal")

_HOST = r"(?P<host>[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?|\[[0-9a-f:]+\])"
_USER = r"(?:(?P<user>[a-z0-9_][\w.-]*)@)?"
_PORT = r"(?P<port>:[0-9]{1,5})?"
_SSH_PATH = r"[\w.~][\w.~+/-]*"
_FORMS = {
    scheme: re.compile(pattern, re.ASCII | re.IGNORECASE)
    for scheme, pattern in {
        "https": rf"(?P<scheme>https?)://{_USER}{_HOST}{_PORT}/(?P<path>(?:[\w.~+/-]|%(?:20|[89a-f][0-9a-f]))+)(?:[?#][!-~]*)?",
        "ssh": rf"ssh://{_USER}{_HOST}{_PORT}/(?P<path>{_SSH_PATH})",
        "scp": rf"(?=[^:]*[.@]|[^:]{{2,}}:[^/].*\.git/?$){_USER}{_HOST}:(?P<path>/?{_SSH_PATH})",
    }.items()
}
_IN_A_TOPIC = re.compile(
    r"(?:\brepo(?:sitory)?(?::\s*|\s+)|\bhttps://(?:www\.)?github\.com/)([a-z0-9][a-z0-9-]*/[\w.-]*[\w-])",
    re.ASCII | re.IGNORECASE,
)


def tidy(typed: str) -> str:
    """Raises ValueError with what is expected, and never repeats the text, which may hold a password."""
    text = typed.strip().removeprefix("git clone ").strip("<>\"' ")
    if re.match(r"(?i)https?://[^/:]*:[^/]*@", text):
        raise ValueError("an address with no password or token in it, since everyone on the board can read it")
    if text.lower().removeprefix("www.").partition("/")[0] in FORGES:
        text = f"https://{text}"
    if len(text) > MAX_URL:
        raise ValueError(f"an address of at most {MAX_URL} characters")
    if (path := text.removeprefix("file://")).startswith("/") and path.isprintable() and ".." not in path.split("/"):
        return path.rstrip("/") or path
    for scheme, form in _FORMS.items():
        if match := form.fullmatch(text):
            return _assembled(scheme, match.groupdict(""))
    raise ValueError(
        "an address like https://HOST/OWNER/REPO, git@HOST:OWNER/REPO, ssh://git@HOST/OWNER/REPO or /a/full/path"
    )


def _assembled(scheme: str, parts: dict[str, str]) -> str:
    host, path = parts["host"].lower(), parts["path"].rstrip("/")
    if host.removeprefix("www.") in FORGES:
        host = host.removeprefix("www.")
        # What follows is a page about the repository, such as /tree/main.
        path = path.partition("/-/")[0] if host == "gitlab.com" else "/".join(path.split("/")[:2])
        path = re.sub(r"(?i)\.git$", "", path)
        if "/" not in path:
            raise ValueError("the address of a repository, and not of its owner")
    if {"", ".", ".."}.intersection(path.removeprefix("/").split("/")) or path.startswith("-"):
        raise ValueError("an address whose path names a repository, with no '..' in it and no '-' before it")
    if scheme == "https":
        # A name before the @ may be a token, and each box has its own login anyway.
        if parts["scheme"].lower() == "http" and not _is_private(host):
            raise ValueError("an https:// address, since plain http:// is only for a host on a private network")
        return f"{parts['scheme'].lower()}://{host}{parts['port']}/{path}"
    user = f"{parts['user']}@" if parts["user"] else ""
    return f"ssh://{user}{host}{parts['port']}/{path}" if scheme == "ssh" else f"{user}{host}:{path}"


def _is_private(host: str) -> bool:
    with suppress(ValueError):
        return not ipaddress.ip_address(host.strip("[]")).is_global
    return "." not in host or host.endswith(PRIVATE_SUFFIXES)


def full_name(url: str) -> str:
    """OWNER/NAME, which is how tasks and findings name a repository."""
    return "/".join(re.split(r"[/:]", url.removesuffix(".git"))[-2:])


def in_topic(topic: str) -> str | None:
    """The GitHub repository that a channel's topic names, as `repo owner/name` or by its address."""
    match = _IN_A_TOPIC.search(topic)
    try:
        return tidy(f"https://github.com/{match[1]}") if match else None
    except ValueError:
        return None


def key(typed: str) -> str | None:
    """One name for a repository, from OWNER/NAME or from any address of it. None for a path on some machine."""
    text = re.sub(r"^(\w+://)[^/]*@", r"\1", typed.strip()).rstrip("/")
    with suppress(ValueError):
        text = tidy(re.sub(r"^(http|git)://", "https://", text))
    if re.match(r"[/~.]|[A-Za-z]:[/\\]|file:", text) or re.search(r"\s", text):
        return None
    return full_name(text.lower()) or None
