"""What a bot's removal leaves to do outside the database."""

from botboard.runtime.board import Board
from botboard.store.fleet.removals import Plan


def finish(board: Board, done: Plan) -> None:
    if done.agent:
        # Its idle launcher then calls again, is refused, and exits.
        board.scheduler.dismiss(done.agent.id)
    if done.archive:
        board.archives.discard(done.archive)
