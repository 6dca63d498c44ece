"""What a bot has left in checkouts that no remote has. The board retires no bot while there is any."""

import json
from collections.abc import Iterable
from pathlib import Path

from botboard.core.delivery import BRANCH_PREFIX
from keeper import git
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.occupancy import Occupancy

MAX_WORDS = 400


def note(bot: Bot, tree: Path) -> None:
    """Before a run in it, so that a launcher which dies in it still knows where to look."""
    _remember(bot, {*_remembered(bot), tree})


def note_copy(bot: Bot, copy: Path, *, is_handed_back: bool) -> None:
    """A confined bot may not push. Its work is safe once the box's checkout has it as a branch."""
    others = {own for own in bot.lines("stuck_copies") if own != str(copy)}
    bot.note("stuck_copies", "\n".join(sorted(others if is_handed_back else {*others, str(copy)})))


def stuck_copies(bot: Bot) -> list[Path]:
    return [copy for copy in map(Path, bot.lines("stuck_copies")) if copy.exists()]


def in_words(bot: Bot) -> str:
    """Empty if there is none. A checkout that another bot has since worked in is that one's to answer for."""
    found = {tree: words for tree in _remembered(bot) if (words := _left_in(tree, bot))}
    _remember(bot, found)
    found |= dict.fromkeys(stuck_copies(bot), "work that is in no checkout")
    return "; ".join(f"{words} in {tree}" for tree, words in found.items())[:MAX_WORDS]


def _left_in(tree: Path, bot: Bot) -> str | None:
    if not (tree / ".git").exists():
        return None
    try:
        if Occupancy(tree).bot != bot.handle:
            return None
        if git.changed_paths(tree):
            return "uncommitted changes"
        if git.run(tree, "stash", "list"):
            return "stashed changes"
        # What confined bots hand back is not this bot's to push.
        tips = ("HEAD", f"--exclude={BRANCH_PREFIX}*", "--branches")
        is_ahead = git.run(tree, "remote") and git.run(tree, "rev-list", "-1", *tips, "--not", "--remotes")
    except Problem:
        return "files that git cannot read"
    return "commits that are not pushed" if is_ahead else None


def _remembered(bot: Bot) -> list[Path]:
    return [Path(str(path)) for path in bot.json("trees", list)]


def _remember(bot: Bot, trees: Iterable[Path]) -> None:
    listed = sorted(map(str, trees))
    bot.note("trees", json.dumps(listed) if listed else None)
