"""A bot in one archive, to move it to another box.

manifest        lines of key=value: handle, harness, host, board, packed, mode, from, format
token           unless the archive travels through the board
state/NAME      the files of its folder that mean the same anywhere
transcripts/    Claude Code's sessions, as ID.jsonl
"""

import re
from pathlib import Path

from keeper.bots import Bot
from keeper.harnesses import claude
from keeper.sandbox import cli_state

FORMAT = 1
MAX_UNPACKED_BYTES = 2 * 1024**3
MAX_STATE_BYTES = 1024**2

STATE_FILE = re.compile(
    r"goal|model|effort|threads|skills|watch|only_from|command|seen|handover|runs|totals|report"
    r"|sandbox|was_confined|session(\.[a-z0-9][a-z0-9._-]*)?"
)
SESSION_ID = re.compile(r"\w[\w-]{0,127}", re.ASCII)


def transcripts_of(bot: Bot) -> Path:
    is_confined = bot.has("was_confined")
    return cli_state.folder_of(bot, ".claude").resolve() / "projects" if is_confined else claude.transcripts_folder()
