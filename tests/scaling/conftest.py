import asyncio

import pytest

from botboard.runtime.scaling import Scaler
from tests.scaling.support import Farm


@pytest.fixture(autouse=True)
def looks_only_when_told(monkeypatch):
    """In a board of this process. One that runs as a server looks by itself."""
    monkeypatch.setattr(Scaler, "keep_up", lambda _: asyncio.Event().wait())


@pytest.fixture
def farm(board, clock, pat, game):
    return Farm(board, clock, pat)
