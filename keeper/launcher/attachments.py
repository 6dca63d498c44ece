"""The files of a turn's messages, fetched into a folder that is in no checkout and lasts as long as the turn."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from botboard.client import BoardError, Json, safe_name
from keeper.errors import Problem
from keeper.launcher.kit import Kit
from keeper.launcher.watch import Watch


class Fetched(NamedTuple):
    attachment: Json
    # None if it could not be fetched.
    path: Path | None


def folder_of(kit: Kit) -> Path:
    return kit.bot.folder / "attachments"


@contextmanager
def fetched(kit: Kit, watch: Watch, brief: Json) -> Iterator[list[Fetched]]:
    folder = folder_of(kit)
    # A launcher that was killed has left its last turn's.
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield [_fetch(kit, watch, folder, own) for own in brief.get("attachments", ())]
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _fetch(kit: Kit, watch: Watch, folder: Path, attachment: Json) -> Fetched:
    def stop_if_cut() -> None:
        if watch.should_cut():
            raise Problem("the turn ended while its files were being fetched")

    # The id keeps equal names apart, and keeps a CLI from taking a file for its AGENTS.md.
    path = folder / safe_name(f"{attachment['id'][:8]}-{attachment['name']}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        return Fetched(attachment, kit.board.download(attachment["id"], path, on_chunk=stop_if_cut))
    except (BoardError, OSError) as error:
        watch.events.add({"kind": "notice", "text": f"{path.name} could not be fetched: {error}"})
        return Fetched(attachment, None)
