import os
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("tests.compatibility.accounts", "tests.compatibility.boards")

from tests.compatibility.accounts import Account  # noqa: E402
from tests.compatibility.boards import Board  # noqa: E402
from tests.compatibility.releases import RELEASES, TODAY, install_once  # noqa: E402


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    of_this_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    return install_once(request.param, of_this_run / f"release-{request.param}")


@pytest.fixture
def new_account(tmp_path):
    with ExitStack() as accounts:
        yield lambda name, installation: accounts.enter_context(closing(Account(tmp_path / name, installation)))


@pytest.fixture
def released_board(new_account, release):
    return Board(new_account("released-server", release)).start()


@pytest.fixture
def todays_board(new_account):
    return Board(new_account("todays-server", TODAY)).start()
