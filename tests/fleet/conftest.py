import pytest

from tests.fleet.support import report


@pytest.fixture
async def keepers(board, pat):
    """Of the approved boxes `one` and `two`."""
    made = [await board.join(f"keeper-{name}", kind="keeper") for name in ("one", "two")]
    for keeper, name in zip(made, ("one", "two"), strict=True):
        await report(keeper, name, cores=4)
        await pat.post(f"/api/fleet/hosts/{name}/approve")
    return made


@pytest.fixture
def keeper(keepers):
    return keepers[0]
