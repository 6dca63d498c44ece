import pytest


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
