"""What is in the soak's repository, and plain git to look at it."""

import os
import subprocess
from pathlib import Path

# A change adds lines to PIECES/TASK, and has one of these kinds, which its task's id ends with.
PIECES, CLAIMS, DRAFTS, SHARED = "pieces", "claims", "drafts", "shared"
# Two neighbours each add CLAIMS/PAIR.TASK, and the check allows one for each pair.
CLASH = "clash"
# Two neighbours write the same file.
CONFLICT = "conflict"
# It adds DRAFTS/TASK, which passes the check, and which the reviewer sends back.
DRAFT = "draft"
# Its author calls it done, and does not submit it.
HASTY = "hasty"
# Its author submits it, and does not commit.
FORGETFUL = "forgetful"
KINDS = (CLASH, CLASH, CONFLICT, CONFLICT, DRAFT, HASTY, FORGETFUL, "plain", "plain", "plain")
CHECK = f"! ls {CLAIMS} | cut -d. -f1 | uniq -d | grep ."
OUTSIDER = "outsider"


def task_id(number: int) -> str:
    return f"p{number // 2}-{number % 2}-{KINDS[number % len(KINDS)]}"


def pair_of(task: str) -> str:
    return task.partition("-")[0]


def git(folder: Path, *words: str | Path) -> str:
    """With nothing of the user's configuration."""
    identity = {f"GIT_{role}_{part}": OUTSIDER for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    variables = {"PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1", **identity}
    done = subprocess.run(["git", "-C", folder, *words], env=variables, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def write(path: Path, text: str = "") -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
