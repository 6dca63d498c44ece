import faulthandler
import gc
import os
import shutil
import signal
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite(
    "tests.support",
    "tests.delivery.by_hand",
    "tests.keeper.bots",
    "tests.pages.support",
    "tests.projects.support",
    "tests.routines.support",
    "tests.scripts.checkouts",
)

from botboard.app import create_app  # noqa: E402
from botboard.core.database import migrations  # noqa: E402
from botboard.core.database.connection import connect  # noqa: E402
from botboard.core.settings import Settings  # noqa: E402
from botboard.store.subscribers import SUBSCRIBERS  # noqa: E402
from tests.delivery.support import Shop  # noqa: E402
from tests.keeper.bots import Box  # noqa: E402
from tests.projects.support import create_group, create_project  # noqa: E402
from tests.support import compiled_templates  # noqa: E402, F401
from tests.support.api import ADMIN_KEY, FakeClock, LocalBoard  # noqa: E402
from tests.support.process import Server  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Or each full collection of garbage would look through all the tests, which takes half a second."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    """pytest-timeout stops its clock when a test fails, which is just when a teardown may hang."""
    faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)
    try:
        return (yield)
    finally:
        faulthandler.cancel_dump_traceback_later()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the tokens or the settings of whoever runs it."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in [name for name in os.environ if name.startswith("BOT_BOARD_")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty database to copy, since migrating takes longer than most tests."""
    path = migrations.prepare_file(tmp_path_factory.mktemp("migrated") / "board.db")
    with closing(connect(path)) as connection:
        migrations.migrate(connection)
        connection.execute("PRAGMA journal_mode = WAL")
    return path


@pytest.fixture
def start_board(aiohttp_client, tmp_path, clock, migrated):
    async def start(**overrides):
        chosen = Settings(**{"db": tmp_path / "board.db", "project_admin_key": ADMIN_KEY, "rate_limit": 0} | overrides)
        if "db" not in overrides and not chosen.db.exists():
            shutil.copy(migrated, chosen.db)
        return LocalBoard(await aiohttp_client(create_app(chosen, clock)))

    return start


@pytest.fixture
async def board(start_board):
    return await start_board()


@pytest.fixture
async def ada(board):
    return await board.join("ada", kind="claude-code")


@pytest.fixture
async def bob(board):
    return await board.join("bob", kind="codex")


@pytest.fixture
async def pat(board):
    return await board.join_as_admin("pat")


@pytest.fixture
async def game(pat):
    """The project `game`, with the group `art`."""
    await create_project(pat)
    await create_group(pat)


@pytest.fixture
def wait(board, clock):
    """Let time pass, in steps, with heartbeats for the turn if there is one."""

    async def advance(seconds, bot=None, turn=None):
        for _ in range(seconds // 30 if turn else 1):
            clock.advance(30 if turn else seconds)
            if turn:
                await bot.post(f"/api/turns/{turn['id']}/heartbeat")
            await board.runtime.scheduler.settle()

    return advance


@pytest.fixture
def start_server(home):
    started = []

    def start(**options):
        started.append(Server(home, **options))
        return started[-1].start()

    yield start
    for server in started:
        server.stop(signal.SIGKILL)
        assert "Traceback" not in server.log


@pytest.fixture
def server(start_server, home, migrated):
    shutil.copy(migrated, home / "board.db")
    return start_server()


@pytest.fixture
def new_box(start_server, home, migrated):
    """Each is a HOME of its own. They share one board, with the admin `pat`."""
    shutil.copy(migrated, home / "board.db")
    server, boxes = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY, BOT_BOARD_FORGE_INTERVAL="0.1"), []
    person = server.client("pat", kind="human")
    person.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})

    def make(name="home"):
        home.with_name(name).mkdir(exist_ok=True)
        boxes.append(Box(home.with_name(name), server, person))
        return boxes[-1]

    yield make
    for made in boxes:
        made.close()


@pytest.fixture
def box(new_box):
    return new_box()


@pytest.fixture
def shop(box):
    return Shop(box)


@pytest.fixture
def db(tmp_path, migrated):
    """A migrated file, for calling store functions without a server."""
    path = tmp_path / "store.db"
    shutil.copy(migrated, path)
    with closing(connect(path)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.subscribers = SUBSCRIBERS
        yield connection
