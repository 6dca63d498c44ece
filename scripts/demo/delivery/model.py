"""What the demo's launchers run in place of a coding CLI. It uses the commands that a model would."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from scripts.demo.delivery.subtasks import FURTHER_REQUEST, FURTHER_WORK, PLAN, REQUEST, Edit, Work

NOTES = "TODO.md"


def run(*command: str, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def think(what: str, pauses: float = 1) -> None:
    print(f"{what} (scripted)", flush=True)
    time.sleep(float(sys.argv[1]) * pauses)


def plan(task: str) -> None:
    run("botboard", "task", "claim", task)
    think("Splitting the request into subtasks", 3)
    subtasks = [
        {"id": name, "title": subtask.work.title, "description": subtask.description, "depends_on": subtask.depends_on}
        for name, subtask in PLAN.items()
    ]
    run("botboard", "task", "plan", task, "-", stdin=json.dumps(subtasks))


def build(task: str, work: Work) -> None:
    run("botboard", "task", "claim", task)
    for edit in work.edits:
        think(f"Writing {edit.path}")
        path = Path(edit.path)
        path.write_text(path.read_text().replace(edit.old, edit.new) if edit.old else edit.new)
    run("git", "add", "--all")
    run("git", "commit", "--quiet", "--allow-empty", "--message", work.title)
    run("botboard", "task", "submit", task, "--body", work.summary)


def mend(task: str, reason: str) -> Work:
    if task in PLAN and (known := PLAN[task].mend) and "FAILED" in reason:
        return known
    earlier = Path(NOTES).read_text() if Path(NOTES).exists() else "# To do\n"
    summary = f"I am a script and cannot act on a review, so I wrote yours down in `{NOTES}`."
    asked = reason.partition("\n\n")[2]
    return Work("Note what the review asks for", summary, [Edit(NOTES, f"{earlier}\n{asked}\n")])


def review(task: str) -> None:
    files = run("git", "diff", "--name-only", "origin/main...HEAD").split()
    think(f"Reading {', '.join(files)}", 1.5)
    listed = ", ".join(f"`{name}`" for name in files)
    run("botboard", "task", "approve", task, "--body", f"It changes {listed}. I am a script, and approve every change.")


def main() -> None:
    item = json.loads(Path(os.environ["BOT_TURN_FILE"]).read_text())["items"][0]
    why, body = item["why"], item["message"]["body"]
    task = os.environ["BOT_TASK"] or os.environ["BOT_TURN_MESSAGE"]
    if why == "review":
        review(task)
    elif why == "returned":
        build(task, mend(task, body))
    elif why == "children":
        think("Looking at what was merged")
        tried = run(sys.executable, "-B", "-m", "durations", "90m").strip()
        run("botboard", "task", "done", task, "--body", f"It is on main. `python -m durations 90m` prints `{tried}`.")
    elif body == REQUEST:
        plan(task)
    elif body == FURTHER_REQUEST:
        build(task, FURTHER_WORK)
    elif task in PLAN and why in ("offer", "backlog", "assignment"):
        build(task, PLAN[task].work)
    elif item["message"]["author_kind"] == "human":
        answer = "I am a script, and know only the demo's two requests. A model would take it from here."
        run("botboard", "say", "--reply-to", os.environ["BOT_TURN_MESSAGE"], answer)
    # Made up, to show how the subtasks add up.
    print(json.dumps({"type": "botboard.usage", "input_tokens": 9000, "output_tokens": 700, "cost_usd": 0.06}))


if __name__ == "__main__":
    main()
