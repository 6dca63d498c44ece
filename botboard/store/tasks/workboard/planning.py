"""A parent's part: starting a run, and adding tasks to it."""

import secrets
from typing import Any

from botboard.core.errors import Conflict, NotFound, quoted
from botboard.store.base import Act, Connection
from botboard.store.tasks import dependencies, records
from botboard.store.tasks.model import Task
from botboard.store.tasks.workboard import screening, states

REQUIRED = ("title", "goal", "scope", "expected_output", "model", "effort")


def start_run(act: Act, title: str, session_id: str | None = None, run_id: str | None = None) -> dict[str, Any]:
    screening.check(("title",), title=title, session_id=session_id, run_id=run_id)
    run_id = run_id or f"run_{secrets.token_hex(16)}"
    if act.db.value("SELECT 1 FROM runs WHERE id = ?", (run_id,)):
        raise Conflict(f"The `run_id` {quoted(run_id)} is taken; choose another, or leave it out.")
    times = {"created_at": act.now, "updated_at": act.now}
    act.db.insert(
        "runs",
        id=run_id,
        title=title.strip(),
        session_id=session_id,
        status="active",
        created_by=act.actor.handle,
        **times,
    )
    return {"run_id": run_id, "status": "active"}


def add(act: Act, run_id: str, task_id: str | None = None, **contract: Any) -> dict[str, Any]:
    """The contract has the REQUIRED texts; worktree, branch and parent_task_id; inputs, acceptance and dependencies."""
    db = act.db
    screening.check(REQUIRED, run_id=run_id, task_id=task_id, **dict.fromkeys(REQUIRED) | contract)
    if not db.value("SELECT 1 FROM runs WHERE id = ? AND status != 'hidden'", (run_id,)):
        raise NotFound(f"There is no run {quoted(run_id)}; start one with `run start`.")
    name = task_id or f"task_{secrets.token_hex(16)}"
    engine_id = engine_id_for(db, name)
    if records.select(db, "name = ? OR id = ?", (name, engine_id)):
        raise Conflict(f"The `task_id` {quoted(name)} is taken, if only by a task that gc hid; choose another.")
    if contract.get("parent_task_id"):
        states.get(db, contract["parent_task_id"])
    contract |= {key: contract.get(key) or [] for key in ("inputs", "acceptance", "dependencies")}
    contract["dependencies"] = list(dict.fromkeys(contract["dependencies"]))
    waits = dependencies.fields(db, engine_id, (states.get(db, other).id for other in contract["dependencies"]))
    title = " ".join(contract.pop("title").split())
    task = Task(engine_id, title, act.actor.handle, act.now, act.now, description=contract["goal"], **waits)
    records.insert(act, task := task._replace(run_id=run_id, name=name, contract=contract))
    db.execute("UPDATE runs SET updated_at = ? WHERE id = ?", (act.now, run_id))
    return {"run_id": run_id, "task_id": name, "status": states.state(task)}


def engine_id_for(db: Connection, name: str) -> str:
    slug = states.slug_for(name)
    return states.hashed(name) if slug == "next" or records.find(db, slug) else slug
