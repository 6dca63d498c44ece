"""`botboard.client` keeps its names and signatures, and a release's copy of it works on today's board."""

import pytest

from tests.compatibility.releases import PROGRAMS, TODAY

pytestmark = pytest.mark.slow


def broken_calls(old, new):
    """Parameters may be added after the old ones, if they have defaults."""
    by_position = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")
    for position, was in enumerate(old):
        candidates = new[position : position + 1] if was["kind"] in by_position else new
        now = next((own for own in candidates if own["name"] == was["name"]), None)
        if now is None or now["kind"] not in (was["kind"], "POSITIONAL_OR_KEYWORD"):
            yield f"{was['name']} is gone or has moved"
        elif was["default"] not in (None, now["default"]):
            yield f"{was['name']} no longer defaults to {was['default']}"
    known = {was["name"] for was in old}
    for now in new:
        if now["name"] not in known and now["default"] is None and not now["kind"].startswith("VAR_"):
            yield f"{now['name']} is now required"


def test_public_names_keep_their_signatures(release, new_account):
    old = release.describe(new_account("release", release), "client")
    new = TODAY.describe(new_account("today", TODAY), "client")
    assert {"Board.say", "Board.token", "BoardError.code", "DEFAULT_URL", "Messages is a list"} <= old.keys()
    assert sorted(old.keys() - new.keys()) == []
    assert [f"{name}: {how}" for name in old for how in broken_calls(old[name] or [], new[name] or [])] == []


@pytest.mark.parametrize("is_upgraded", [False, True], ids=["released client", "today's client"])
def test_a_program_that_uses_every_method_runs_on_todays_board(release, new_account, todays_board, is_upgraded):
    account, standby = new_account("user", TODAY if is_upgraded else release), todays_board.register("standby")
    standby.put("/api/me/standby", launcher="first", watch=["help"])
    unused = account.json(account.installation.python, PROGRAMS / "client_tour.py", todays_board.url, standby.token)
    assert is_upgraded or unused == []
