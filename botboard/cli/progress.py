"""Progress bars. They go to standard error, and only if that is a terminal. tqdm is slow to load, so it comes late."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOOK_SECONDS = 0.25


@contextmanager
def bar(doing: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes how many are done, and of how many. What follows the last is their verification."""
    from tqdm import tqdm

    with tqdm(desc=doing, unit=f" {unit}", unit_scale=True, disable=None, leave=False) as shown:

        def show(done: int, total: int) -> None:
            shown.total = total
            shown.update(done - shown.n)
            if done == total:
                shown.set_description("verifying")

        yield show


@contextmanager
def cloning(folder: Path) -> Iterator[None]:
    """While git clones into `folder`. Its own meter would end up in error messages, so this weighs what has arrived."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    is_over = threading.Event()
    with tqdm(desc="cloning", unit="B", unit_scale=True, miniters=0, leave=False) as shown:

        def follow() -> None:
            while not is_over.wait(LOOK_SECONDS):
                # git renames the pack once it has all of it.
                with suppress(OSError):
                    shown.update(sum(pack.stat().st_size for pack in folder.glob(".git/objects/pack/*")) - shown.n)

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            is_over.set()
            follower.join()
