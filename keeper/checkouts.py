"""Where a turn is run: cloning what is missing, and keeping two bots out of one working tree."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from botboard.client import Json
from botboard.core import git_urls, private_files
from keeper import git, locks
from keeper.bots import SLUG, Bot
from keeper.errors import Problem

MAX_REPORTED = 1000

# Runs a git command that may take long, with the turn's secrets, and raises a Problem if it fails.
SlowGit = Callable[[Sequence[str]], None]


@dataclass(slots=True)
class Workplace:
    directory: Path
    beside: list[Path] = field(default_factory=list)
    git_folders: list[Path] = field(default_factory=list)
    # What the model should know about it.
    notes: list[str] = field(default_factory=list)


def worktrees_of(bot: Bot) -> Path:
    return Path.home() / ".bot_board" / "worktrees" / bot.handle


class Checkouts:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._locks: dict[str, dict[Path, int]] = {}

    @property
    def locks(self) -> list[int]:
        return [lock for held in self._locks.values() for lock in held.values()]

    def in_pool(self) -> dict[str, Path]:
        """The folders of a pool bot's workspace, by the channel that each would serve."""
        if not self._bot.is_pool or not self._bot.root.is_dir():
            return {}
        folders = [path for path in sorted(self._bot.root.iterdir()) if SLUG.fullmatch(path.name.lower())]
        return {path.name.lower(): path for path in folders[:MAX_REPORTED] if path.is_dir()}

    def prepare(self, brief: Json, slow_git: SlowGit) -> Workplace:
        place, root = brief["place"], self._bot.root
        if not self._bot.is_pool:
            if not root.is_dir():
                raise Problem(f"its checkout {root} is gone")
            return self._occupy(place, [root])
        private_files.make_folder(root)
        if not place:
            return Workplace(root, notes=["This is the root of your workspace, and no checkout."])
        repositories = brief["repositories"]
        # The board has checked all of this. It is checked again because it is about to be a path and an argument.
        if not all(SLUG.fullmatch(name) for name in (place, *(repository["name"] for repository in repositories))):
            raise Problem("the board named a project or a repository that cannot be a folder")
        primary = self.in_pool().get(place, root / place)
        folders = [primary, *(root / f"{place}--{repository['name']}" for repository in repositories[1:])]
        notes = [
            _clone(repository["url"], path, slow_git) for repository, path in zip(repositories, folders, strict=False)
        ]
        primary.mkdir(exist_ok=True)
        workplace = self._occupy(place, folders)
        workplace.notes += filter(None, notes)
        return workplace

    def release_all_but(self, places_at_work: Sequence[str]) -> None:
        """A checkout stays the bot's while it has a task in progress there, as its changes may be uncommitted."""
        for place in list(self._locks):
            if not self._is_at_work(place, places_at_work):
                for lock in self._locks.pop(place).values():
                    os.close(lock)
        holding = self._bot.json("holding", dict)
        kept = {top: place for top, place in holding.items() if self._is_at_work(place, places_at_work)}
        self._bot.note("holding", json.dumps(kept) if kept else None)

    def _is_at_work(self, place: str, places_at_work: Sequence[str]) -> bool:
        return place in places_at_work if self._bot.is_pool else bool(places_at_work)

    def _take(self, place: str, top: Path) -> bool:
        """The lock settles a race. The file keeps the checkout for the bot while its launcher is down."""
        held = self._locks.setdefault(place, {})
        if top not in held:
            others = (bot for bot in Bot.all() if bot.handle != self._bot.handle and not bot.has("moved"))
            if any(str(top) in bot.json("holding", dict) for bot in others) or (lock := locks.take(top)) is None:
                return False
            held[top] = lock
        self._bot.set("holding", json.dumps(self._bot.json("holding", dict) | {str(top): place}))
        return True

    def _occupy(self, place: str, folders: list[Path]) -> Workplace:
        chosen = [self._own_copy(place, folder) for folder in folders]
        workplace = Workplace(chosen[0], chosen[1:])
        for folder, own in zip(folders, chosen, strict=True):
            if self._is_repository(own):
                found = git.run(own, "rev-parse", "--git-dir", "--git-common-dir").splitlines()
                workplace.git_folders += dict.fromkeys((own / path).resolve() for path in found)
            if own != folder:
                workplace.notes.append(
                    f"{own} is your own git worktree of {folder}, which another bot uses. Work on a branch."
                )
        return workplace

    def _is_repository(self, folder: Path) -> bool:
        may_be_one = (folder / ".git").exists() or not self._bot.is_pool
        return may_be_one and git.ask(folder, "rev-parse", "--is-inside-work-tree") == "true"

    def _own_copy(self, place: str, folder: Path) -> Path:
        head = git.ask(folder, "rev-parse", "--verify", "HEAD") if self._is_repository(folder) else None
        if head is None:
            return folder
        top = Path(git.run(folder, "rev-parse", "--show-toplevel"))
        worktree = worktrees_of(self._bot) / hashlib.sha256(os.fsencode(top.parent)).hexdigest()[:8] / top.name
        # Once it has a worktree it keeps to it: its session and its unfinished work are there.
        if (worktree / ".git").exists():
            _catch_up(worktree, head)
        elif self._take(place, top):
            return folder
        else:
            private_files.make_folder(worktree.parent)
            git.run(top, "worktree", "add", "--force", "--detach", worktree, head)
        return worktree / folder.resolve().relative_to(top)


def _catch_up(worktree: Path, head: str) -> None:
    is_untouched = (
        git.ask(worktree, "symbolic-ref", "HEAD") is None and git.ask(worktree, "status", "--porcelain") == ""
    )
    if is_untouched:
        git.ask(worktree, "merge", "--ff-only", head)


def _clone(typed_url: str, folder: Path, slow_git: SlowGit) -> str | None:
    """Returns a warning if something else is in the folder."""
    try:
        url = git_urls.tidy(typed_url)
    except ValueError as expected:
        raise Problem(f"a repository of {folder.name} is not {expected}") from None
    if folder.exists() and any(folder.iterdir()):
        origin = git.ask(folder, "config", "--get", "remote.origin.url") if (folder / ".git").exists() else None
        is_it = origin and git_urls.full_name(origin.rstrip("/")).lower() == git_urls.full_name(url).lower()
        return None if is_it else f"{folder} should be a checkout of {url}, and its origin is another. Check first."
    unfinished = folder.with_name(f".cloning-{os.urandom(4).hex()}")
    try:
        slow_git(["clone", "--quiet", "--", url, str(unfinished)])
        unfinished.replace(folder)
    except OSError:
        # Another bot was quicker.
        if not (folder / ".git").exists():
            raise
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return None
