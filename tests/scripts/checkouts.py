"""A copy of this project, for installing and releasing it as a user would."""

import os
import re
import shutil
from pathlib import Path

from tests.keeper.bots import git
from tests.support.process import ROOT

# How this machine reaches its package index is all that an installer is told about it.
INDEX_SETTINGS = {
    name: value for name, value in os.environ.items() if re.search(r"(?i)^PIP_|_proxy$|CERT|CA_BUNDLE", name)
}
for config in ("~/.pip/pip.conf", "~/.config/pip/pip.conf"):
    if Path(config).expanduser().exists():
        INDEX_SETTINGS.setdefault("PIP_CONFIG_FILE", str(Path(config).expanduser()))


def copy_of_the_project(folder):
    """The working tree as a clone would have it."""
    for name in git(
        ROOT, "-c", "safe.directory=*", "ls-files", "--cached", "--others", "--exclude-standard"
    ).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def repository_of_the_project(folder):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    copy_of_the_project(folder)
    for command in (("init", "--quiet"), ("add", "."), (*identity, "commit", "--no-verify", "-m", "all")):
        git(folder, *command)
    return folder
