"""`bot unpack`. Nothing is extracted by the archive's names: each entry is read, and put where we say."""

import json
import os
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from botboard.core import private_files
from keeper import harnesses, old_launcher, settings
from keeper.botpack import FORMAT, MAX_STATE_BYTES, MAX_UNPACKED_BYTES, SESSION_ID, STATE_FILE, transcripts_of
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.sandbox import untrusted
from keeper.settings import Settings

MAX_ENTRIES = 10_000


class Botpack:
    def __init__(self, archive: tarfile.TarFile, path: Path) -> None:
        self._archive, self._path = archive, path
        self.entries: dict[str, tarfile.TarInfo] = {}
        size = 0
        for entry in archive:
            name, size = PurePosixPath(entry.name), size + entry.size
            if name.is_absolute() or ".." in name.parts or not (entry.isfile() or entry.isdir()):
                raise Problem(f"{path} has the entry {entry.name!r}, which no botpack has; nothing was unpacked")
            if size > MAX_UNPACKED_BYTES or len(self.entries) > MAX_ENTRIES:
                raise Problem(f"{path} is too large for a botpack; nothing was unpacked")
            if entry.isfile():
                self.entries[name.as_posix()] = entry
        self.manifest = {
            key: value for key, _, value in (line.partition("=") for line in self.text("manifest").splitlines())
        }
        if self.manifest.get("format", "1") != str(FORMAT):
            raise Problem(f"{path} was packed by a newer botboard; upgrade this box")
        if "handle" not in self.manifest or self.manifest.get("harness") not in harnesses.BY_NAME:
            raise Problem(
                f"{path} is not a botpack: it has no manifest with a handle and a harness; `bot pack` makes one"
            )

    def text(self, name: str) -> str:
        if name in self.entries and self.entries[name].size > MAX_STATE_BYTES:
            raise Problem(f"{name} in {self._path} is too large; nothing was unpacked")
        return self.content(name).decode(errors="replace").strip()

    def content(self, name: str) -> bytes:
        file = self._archive.extractfile(self.entries[name]) if name in self.entries else None
        return file.read() if file else b""


@contextmanager
def opened(path: Path) -> Iterator[Botpack]:
    try:
        with tarfile.open(path) as archive:
            yield Botpack(archive, path)
    except (tarfile.TarError, EOFError, zlib.error):
        raise Problem(f"{path} is not a whole botpack; copy it again") from None


def run(typed_file: str, repo: str | None, pool: str | None, given: Settings) -> Bot:
    with opened(settings.absolute(typed_file)) as botpack:
        bot, token = Bot(botpack.manifest["handle"]), botpack.text("token")
        if not token:
            raise Problem(
                f"{typed_file} has no token, so it cannot be unpacked by hand; make one that can with `bot pack`"
            )
        if (bot.exists and not bot.has("moved")) or (bot.token not in ("", token) and not bot.exists):
            raise Problem(f"this box has its own {bot.handle}; if that one can go, run `bot gc {bot.handle}` first")
        unpack(botpack, bot, token, root_for(botpack, repo, pool, given))
    print(f"{bot.handle} is here, for {bot.root}. Start it: bot {bot.get('harness')} --name {bot.handle}")
    print(f"Delete {typed_file} now. It holds the token, and must not be unpacked on a second box.")
    for skill in bot.lines("skills"):
        if skill.startswith("/") and not Path(skill).is_dir():
            print(f"Its skill {skill} is not on this box; copy it there first.")
    return bot


def root_for(botpack: Botpack, repo: str | None, pool: str | None, given: Settings) -> Path:
    handle, old_root = botpack.manifest["handle"], Path(botpack.manifest.get("from", ""))
    if botpack.manifest.get("mode") == "pool":
        if repo:
            raise Problem(f"{handle} is a pool bot; give its workspace with --pool")
        return settings.absolute(pool) if pool else given.pool
    candidates = [settings.absolute(repo)] if repo else [old_root, given.pool / old_root.name]
    root = next((path for path in candidates if path.is_absolute() and path.is_dir()), None)
    if pool or root is None:
        raise Problem(f"{handle} works in one checkout, which was {old_root}; name the folder that it has on this box")
    return root


def unpack(botpack: Botpack, bot: Bot, token: str, root: Path) -> None:
    manifest = botpack.manifest
    names = (name.removeprefix("state/") for name in botpack.entries if name.startswith("state/"))
    state = {name: botpack.text(f"state/{name}") for name in names if STATE_FILE.fullmatch(name)}
    # It may have been confined by a setting of its old box, which does not travel.
    if state.get("was_confined"):
        state["sandbox"] = "on"
    if "format" not in manifest:
        state["handover"] = old_launcher.handover(state.get("seen", ""), botpack.text("state/held")) or ""
    transcripts = {PurePosixPath(name).name: name for name in botpack.entries if name.startswith("transcripts/")}

    def restore(session: str, directory: Path) -> bool:
        """Claude Code finds a transcript in any of its folders."""
        entry = transcripts.get(f"{session}.jsonl") if SESSION_ID.fullmatch(session) else None
        if entry is None or manifest["harness"] != "claude":
            return False
        moved = _with_new_paths(botpack.content(entry), manifest.get("from", ""), root)
        folder = re.sub(r"[^A-Za-z0-9]", "-", str(directory))
        private_files.write(transcripts_of(bot) / folder / f"{session}.jsonl", moved)
        return True

    lock = bot.occupy()
    try:
        # Until all is in place it cannot be started, and can be unpacked again.
        bot.set("moved", "it is being unpacked")
        for old in bot.folder.iterdir():
            if STATE_FILE.fullmatch(old.name) or old.name in ("pool", "repo", "health", "trouble"):
                old.unlink()
        untrusted.remove(bot.folder / "confined")
        bot.set("was_confined", state.get("was_confined"))
        for name, value in state.items():
            if not name.startswith("session") or restore(value, root / name.partition(".")[2]):
                bot.set(name, value)
        by_work = {work: own for work, own in bot.json("threads", dict).items() if restore(str(own), root)}
        bot.set("threads", json.dumps(by_work) if by_work else None)
        bot.set("pool" if manifest.get("mode") == "pool" else "repo", root)
        bot.set("board", manifest.get("board"))
        bot.set("harness", manifest["harness"])
        private_files.write(bot.token_file, token)
        bot.set("moved", None)
    finally:
        os.close(lock)


def _with_new_paths(transcript: bytes, old_root: str, new_root: Path) -> bytes:
    old, new = (json.dumps(str(root), ensure_ascii=False)[1:-1].encode() for root in (old_root, new_root))
    return re.sub(re.escape(old) + rb"(?![\w.-])", lambda _: new, transcript) if len(old) > 1 else transcript
