"""A version's source, which always comes from a commit and never from a working tree."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts.release.commands import run

VERSION = re.compile(r"v(\d{1,6})\.(\d{1,6})\.(\d{1,6})", re.ASCII)


@contextmanager
def exported(repository: Path, commit: str, version: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="botboard-source-") as scratch:
        source, archive = Path(scratch) / "source", Path(scratch) / "source.tar"
        source.mkdir()
        run("git", "archive", "--output", archive, commit, cwd=repository)
        run("tar", "-xf", archive, "-C", source)
        if VERSION.fullmatch(version):
            # The client is also downloaded by itself, so it has its own copy.
            for module in (source / "botboard" / name for name in ("__init__.py", "client.py")):
                module.write_text(re.sub(r'__version__ = ".*"', f'__version__ = "{version[1:]}"', module.read_text()))
        yield source
