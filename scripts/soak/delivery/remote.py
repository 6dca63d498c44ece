"""The project's remote, which a git daemon serves on loopback, and a person who pushes to it."""

import random
import subprocess
from pathlib import Path

from scripts.release.targets import free_port
from scripts.soak.delivery import moments
from scripts.soak.delivery.repository import CLAIMS, CLASH, OUTSIDER, git, pair_of, write
from scripts.soak.ledger import Ledger
from scripts.soak.processes import Service

URL = "https://git.invalid/shop.git"
# A push takes this long to land, so that a `done` that comes before it is seen.
PUSH_SECONDS = 0.1
_HOOK = """#!/bin/sh
new=$(sed -n 's|^[^ ]* \\([^ ]*\\) refs/heads/main$|\\1|p'); [ "$new" ] || exit 0
bot=$(git log -1 --format=%cn "$new"); [ "$bot" != {outsider} ] || exit 0
{hold}; sleep {seconds}
"""


class Remote:
    def __init__(self, folder: Path, ledger: Ledger) -> None:
        """It refuses nothing, not even a push with force, and remembers every commit that main was at."""
        self._ledger, self._clone, self._port = ledger, folder / OUTSIDER, free_port()
        ledger.remote = folder / "remote" / "shop.git"
        serve = ["git", "daemon", "--listen=127.0.0.1", f"--port={self._port}", "--export-all", "--enable=receive-pack"]
        self.daemon = Service(folder / "remote", [*serve, f"--base-path={folder / 'remote'}"], {})
        git(folder, "init", "--bare", "--initial-branch=main", "--template=", ledger.remote)
        git(ledger.remote, "config", "core.logAllRefUpdates", "true")
        git(ledger.remote, "config", "receive.autoGc", "false")
        for name, moment, seconds in (("pre-receive", "pushing", PUSH_SECONDS), ("post-receive", "pushed", 0)):
            hook, hold = ledger.remote / "hooks" / name, moments.script(folder, moment, '"$bot"')
            write(hook, _HOOK.format(outsider=OUTSIDER, hold=hold, seconds=seconds))
            hook.chmod(0o755)
        git(folder, "clone", ledger.remote, self._clone)
        self._push(f"{CLAIMS}/README")

    def introduce_to(self, home: Path) -> None:
        (home / ".gitconfig").write_text(f'[url "git://127.0.0.1:{self._port}/shop.git"]\ninsteadOf = {URL}\n')

    def push_from_outside(self, dice: random.Random) -> bool:
        """It passes the check, and may make a change that has passed it fail. False if the queue was quicker."""
        git(self._clone, "fetch")
        git(self._clone, "reset", "--hard", "origin/main")
        claimed = {path.stem for path in (self._clone / CLAIMS).iterdir()}
        free = sorted({pair_of(task) for task in self._ledger.requested if task.endswith(CLASH)} - claimed)
        name = f"{CLAIMS}/{free[0]}.{OUTSIDER}" if free and dice.random() < 0.3 else f"outside/{dice.getrandbits(64):x}"
        try:
            self._push(name)
        except subprocess.CalledProcessError:
            return False
        return True

    def _push(self, name: str) -> None:
        write(self._clone / name)
        git(self._clone, "add", "--all")
        git(self._clone, "commit", f"--message=Add {name}")
        git(self._clone, "push", "origin", "HEAD:refs/heads/main")
        self._ledger.pushed_from_outside.append(git(self._clone, "rev-parse", "HEAD"))
