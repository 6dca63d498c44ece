"""Putting a version that was built live, and the old one back if it does not come up."""

import os

from botboard.core import private_files
from scripts.release import checks
from scripts.release.commands import Failed, say, uninterrupted
from scripts.release.targets import BEFORE_SWAP, Target

KEPT = 5


def try_out(target: Target, version: str) -> None:
    say(f"Smoke-testing {version} on a copy of the data ...")
    earlier = target.current()
    try:
        checks.smoke_test(target, version, None if os.environ.get("ONE_WAY") == "1" or earlier == version else earlier)
    except Failed as failure:
        raise Failed(f"{version} failed its smoke test, and the board was not touched: {failure}") from None


def swap(target: Target, version: str) -> None:
    say(f"Swapping to {version} ...")
    earlier, has_backup = target.current(), False
    with uninterrupted():
        try:
            target.stop()
            if earlier and target.has_data():
                target.on_data(version, "backup", BEFORE_SWAP)
                has_backup = True
            _bring_up(target, version)
        except (Failed, OSError) as failure:
            if earlier is None:
                raise
            try:
                how = _go_back(target, earlier, version, has_backup)
            except (Failed, OSError) as second:
                raise Failed(f"The board is down: neither {version} nor {earlier} came up.\n{second}") from None
            raise Failed(f"{version} did not come up, and {earlier} is running again{how}.\n{failure}") from None
        others = [own for own in history(target) if own != version]
        private_files.write(target.history, "\n".join([*others, version]))


def history(target: Target) -> list[str]:
    return private_files.read(target.history).split()


def prune(target: Target) -> None:
    typed = os.environ.get("BOT_BOARD_KEEP_RELEASES") or target.settings.get("BOT_BOARD_KEEP_RELEASES") or ""
    count = max(int(typed), 1) if typed.isascii() and typed.isdigit() else KEPT
    for version in set(target.built()) - {*history(target)[-count:], target.current()}:
        target.discard(version)


def _bring_up(target: Target, version: str) -> None:
    target.start(version)
    checks.wait_for(target.live(), version)


def _go_back(target: Target, earlier: str, version: str, has_backup: bool) -> str:
    """The data stays as it is if the old version can open it, so that nothing posted meanwhile is lost."""
    target.stop()
    try:
        _bring_up(target, earlier)
    except Failed:
        target.stop()
        # If it starts on a copy, the fault is elsewhere, such as in the port.
        if not has_backup or checks.starts_on_a_copy(target, earlier, copied_by=version):
            raise
        target.on_data(version, "restore", BEFORE_SWAP)
        try:
            _bring_up(target, earlier)
        except Failed as failure:
            raise Failed(f"{BEFORE_SWAP} was restored, and did not help: {failure}") from None
        return ", on the backup from just before the swap"
    return ""
