"""The releases that today's code must stay compatible with, each installed from git into a virtualenv of its own."""

import fcntl
import json
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

from tests.scripts.checkouts import INDEX_SETTINGS
from tests.support.process import ROOT

RELEASES = ["f06592d"]

PROGRAMS = Path(__file__).with_name("programs")


@dataclass(frozen=True)
class Installation:
    commit: str | None
    python: Path
    source: Path
    # The folder that its `botboard` and `keeper` must be imported from.
    packages: Path

    def describe(self, account, topic):
        """Ask programs/describe.py, which runs inside this installation."""
        return json.loads(account.run(self.python, PROGRAMS / "describe.py", topic).stdout)


TODAY = Installation(None, Path(sys.executable), ROOT, ROOT)


def install_once(commit, folder):
    """Whichever of pytest's workers comes first installs it, and the others wait."""
    folder.mkdir(exist_ok=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
    release = Installation(commit, folder / "venv/bin/python", folder / "source", packages)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            _install(release, folder)
            (folder / "installed").touch()
    return release


def _install(release, folder):
    def run(*command):
        variables = {"HOME": str(folder), **INDEX_SETTINGS}
        result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, f"{release.commit} cannot be installed (is the clone shallow?): {result.stderr}"

    run(
        "git",
        "-c",
        "safe.directory=*",
        "-C",
        ROOT,
        "archive",
        "--prefix=source/",
        "-o",
        folder / "source.tar",
        release.commit,
    )
    run("tar", "-xf", "source.tar")
    venv.create(folder / "venv", symlinks=True, clear=True)
    # pip then downloads only those of the release's dependencies that today's do not satisfy. Python reads no .pth
    # file in a folder that is added this way, so the editable install of the checkout does not come along.
    (release.packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run(release.python, "-m", "pip", "--disable-pip-version-check", "install", release.source)
