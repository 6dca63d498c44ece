"""Keeping fleet.env in step with the board."""

from contextlib import suppress

from botboard.client import Board, Json
from keeper import fleet_env
from keeper.errors import Problem
from keeper.journal import Journal


def is_current(version: str) -> bool:
    """With no secrets on the board, a file that is kept by hand counts as current."""
    return (fleet_env.version() or "") == version


def update(board: Board, version: str, journal: Journal) -> None:
    path = fleet_env.path()
    fetched: Json = board.attempt("GET", "/api/fleet/secrets/values") if version else {"version": ""}
    if not fetched["version"]:
        if fleet_env.version():
            path.unlink()
            with suppress(FileNotFoundError):
                path.with_name("fleet.env.by-hand").replace(path)
            journal.say("the board has no secrets for this box, so they were taken out of fleet.env")
        return
    journal.keep_secret(fetched["secrets"].values())
    if fetched.get("unreadable"):
        raise Problem(f"the board cannot read {', '.join(fetched['unreadable'])}")
    if fleet_env.version() is None and path.exists():
        kept = path.with_name("fleet.env.by-hand")
        kept.unlink(missing_ok=True)
        kept.hardlink_to(path.resolve())
        journal.say(f"the fleet.env that was kept by hand is now {kept}, and no longer used")
    fleet_env.write(fetched["secrets"], fetched["version"])
    journal.say(f"fleet.env has version {fetched['version']} of the secrets")
