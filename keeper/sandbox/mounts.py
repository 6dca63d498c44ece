"""From what a sandbox is to see, to bubblewrap's arguments. What is not named is not there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from botboard.core import private_files
from keeper.sandbox import untrusted


class Mount(NamedTuple):
    target: Path
    # None for an empty folder in memory.
    source: Path | None = None
    is_writable: bool = False


def readable(path: Path) -> Mount:
    return Mount(path, path)


def writable(path: Path) -> Mount:
    return Mount(path, path, is_writable=True)


def shown(paths: Iterable[Path], hidden: Iterable[Path]) -> list[Mount]:
    """The user's or the system's files, read-only and without the hidden ones that lie among them."""
    real = {path: path.resolve() for path in paths if os.path.exists(path)}  # noqa: PTH110
    mounts: list[Mount] = []
    for target in sorted({*real, *real.values()}, key=lambda path: len(path.parts)):
        if not _is_in_sight(target, mounts):
            source = real.get(target, target)
            mounts.append(Mount(target, source))
            mounts += _covers(target, source, hidden)
    return mounts


def arguments(mounts: Iterable[Mount]) -> Iterator[str]:
    """Of two with one target, the later counts.

    bubblewrap follows links on the way to a target, so those that an earlier run may have left are cleared away here.
    """
    placed: dict[Path, Mount] = {}
    for mount in sorted({own.target: own for own in mounts}.values(), key=lambda own: len(own.target.parts)):
        target, source, is_writable = mount
        above = next((placed[folder] for folder in target.parents if folder in placed), None)
        if above and above.source and above.is_writable:
            untrusted.make_way(above.source, target.relative_to(above.target), is_folder=not source or source.is_dir())
        elif above and above.source and is_writable:
            # As for the CLI's state, where the user has listed ~/.local and has never run that CLI.
            private_files.make_folder(above.source / target.relative_to(above.target))
        placed[target] = mount
        if source is None:
            yield from ("--tmpfs", str(target))
        elif target.parent == Path("/") and source.parent == Path("/usr"):
            # /bin and its like. A link is made sooner than a mount.
            yield from ("--symlink", str(source.relative_to("/")), str(target))
        else:
            option = "--bind" if is_writable else "--dev-bind" if target.is_relative_to("/dev") else "--ro-bind"
            yield from (option, str(source), str(target))


def _is_in_sight(path: Path, mounts: list[Mount]) -> bool:
    sources = {mount.target: mount.source for mount in mounts}
    return any(next(([sources[own]] for own in (path, *path.parents) if own in sources), []))


def _covers(target: Path, source: Path, hidden: Iterable[Path]) -> Iterator[Mount]:
    """A hidden name that ends in * is a database, with the files that are kept beside it, now or later."""
    covered: list[Path] = []
    for path in sorted((own for own in hidden if source in own.parents), key=lambda own: len(own.parts)):
        if any(map(path.is_relative_to, covered)):
            continue
        if path.name.endswith("*") and path.parent == source:
            yield Mount(target)
            with suppress(OSError):
                # Litestream's folder has a dot before the name.
                names = (path.name[:-1], f".{path.name[:-1]}")
                others = [own for own in source.iterdir() if not own.name.startswith(names)]
                rest = [own for own in hidden if own != path]
                for other in others:
                    if other.exists() and not any(map(other.resolve().is_relative_to, rest)):
                        yield Mount(target / other.name, other)
                        yield from _covers(target / other.name, other.resolve(), rest)
            return
        path = path.parent if path.name.endswith("*") else path
        if os.path.exists(path):  # noqa: PTH110
            covered.append(path)
            yield Mount(target / path.relative_to(source), None if path.is_dir() else Path(os.devnull))
