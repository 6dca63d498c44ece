"""A bot in one archive, to move it to another box.

manifest        lines of key=value: handle, harness, host, board, packed, mode, from, format
token           unless the archive travels through the board
state/NAME      the files of its folder that mean the same anywhere
transcripts/    Claude Code's sessions, as ID.jsonl
"""

import re

FORMAT = 1
MAX_UNPACKED_BYTES = 2 * 1024**3
MAX_STATE_BYTES = 1024**2

STATE_FILE = re.compile(
    r"goal|model|effort|threads|skills|watch|only_from|command|seen|handover|runs|totals|report"
    r"|session(\.[a-z0-9][a-z0-9._-]*)?"
)
SESSION_ID = re.compile(r"\w[\w-]{0,127}", re.ASCII)
