"""`bot pack`."""

import io
import os
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from keeper import box, git, sessions, settings, unpushed
from keeper.botpack import FORMAT, SESSION_ID, STATE_FILE, transcripts_of
from keeper.bots import Bot
from keeper.checkouts import in_pool, worktrees_of
from keeper.errors import Problem
from keeper.settings import Settings


def run(bot: Bot, typed_file: str | None, given: Settings) -> dict[str, object]:
    path = settings.absolute(typed_file or ".")
    path = path / f"{bot.handle}.botpack.tgz" if path.is_dir() else path
    if bot.has("moved") and not bot.pid:
        raise Problem(f"{bot.handle} was packed already. To pack it anew, remove {bot.folder / 'moved'}")
    pack(bot, path, given, with_token=True)
    print(f"{path} is {bot.handle}, which will not start on this box again.")
    print("It holds the bot's token: copy it over ssh, never through the board; unpack it once, and delete it.")
    if bot.get("harness") != "claude":
        print("Only Claude Code's transcripts travel, so it will start new sessions there.")
    unsaved = list(unsaved_work(bot))
    for line in unsaved:
        print(f"Not in the archive: {line}")
    return {"handle": bot.handle, "file": str(path), "unsaved": unsaved}


def pack(bot: Bot, path: Path, given: Settings, *, with_token: bool) -> None:
    """Also marks the bot as moved."""
    lock, unfinished = bot.occupy(), path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    manifest = {
        "handle": bot.handle,
        "harness": bot.get("harness"),
        "host": box.name(given),
        "board": bot.get("board"),
        "packed": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime()),
        "mode": "pool" if bot.is_pool else "repo",
        "from": bot.root,
        "format": FORMAT,
    }
    try:
        unfinished.touch(mode=0o600)
        with tarfile.open(unfinished, "w:gz", compresslevel=6, dereference=True) as archive:
            _add(archive, "manifest", "".join(f"{key}={value}\n" for key, value in manifest.items()))
            if with_token:
                _add(archive, "token", f"{bot.token}\n")
            for state in sorted(bot.folder.iterdir()):
                if STATE_FILE.fullmatch(state.name):
                    archive.add(state, f"state/{state.name}")
            for transcript in _transcripts(bot):
                archive.add(transcript, f"transcripts/{transcript.name}")
        unfinished.replace(path)
        bot.set("moved", manifest["packed"])
    finally:
        unfinished.unlink(missing_ok=True)
        os.close(lock)


def unsaved_work(bot: Bot) -> Iterator[str]:
    checkouts = list(in_pool(bot).values()) if bot.is_pool else [bot.root]
    for checkout in (*checkouts, *sorted(worktrees_of(bot).glob("*/*"))):
        if (checkout / ".git").exists():
            if git.ask(checkout, "status", "--porcelain"):
                yield f"{checkout} has uncommitted changes"
            if git.ask(checkout, "rev-list", "--max-count=1", "HEAD", "--branches", "--not", "--remotes"):
                yield f"{checkout} has unpushed commits"
    yield from (f"{copy} has work that is in no checkout" for copy in unpushed.stuck_copies(bot))


def _add(archive: tarfile.TarFile, name: str, text: str) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.mtime = len(text.encode()), 0o600, time.time()
    archive.addfile(entry, io.BytesIO(text.encode()))


def _transcripts(bot: Bot) -> Iterator[Path]:
    for session in filter(SESSION_ID.fullmatch, sorted(sessions.in_use(bot)) if bot.get("harness") == "claude" else ()):
        folder = transcripts_of(bot)
        found = folder.glob(f"*/{session}.jsonl")
        # A confined bot could have linked any file there.
        if copies := [own for own in found if own.is_file() and (not bot.has("was_confined") or own.resolve() == own)]:
            yield max(copies, key=lambda copy: copy.stat().st_mtime)
