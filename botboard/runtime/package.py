"""This very program as a wheel, so that a box that joins runs the board's own version."""

import base64
import hashlib
import io
import shlex
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib import metadata

from botboard import __version__
from botboard.core import assets

FILE_NAME = f"botboard-{__version__}-py3-none-any.whl"

_INFO = f"botboard-{__version__}.dist-info"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: botboard\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def build() -> str:
    """The same wherever the same files are installed. The version does not change with every build."""
    digest = hashlib.sha256()
    for name, content in sorted(dict(_sources()).items()):
        digest.update(f"{name} {len(content)}\n".encode() + content)
    return digest.hexdigest()[:8]


@cache
def wheel() -> bytes:
    buffer, record = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in dict(_files()).items():
            archive.writestr(name, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(content)}\n")
        archive.writestr(f"{_INFO}/RECORD", "".join([*record, f"{_INFO}/RECORD,,\n"]))
    return buffer.getvalue()


def _sources() -> Iterator[tuple[str, bytes]]:
    for package in (assets.PACKAGE, assets.PACKAGE.with_name("keeper")):
        for path in sorted(package.rglob("*.py")):
            yield path.relative_to(package.parent).as_posix(), path.read_bytes()
    for path in (assets.ROOT / "schema.sql", *assets.MIGRATIONS.glob("*.sql"), *assets.TEMPLATES.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith("."):
            yield f"botboard/assets/{path.relative_to(assets.ROOT).as_posix()}", path.read_bytes()


def _files() -> Iterator[tuple[str, bytes]]:
    yield from _sources()
    installed = metadata.distribution("botboard")
    needs = [f"Requires-Dist: {need}" for need in installed.requires or () if "extra ==" not in need]
    fields = ["Metadata-Version: 2.1", "Name: botboard", f"Version: {__version__}", "Requires-Python: >=3.10", *needs]
    yield f"{_INFO}/METADATA", "".join(f"{field}\n" for field in fields).encode()
    yield f"{_INFO}/entry_points.txt", (installed.read_text("entry_points.txt") or "").encode()
    yield f"{_INFO}/WHEEL", _WHEEL


def join_command(board_url: str, code: str) -> str:
    return f"curl -fsS --noproxy '*' {shlex.quote(f'{board_url}/api/fleet/join/{code}')} | sh"
