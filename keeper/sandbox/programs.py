"""What has to be in sight for the system's programs, botboard and a coding CLI to run."""

import functools
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import keeper
from botboard.cli.connect import hooks
from botboard.core import assets

# /bin and its like are often links into /usr.
SYSTEM = tuple(map(Path, ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")))
# Found on PATH, wherever they are installed.
ALWAYS = ("git", "node")
# For a bot's own work, beside what git needs. The file is often a link into /run.
MORE_OF_THE_SYSTEM = tuple(map(Path, ("/opt", "/sys", "/etc/resolv.conf")))


@functools.cache
def of_botboard() -> tuple[Path, ...]:
    """Not all of Python's prefix, which may be ~/.local."""
    prefixes = (sys.prefix, sys.base_prefix, Path(sys.executable).resolve().parents[1])
    python = (Path(prefix, part) for prefix in prefixes for part in ("bin", "lib", "lib64", "ssl", "pyvenv.cfg"))
    by_user = [Path(site.getusersitepackages())] if site.ENABLE_USER_SITE else []
    code = (assets.PACKAGE, assets.TEMPLATES, assets.MIGRATIONS, Path(keeper.__file__).parent)
    return (*python, *by_user, *code, Path(sysconfig.get_path("scripts")), Path(hooks.program()))


def find(name: str, search_path: str) -> Path | None:
    """Never by a relative entry of PATH, which would depend on the folder that is being worked in."""
    absolute = ":".join(folder for folder in search_path.split(":") if folder.startswith("/"))
    found = shutil.which(name, path=absolute)
    return Path(found) if found else None


def install_of(program: Path) -> Iterator[Path]:
    """An npm package needs the modules around it, node its npm, and git its helpers."""
    real = program.resolve()
    yield next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), real)
    beside = {"node": ("bin", "lib"), "git": ("lib", "libexec/git-core", "share/git-core")}.get(real.name, ())
    yield from (real.parent.parent / part for part in beside if real.parent.name == "bin")
