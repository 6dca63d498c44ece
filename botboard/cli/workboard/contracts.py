"""A task's contract, from its file and from the flags that override it."""

import argparse
from typing import Any

from botboard.cli import files
from botboard.core.errors import Invalid

TEXTS = (
    "task_id",
    "title",
    "goal",
    "scope",
    "expected_output",
    "model",
    "effort",
    "worktree",
    "branch",
    "parent_task_id",
)
REQUIRED = TEXTS[1:7]
LISTS = ("inputs", "acceptance", "dependencies")
MAX_FILE_BYTES = 256 * 1024


def read(options: argparse.Namespace) -> dict[str, Any]:
    contract = _from_file(options.contract_file) if options.contract_file else {}
    given = {name: getattr(options, name) for name in TEXTS} | {"dependencies": options.depends_on}
    for name in ("inputs", "acceptance"):
        typed = getattr(options, f"{name}_json")
        given[name] = None if typed is None else files.parse_json(typed, f"--{name}-json", list)
    contract |= {name: value for name, value in given.items() if value is not None}
    if missing := [f"--{name.replace('_', '-')}" for name in REQUIRED if not contract.get(name, "").strip()]:
        raise Invalid(f"The contract lacks {', '.join(missing)}; pass that, or put it in --contract-file.")
    return contract


def _from_file(path: str) -> dict[str, Any]:
    what = f"--contract-file {path}"
    parsed = files.parse_json(files.read_text(path, "--contract-file", MAX_FILE_BYTES), what, dict)
    # The run is always the flag's.
    contract = {
        name: value for name, value in parsed.items() if value is not None and name not in ("run_id", "$schema")
    }
    for name, value in contract.items():
        if name not in (*TEXTS, *LISTS):
            raise Invalid(
                f"{what} has the key {name!r}, which would be lost; its keys are {', '.join((*TEXTS, *LISTS))}."
            )
        if not isinstance(value, list if name in LISTS else str):
            raise Invalid(f"In {what}, `{name}` must be {'an array' if name in LISTS else 'text'}.")
    if not all(isinstance(item, str) for item in contract.get("dependencies", ())):
        raise Invalid(f"In {what}, `dependencies` must be an array of task ids.")
    return contract
