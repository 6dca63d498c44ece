"""Where a turn is run if its project does not deliver: a checkout that holds no other work."""

import hashlib
import itertools
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from botboard.client import Board, Json
from botboard.core import git_urls, private_files
from keeper import git, locks, unpushed
from keeper.bots import SLUG, Bot
from keeper.errors import Problem
from keeper.occupancy import Occupancy
from keeper.workspaces import includes
from keeper.workspaces.confined import ConfinedWorkspace
from keeper.workspaces.repository import SlowGit
from keeper.workspaces.workspace import Workspace

MAX_REPORTED = 1000
FETCH_SECONDS = 60
MAX_WORKTREES = 30


@dataclass(slots=True)
class Workplace:
    directory: Path
    beside: list[Path] = field(default_factory=list)
    git_folders: list[Path] = field(default_factory=list)
    # What the model should know about it.
    notes: list[str] = field(default_factory=list)
    # The branch that a workspace's work is merged into.
    base: str = ""
    # All that a confined run is given.
    workspaces: list[Workspace] = field(default_factory=list)
    readable: list[Path] = field(default_factory=list)

    def add(self, workspace: Workspace) -> None:
        self.workspaces.append(workspace)
        if isinstance(workspace, ConfinedWorkspace):
            self.git_folders.append(workspace.git_dir_inside)
        else:
            self.git_folders += [workspace.git_dir, workspace.repository.git_dir]


def worktrees_of(bot: Bot) -> Path:
    return Path.home() / ".bot_board" / "worktrees" / bot.handle


def in_pool(bot: Bot) -> dict[str, Path]:
    """The folders of a pool bot's workspace, by the channel that each would serve."""
    if not bot.is_pool or not bot.root.is_dir():
        return {}
    folders = [path for path in sorted(bot.root.iterdir()) if SLUG.fullmatch(path.name.lower())]
    return {path.name.lower(): path for path in folders[:MAX_REPORTED] if path.is_dir()}


