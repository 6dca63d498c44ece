import pytest

from tests.delivery.by_hand import FILES, configure, report, start, step
from tests.projects.support import create_project, poll


@pytest.fixture
async def project(pat):
    await create_project(pat, repositories=[{"url": "https://example.invalid/o/game"}])
    await configure(pat, mode="merge", check="make test")


@pytest.fixture
async def submitted(project, pat, ada):
    await start(ada)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/submit", body="Mended.")
    await report(ada, turn)


@pytest.fixture
async def checked(submitted, ada):
    await step(ada, "check", "passed", files=FILES)
