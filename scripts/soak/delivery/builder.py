"""What the bots run in place of a model: it builds, mends and reviews changes, from wherever a killed run left off."""

import os
import subprocess
import threading
from pathlib import Path

from botboard.client import Board, BoardError, Json
from scripts.soak import harness
from scripts.soak.delivery import moments
from scripts.soak.delivery import repository as layout


def git(*words: str, may_fail: bool = False) -> str:
    done = subprocess.run(["git", *words], capture_output=True, text=True)
    # The soak may kill a git, and a model would give up or try again.
    if done.returncode < 0:
        raise SystemExit(1)
    if done.returncode and not may_fail:
        raise RuntimeError(f"git {words[0]} failed: {done.stderr}")
    return done.stdout.strip()


def post(board: Board, task: str, verb: str, **body: object) -> None:
    board.request("POST", f"/api/tasks/{task}/{verb}", body=body, key=os.urandom(16).hex())


def build(board: Board, task: str, line: str) -> None:
    piece, pair, kind = Path(layout.PIECES, task), layout.pair_of(task), task.rpartition("-")[2]
    claim, shared, draft = Path(layout.CLAIMS, f"{pair}.{task}"), Path(layout.SHARED, pair), Path(layout.DRAFTS, task)
    if piece.exists():
        commit(task)
        git("merge", "--no-edit", "origin/main", may_fail=True)
        draft.unlink(missing_ok=True)
        if set(claim.parent.glob(f"{pair}.*")) - {claim}:
            claim.unlink(missing_ok=True)
    elif kind == layout.CONFLICT and (added := git("log", "--diff-filter=A", "--format=%H", "--", str(shared))):
        # As if it had begun before its neighbour was merged.
        git("reset", "--hard", f"{added.split()[-1]}^")
    elif kind in (layout.CLASH, layout.DRAFT):
        layout.write(claim if kind == layout.CLASH else draft, task)
    if kind == layout.CONFLICT:
        layout.write(shared, task)
    layout.write(piece, f"{piece.read_text() if piece.exists() else ''}{line}\n")
    moments.reach("building")
    if kind != layout.FORGETFUL:
        commit(task)
    if kind == layout.HASTY:
        post(board, task, "update", status="done", body="Made.")
    else:
        post(board, task, "submit", body="Made.")
    harness.note("submitted", task, line)
    moments.reach("submitted")


def commit(task: str) -> None:
    git("add", "--all")
    git("commit", "--allow-empty", f"--message=Work on {task}")


def review(board: Board, task: str) -> None:
    moments.reach("reviewing")
    if Path(layout.DRAFTS, task).exists():
        post(board, task, "return", body="Remove the draft.")
    else:
        # Before it is sent, since this run may not live to hear the answer.
        harness.note("approved", task, git("rev-parse", "HEAD"))
        post(board, task, "approve", body="Read it.")


def play(turn: Json) -> None:
    board, handle = Board(patience=harness.PATIENCE_SECONDS), os.environ["BOT_BOARD_HANDLE"]
    item = turn["items"][0]
    task = item["task"]
    harness.note("shown", handle, turn["id"], item["message"]["id"], item["why"])
    try:
        if item["why"] == "review":
            review(board, task["id"])
        elif task and task["status"] in ("open", "assigned", "in_progress") and task["owner"] in (None, handle):
            threading.Thread(target=harness.pulse, args=(turn,), daemon=True).start()
            if task["status"] != "in_progress":
                post(board, task["id"], "claim")
            build(board, task["id"], f"turn {turn['id']}")
    except BoardError as error:
        # A reviewer whose turn was taken away is no reviewer.
        if error.status != 409 and (error.status, item["why"]) != (403, "review"):
            raise


if __name__ == "__main__":
    harness.main(play)
