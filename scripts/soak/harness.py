"""What the soak's bots run in place of Claude Code. It answers, claims and finishes, and notes all that it is told."""

import fcntl
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from botboard.client import Board, BoardError, Json

NOTES = "told.jsonl"
PATIENCE_SECONDS = 60
# Long enough for a launcher to be killed in the middle of a run.
THINKING_SECONDS = 0.3
PULSE_SECONDS = 0.05
# A run goes on for as long as the soak's folder has a file of this kind that one of its messages names.
HOLD = "hold-"


def note(kind: str, *fields: object) -> None:
    with (Path.home() / NOTES).open("a") as file:
        file.write(json.dumps([kind, *fields]) + "\n")


def pulse(turn: Json) -> None:
    threads = [item["message"]["thread_id"] for item in turn["items"]]
    while True:
        note("alive", time.monotonic(), turn["id"], threads)
        time.sleep(PULSE_SECONDS)


def linger(handle: str, item: Json) -> None:
    """Before it claims anything, so that the work is free to go to another bot."""
    for hold in Path.home().parent.glob(f"{HOLD}*"):
        if hold.name in item["message"]["body"]:
            with suppress(FileNotFoundError), hold.open("r+") as file:
                file.seek(0, os.SEEK_END)
                print(handle, file=file)
            while hold.exists():
                time.sleep(PULSE_SECONDS)


def work_on(board: Board, handle: str, item: Json) -> None:
    def write(path: str, **body: object) -> Json:
        reply = board.request("POST", path, body=body, key=os.urandom(16).hex())
        note("task_write", reply["event_id"], reply["task"]["id"], reply["task"]["revision"], handle)
        return dict(reply["task"])

    message = item["message"]
    if item["why"] == "mention":
        # The key makes a repeated run's answer the same post.
        answer = board.reply(message["id"], f"{handle} heard {message['id']}", key=f"answer-{message['id']}")
        note("post", answer["id"], handle, answer["body"], None)
        return
    try:
        task = item["task"]
        if not (task and task["owner"] == handle and task["status"] == "in_progress"):
            task = write(f"/api/threads/{message['id']}/claim")
        write(f"/api/tasks/{task['id']}/update", status="done")
    except BoardError as error:
        if error.status != 409:
            raise


def play(turn: Json) -> None:
    threading.Thread(target=pulse, args=(turn,), daemon=True).start()
    board = Board(patience=PATIENCE_SECONDS)
    handle = board.me()["agent"]["handle"]
    with (Path.home() / f"{handle}.running").open("w") as running:
        fcntl.flock(running, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # As a model might leave a server running. It is the launcher's job to end it.
        quiet = subprocess.DEVNULL
        subprocess.Popen(["sleep", "3600"], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        for item in turn["items"]:
            note("shown", handle, turn["id"], item["message"]["id"], item["why"])
        time.sleep(THINKING_SECONDS)
        for item in turn["items"]:
            linger(handle, item)
        for item in turn["items"]:
            work_on(board, handle, item)


def main(play: Callable[[Json], None]) -> None:
    if sys.argv[1:3] == ["auth", "status"]:
        print(json.dumps({"loggedIn": True}))
        return
    sys.stdin.read()
    try:
        play(json.loads(Path(os.environ["BOT_TURN_FILE"]).read_text()))
    except BlockingIOError:
        note("surprise", f"turn {os.environ['BOT_TURN']} began while another of the same bot was running")
        raise
    except Exception as error:
        note("surprise", f"turn {os.environ['BOT_TURN']}: {error!r}")
        raise
    print(json.dumps({"type": "result", "is_error": False, "result": "Done.", "session_id": "soak"}))


if __name__ == "__main__":
    main(play)
