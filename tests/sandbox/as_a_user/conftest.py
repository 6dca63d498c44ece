import sys

import pytest

from tests.sandbox.as_a_user.support import Confined
from tests.support.process import program


@pytest.fixture(autouse=True)
def bubblewrap():
    if sys.platform != "linux":
        pytest.skip("the sandbox needs Linux")
    program("bwrap")


@pytest.fixture
def confined(box):
    return Confined(box)
