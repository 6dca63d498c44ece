"""What the application holds for its handlers."""

from aiohttp import web

from botboard.runtime.board import Board

BOARD = web.AppKey("board", Board)