class Checkouts:
    def __init__(self, bot: Bot, board: Board) -> None:
        self._bot, self._board = bot, board
        self._locks: dict[Path, int] = {}
        # Only of a bot that it may retire does the board need to know.
        self.reports_unpushed = False

    @property
    def locks(self) -> list[int]:
        return list(self._locks.values())

    def prepare(self, brief: Json, slow_git: SlowGit) -> Workplace:
        folders, notes = self.sources(brief, slow_git)
        if not folders:
            return Workplace(self._bot.root, notes=["This is the root of your workspace, and no checkout."])
        folders[0].mkdir(exist_ok=True)
        workplace = self._occupy(brief, folders, slow_git)
        workplace.notes += notes
        return workplace

    def sources(self, brief: Json, slow_git: SlowGit, first: int = 0) -> tuple[list[Path], list[str]]:
        """The turn's checkouts from the `first` on, cloned if need be, and warnings about them."""
        root = self._bot.root
        if not self._bot.is_pool:
            if not root.is_dir():
                raise Problem(f"its checkout {root} is gone")
            return [root], []
        private_files.make_folder(root)
        folders = self._folders(brief)[first:] if brief["place"] else []
        pairs = zip(brief["repositories"][first:], folders, strict=False)
        return folders, [note for own, path in pairs if (note := _clone(own["url"], path, slow_git))]

    def has_commits(self, folder: Path) -> bool:
        return self._is_repository(folder) and bool(git.ask(folder, "rev-parse", "--verify", "HEAD"))

    def add_others(self, workplace: Workplace, brief: Json, slow_git: SlowGit) -> None:
        """A project delivers its first repository alone, and the others lie beside that."""
        if self._bot.is_pool and len(brief["repositories"]) > 1:
            others = self._occupy(brief, self.sources(brief, slow_git, first=1)[0], slow_git)
            workplace.beside += [others.directory, *others.beside]
            workplace.git_folders += others.git_folders

    def release(self) -> None:
        while self._locks:
            tree, lock = self._locks.popitem()
            with suppress(Problem, OSError):
                Occupancy(tree).leave()
            os.close(lock)

    def forget_holding(self, places_at_work: Sequence[str]) -> None:
        """A launcher of f06592d noted there the checkouts in which it had a task in progress."""
        if not places_at_work:
            self._bot.note("holding", None)

    def _folders(self, brief: Json) -> list[Path]:
        place, root, names = brief["place"], self._bot.root, [own["name"] for own in brief["repositories"]]
        # The board has checked all of this. It is checked again because it is about to be a path and an argument.
        if not all(SLUG.fullmatch(name) for name in (place, *names)):
            raise Problem("the board named a project or a repository that cannot be a folder")
        return [in_pool(self._bot).get(place, root / place), *(root / f"{place}--{name}" for name in names[1:])]

    def _occupy(self, brief: Json, folders: list[Path], slow_git: SlowGit) -> Workplace:
        threads = brief.get("threads") or [item["message"]["thread_id"] for item in brief["items"]]
        notes: list[str] = []
        chosen = [self._own_copy(folder, threads, notes, slow_git) for folder in folders]
        workplace = Workplace(chosen[0], chosen[1:], notes=notes)
        for own in filter(self._is_repository, chosen):
            found = git.run(own, "rev-parse", "--git-dir", "--git-common-dir").splitlines()
            workplace.git_folders += dict.fromkeys((own / path).resolve() for path in found)
        return workplace

    def _is_repository(self, folder: Path) -> bool:
        may_be_one = (folder / ".git").exists() or not self._bot.is_pool
        return may_be_one and git.ask(folder, "rev-parse", "--is-inside-work-tree") == "true"

    def _own_copy(self, folder: Path, threads: list[int], notes: list[str], slow_git: SlowGit) -> Path:
        if not self.has_commits(folder):
            return folder
        top = Path(git.run(folder, "rev-parse", "--show-toplevel"))
        tree = self._choose(top, threads, slow_git)
        occupancy = Occupancy(tree)
        is_new_work = not occupancy.is_for(threads)
        if is_new_work and tree != top:
            _fast_forward(tree, self._start_of(top))
        notes += _catch_up(tree, may_move=is_new_work and (self._bot.is_pool or tree != top))
        occupancy.take(self._bot.handle, threads)
        if self.reports_unpushed:
            unpushed.note(self._bot, tree)
        if tree == top:
            return folder
        notes.append(f"{tree} is a git worktree of {top}, which holds other work. Work on a branch.")
        return tree / folder.resolve().relative_to(top)

    def _choose(self, top: Path, threads: list[int], slow_git: SlowGit) -> Path:
        """The tree that has this work, whoever began it. Else a free one: a bot that has worktrees keeps to them."""
        family, own = hashlib.sha256(os.fsencode(top.parent)).hexdigest()[:8], worktrees_of(self._bot)
        listed = git.run(top, "worktree", "list", "--porcelain").splitlines()
        paths = (Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
        made = [path for path in paths if path.is_relative_to(own.parent.resolve()) and (path / ".git").exists()]
        mine = [path for path in made if path.is_relative_to(own.resolve())]
        for tree in (top, *made):
            with suppress(Problem):
                if Occupancy(tree).is_for(threads) and self._take(tree):
                    return tree
        for tree in (*mine, top):
            with suppress(Problem):
                if self._is_free(tree) and self._take(tree):
                    return tree
        if len(mine) >= MAX_WORKTREES:
            raise Problem(f"its {MAX_WORKTREES} worktrees under {own} all hold unfinished work")
        names = (own / family / (top.name if number == 1 else f"{top.name}-{number}") for number in itertools.count(1))
        tree = next(path for path in names if not path.exists())
        private_files.make_folder(tree.parent)
        git.run(top, "worktree", "add", "--force", "--detach", tree, self._start_of(top))
        self._take(tree)
        includes.copy(top, tree)
        if command := includes.submodule_command(tree, git.ask(top, "config", "remote.origin.url") or str(top)):
            with suppress(Problem):
                slow_git(command)
        return tree

    def _start_of(self, top: Path) -> str:
        """With no commit of work there that is unfinished."""
        occupancy = Occupancy(top)
        is_held = not occupancy.is_free_for(self._bot.handle, self._board)
        return (occupancy.head_before if is_held else None) or git.run(top, "rev-parse", "HEAD")

    def _is_free(self, tree: Path) -> bool:
        others = (bot for bot in Bot.all() if bot.handle != self._bot.handle and not bot.has("moved"))
        is_held = any(str(tree) in bot.json("holding", dict) for bot in others)
        return not is_held and Occupancy(tree).is_free_for(self._bot.handle, self._board)

    def _take(self, tree: Path) -> bool:
        if tree not in self._locks and (lock := locks.take(tree)) is not None:
            self._locks[tree] = lock
        return tree in self._locks


def _fast_forward(tree: Path, commit: str) -> None:
    if git.ask(tree, "symbolic-ref", "HEAD") is None and not git.changed_paths(tree):
        git.ask(tree, "merge", "--ff-only", commit)


def _catch_up(tree: Path, *, may_move: bool) -> list[str]:
    """Fetch, and follow if that is safe. Otherwise, say how far behind it is. A person's checkout is never moved."""
    if not git.ask(tree, "config", "remote.origin.url"):
        return []
    notes = []
    try:
        git.run(tree, "fetch", "--quiet", "origin", timeout=FETCH_SECONDS)
    except Problem as problem:
        notes.append(f"Its remote could not be fetched, so it may be behind: {problem}")
    upstream = git.ask(tree, "rev-parse", "--symbolic-full-name", "@{upstream}")
    base = git.ask(tree, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or upstream
    if not (base and _behind(tree, base)):
        return notes
    is_on_base = upstream == base or git.ask(tree, "symbolic-ref", "HEAD") is None
    if (
        may_move
        and is_on_base
        and not git.changed_paths(tree)
        and git.ask(tree, "merge", "--ff-only", base) is not None
    ):
        git.ask(tree, "submodule", "update", "--init", "--recursive")
        return notes
    return [
        *notes,
        f"It is {_behind(tree, base)} commits behind {base.removeprefix('refs/remotes/')}, which was just fetched.",
    ]


def _behind(tree: Path, base: str) -> int:
    return int(git.ask(tree, "rev-list", "--count", f"HEAD..{base}") or 0)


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
        if command := includes.submodule_command(unfinished, url):
            slow_git(command)
        unfinished.replace(folder)
    except OSError:
        # Another bot was quicker.
        if not (folder / ".git").exists():
            raise
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return None
