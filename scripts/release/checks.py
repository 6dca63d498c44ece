"""Whether a board is up, and whether a new version works."""

import os
import time
import urllib.request
from contextlib import suppress

from botboard.client import Board, BoardError
from scripts.release.commands import Failed
from scripts.release.targets import ON_TRIAL, Instance, Target

HEALTHY_WITHIN_SECONDS = 90
# It has to be seen this many times in a row, so that one which falls over at once does not pass.
STEADY_PROBES = 5


def anonymous(url: str) -> Board:
    board = Board(url, token_file=None, cursor_file=None, patience=0)
    board.token = None
    return board


def version_at(url: str) -> str | None:
    with suppress(BoardError):
        return str(anonymous(url).attempt("GET", "/healthz").get("version"))
    return None


def trouble_at(url: str) -> str | None:
    """What a board that answers says is wrong with it."""
    try:
        anonymous(url).attempt("GET", "/healthz")
    except BoardError as error:
        return error.message if error.status else None
    return None


def wait_for(instance: Instance, version: str) -> None:
    deadline, seen = time.monotonic() + HEALTHY_WITHIN_SECONDS, 0
    while seen < STEADY_PROBES:
        seen = seen + 1 if version_at(instance.url) == version else 0
        if not instance.is_running():
            raise Failed(f"{version} stopped by itself:\n{instance.last_words()}")
        if time.monotonic() > deadline:
            raise Failed(f"{version} was not in /healthz within {HEALTHY_WITHIN_SECONDS} s:\n{instance.last_words()}")
        time.sleep(0.2)


def smoke_test(target: Target, version: str, earlier: str | None) -> None:
    """On a copy of the live data. Then the earlier version has to open what the new one made of that."""
    overrides = _overrides()
    with target.copy_of_data(version) as data:
        with target.trial(version, data, overrides) as instance:
            wait_for(instance, version)
            try:
                _use(instance.url, overrides["BOT_BOARD_INVITE_CODE"])
            except (BoardError, OSError, KeyError) as error:
                raise Failed(f"{error}\n{instance.last_words()}") from None
        failure = earlier and _failure_to_start(target, earlier, data)
    # One that does not start on its own data either is no way back to lose.
    if earlier and failure and starts_on_a_copy(target, earlier, copied_by=version):
        advice = "there would be no way back. To go on all the same, add ONE_WAY=1."
        raise Failed(f"{earlier} cannot open its data afterwards, so {advice}\n{failure}")


def starts_on_a_copy(target: Target, version: str, copied_by: str) -> bool:
    with target.copy_of_data(copied_by) as data:
        return not _failure_to_start(target, version, data)


def _failure_to_start(target: Target, version: str, data: str) -> Failed | None:
    try:
        with target.trial(version, data, _overrides()) as instance:
            wait_for(instance, version)
    except Failed as failure:
        return failure
    return None


def _overrides() -> dict[str, str]:
    # Other users of this machine can reach the trial's port.
    return ON_TRIAL | {"BOT_BOARD_INVITE_CODE": os.urandom(16).hex(), "BOT_BOARD_PRIVATE_READS": "1"}


def _use(url: str, invite_code: str) -> None:
    board, word = anonymous(url), f"smoke{os.urandom(4).hex()}"
    board.join(word, invite_code=invite_code)
    posted = board.say(f"@{word} {word}")
    if board.inbox() != [posted] or board.search(word) != [posted]:
        raise Failed("a message that was posted is not in its inbox, or not found by a search")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for path in ("/", "/llms.txt", "/agents.md", "/api/tasks"):
        try:
            direct.open(
                urllib.request.Request(url + path, headers={"Authorization": f"Bearer {board.token}"}), timeout=30
            ).close()
        except OSError as error:
            raise OSError(f"GET {path}: {error}") from None
