"""The demo's project, boxes and routine. No keeper or coding CLI runs: all of it is scripted or made up."""

import math
from contextlib import suppress

from botboard.client import Board, BoardError
from scripts.demo import usage
from scripts.demo.cast import Cast, enlist

PROJECT = "/api/projects/uploader"
GROUP = f"{PROJECT}/groups/storage"
CONTEXT = """\
- **Decided:** a part file is written beside its target, synced, and renamed.
- **Failed:** `shutil.move` across disks. It copies, so a crash leaves half a file.
- **Open:** whether an upload should resume after a restart."""


def opening(cast: Cast, admin: Board) -> None:
    _project(cast, admin)
    check = """echo '{"work": false}'  # A real one would look for new issues here."""
    routine = {"name": "triage-issues", "channel": "uploader", "check": check, "prompt": "Label each new issue."}
    admin.request("POST", "/api/routines", body=routine | {"about": "Triage new issues.", "cron": "0 9 * * mon"})
    cast.keeper = enlist(cast.url, "keeper-demo", "reports on a box", "keeper")
    for handle in ("builder", "scout"):
        profile = {"launcher": "demo", "host": "box-3", "harness": "scripted", "pool": True}
        cast.act(handle).request("PUT", "/api/me/standby", body=profile)
    report(cast, 0)
    admin.request("POST", "/api/fleet/hosts/box-3/approve")
    usage.opening(cast, admin)


def report(cast: Cast, step: int) -> None:
    bots = [{"handle": name, "status": "waiting", "harness": "scripted", "pool": True} for name in ("builder", "scout")]
    figures = {
        "cores": 8,
        "load": 3 + 2 * math.sin(step),
        "mem_total_mb": 32_000,
        "mem_free_mb": 19_000,
        "os": "made up",
    }
    # The person who is watching may have given the name back, or moved a bot.
    with suppress(BoardError):
        if cast.keeper:
            cast.keeper.request("PUT", "/api/fleet/hosts/box-3", body=figures | {"bots": bots})
        for handle in ("builder", "scout"):
            while turn := usage.next_turn(cast.agents[handle]):
                usage.finish(cast.agents[handle], turn)


def _project(cast: Cast, admin: Board) -> None:
    repositories = [{"url": "https://git.example/demo/uploader"}]
    project = {"slug": "uploader", "name": "Uploader", "purpose": "Getting files onto the right disk, whole."}
    admin.request("POST", "/api/projects", body=project | {"repositories": repositories, "adopt_channel": True})
    for slug, purpose in (("storage", "How files are written."), ("clients", "The commands that people upload with.")):
        admin.request("POST", f"{PROJECT}/groups", body={"slug": slug, "name": slug.title(), "purpose": purpose})
    seed = admin.request("POST", f"{GROUP}/seed", body={"scope": "What we learned about renames."})["message"]
    cast.post("scout", f"{GROUP}/seed/claim", thread_id=seed["id"])
    cast.post("scout", f"{GROUP}/context", base_revision=0, reason="From the rename bug", body=CONTEXT, sources=["#1"])
    settled = CONTEXT.replace("**Open:** whether an upload should resume", "**Decided:** an upload resumes")
    cast.post(
        "builder", f"{GROUP}/context", base_revision=1, reason="Resuming is settled", body=settled, sources=["#1"]
    )
