"""Submodules for a confined workspace, which has no credentials to fetch them with."""

import posixpath
from collections.abc import Iterator

from keeper.workspaces.repository import Repository, SlowGit

MOST = 100


def fetch(repository: Repository, commit: str, slow_git: SlowGit) -> dict[str, Repository]:
    """By address, a clone of each that the commit names, and of theirs. Give it the base: a branch could name any."""
    clones: dict[str, Repository] = {}
    waiting = [(repository, commit)]
    while waiting and len(clones) < MOST:
        for url, pinned in _named(*waiting.pop()):
            # As git has it, only a repository on this machine may name another that is.
            if url not in clones and (repository.upstream.startswith("/") or not url.startswith(("/", "file:"))):
                clones[url] = clone = Repository.of(url, repository.environment, repository.sandbox)
                if not clone.git_dir.exists() or clone.ask("cat-file", "-e", pinned) is None:
                    clone.fetch(slow_git)
                waiting.append((clone, pinned))
    return clones


def _named(repository: Repository, commit: str) -> Iterator[tuple[str, str]]:
    listed = repository.ask("config", "-z", f"--blob={commit}:.gitmodules", "--list") or ""
    values = dict(entry.partition("\n")[::2] for entry in listed.split("\0"))
    for name, url in values.items():
        path = values.get(f"{name.removesuffix('.url')}.path") if name.endswith(".url") else None
        if path and (pinned := repository.ask("rev-parse", "--quiet", "--verify", f"{commit}:{path}")):
            yield _absolute(url, repository.upstream), pinned


def _absolute(url: str, parent: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    host, colon, path = parent.rpartition(":")
    return f"{host}{colon}{posixpath.normpath(f'{path}/{url}')}"
