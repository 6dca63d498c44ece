"""`bot gc`: removing what ended sessions left under ~/.config/bot_board."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from botboard.client import Board, BoardError, printable
from botboard.core import private_files
from keeper import bots, locks, settings
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.sandbox import untrusted
from keeper.settings import Settings
from keeper.skills import commands, sources
from keeper.workspaces.sweeping import sweep as sweep_workspaces

HOUR = 3600
DAY = 24 * HOUR

# HOST-PROJECT-ID, as the house rules have an agent name itself for one session.
_SESSION_HANDLE = re.compile(r"[a-z0-9][a-z0-9._-]*-[a-z0-9._]+-(?:[a-z0-9]{4}|[0-9a-f]{5,})")
_SUFFIXES = (".token", ".seen", ".sh")


class Litter(NamedTuple):
    paths: list[Path]
    why: str


def run(given: Settings, names: list[str], days: float | None, is_dry_run: bool) -> dict[str, object]:
    # A board with private reads answers only to a token.
    own = next((bot for bot in Bot.all() if not bot.has("moved")), None)
    board = own.board(given) if own else bots.connect(given.board_url())
    litter = [_named(Bot(name), board) for name in names]
    if not names:
        litter += [*_stray_cursors(), *_unused_clones(given)]
        try:
            litter += list(_ended_sessions(board, _days(given) if days is None else days, unknown_too=True))
        except BoardError as error:
            print(f"the tokens of sessions are kept, since the board cannot say which have ended: {error}")
    for item in litter:
        print(f"{'would remove' if is_dry_run else 'removed'} {', '.join(map(str, item.paths))}: {item.why}")
        if not is_dry_run:
            _remove(item)
    workspaces = [] if names else list(sweep_workspaces(board, given, is_dry_run))
    for line in workspaces:
        print(printable(line))
    if not litter and not workspaces:
        print("nothing to remove")
    return {"dry_run": is_dry_run, "removed": [item._asdict() for item in litter], "workspaces": workspaces}


def sweep_quietly(board: Board, given: Settings) -> None:
    """At each start of a bot. A handle that this board does not know may be another board's, so it stays."""
    with suppress(BoardError, OSError, Problem):
        for item in (*_stray_cursors(), *_ended_sessions(board, _days(given), unknown_too=False)):
            _remove(item)


def _days(given: Settings) -> float:
    return given.number("BOT_GC_DAYS")


def _files_of(bot: Bot) -> list[Path]:
    own = [
        path
        for path in sorted(settings.home().glob("*"))
        if path.suffix in _SUFFIXES and path.stem.lower() == bot.handle
    ]
    return [*own, bot.folder] if bot.folder.exists() else own


def _named(bot: Bot, board: Board) -> Litter:
    if not _files_of(bot):
        raise Problem(f"this box has nothing of {bot.handle}; `bot ps -a` lists its bots")
    bot.refuse_old_launcher()
    if bot.pid or (bot.handle.startswith("keeper-") and locks.is_taken(settings.home() / "keeper.lock")):
        raise Problem(f"{bot.handle} is running; stop it first, with `bot stop`")
    if bot.exists and not bot.has("pid") and (unseen := _unseen_for(board, bot)) is not None and unseen < HOUR:
        raise Problem(
            f"{bot.handle} may be running under a launcher that keeps no pid: the board saw it within the hour;"
            " stop it, and try again in an hour"
        )
    return Litter(_files_of(bot), "you named it")


def _stray_cursors() -> Iterator[Litter]:
    for cursor in sorted(settings.home().glob("*.seen")):
        if not cursor.with_suffix(".token").exists():
            yield Litter([cursor], "a cursor with no token")


def _ended_sessions(board: Board, days: float, *, unknown_too: bool) -> Iterator[Litter]:
    handles = {path.stem.lower() for path in settings.home().glob("*.token")}
    for bot in map(Bot, sorted(filter(_SESSION_HANDLE.fullmatch, filter(bots.HANDLE.fullmatch, handles)))):
        if bot.exists or bot.pid or bot.handle.startswith("keeper-"):
            continue
        # The shell function that the house rules have it save names its board.
        scripts = [private_files.read(path) for path in _files_of(bot) if path.suffix == ".sh"]
        if any("://" in script and board.url not in script for script in scripts):
            continue
        unseen = _unseen_for(board, bot)
        if unseen is None and unknown_too:
            yield Litter(_files_of(bot), f"a session that {board.url} does not know")
        elif unseen is not None and unseen > days * DAY:
            yield Litter(_files_of(bot), f"a session that the board has not seen for {unseen // DAY:.0f} days")


def _unseen_for(board: Board, bot: Bot) -> float | None:
    """None if the board does not know the handle."""
    try:
        agent = board.attempt("GET", f"/api/agents/{bot.handle}", {"max_bytes": 1000})["agent"]
    except BoardError as error:
        if error.code == "bad_token":
            return _unseen_for(bots.connect(board.url), bot)
        if error.code != "not_found":
            raise
        return None
    return time.time() - datetime.fromisoformat(agent["last_seen_at"] or agent["created_at"]).timestamp()


def _unused_clones(given: Settings) -> Iterator[Litter]:
    listed = [*given.words(commands.VARIABLE), *settings.split(given.in_file.get(commands.VARIABLE, ""), "BOT_SKILLS")]
    links = [path for folder in sources.harness_folders() for path in folder.glob("*") if path.is_symlink()]
    for clone in sorted(set(sources.clones_folder().glob("*/*@*")) - commands.clones_in_use(listed)):
        into_it = [link for link in links if link.readlink().is_relative_to(clone)]
        yield Litter([clone, *into_it], "a clone of skills that nothing lists")


def _remove(item: Litter) -> None:
    for path in item.paths:
        untrusted.remove(path)
