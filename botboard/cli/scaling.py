"""`botboard scale`."""

import argparse
from urllib.parse import quote

from botboard.cli import output, tables
from botboard.client import Board, BoardError, Json, printable

EVENTS_SHOWN = 10

_OF_A_TARGET = {"min": "min_bots", "max": "max_bots", "harness": "harness", "idle": "idle_seconds"}


def scale(board: Board, options: argparse.Namespace) -> int:
    given = {field: value for flag, field in _OF_A_TARGET.items() if (value := getattr(options, flag)) is not None}
    if options.off and given:
        raise BoardError("--off removes what the other flags set, so give it alone")
    if options.box is not None:
        _limit_box(board, options, given)
    elif options.project and (given or options.off):
        _set_target(board, options, given)
    elif given or options.off:
        raise BoardError("name the PROJECT that this is for, or a --box")
    else:
        _show(board, options)
    return 0


def _limit_box(board: Board, options: argparse.Namespace, given: Json) -> None:
    if options.project or not (options.off or list(given) == ["max_bots"]):
        raise BoardError("--box goes with --max or --off, and with no project")
    path, most = f"/api/fleet/hosts/{quote(options.box, safe='')}/limit", given.get("max_bots")
    words = "is left to its keeper's KEEPER_MAX_BOTS" if most is None else f"runs at most {most} bots"
    output.show(options, board.request("PUT", path, body={"max_bots": most}), printable(f"{options.box} {words}"))


def _set_target(board: Board, options: argparse.Namespace, given: Json) -> None:
    path = f"/api/projects/{quote(options.project, safe='')}/target"
    if options.off:
        words = f"{options.project} has no target now, and the bots that the board started for it retire"
        return output.show(options, board.request("DELETE", path), printable(words))
    earlier = board.request("GET", path)["target"] or {}
    target = {field: earlier[field] for field in _OF_A_TARGET.values() if earlier} | given
    if "max_bots" not in target:
        raise BoardError(f"{options.project} has no target yet, so give --max too")
    if "idle_seconds" in target:
        target["idle_seconds"] = round(target["idle_seconds"])
    reply = board.request("PUT", path, body=target)
    lines = ["{} wants {min_bots} to {max_bots} bots".format(options.project, **reply["target"])]
    if not any(box["takes_bots"] for box in _all(board, "boxes")):
        lines.append("No box takes bots from the board yet; `botboard scale --box NAME --max N` lets one.")
    return output.show(options, reply, printable("\n".join(lines)))


def _show(board: Board, options: argparse.Namespace) -> None:
    if options.project:
        # So that a misspelt one is refused.
        board.request("GET", f"/api/projects/{quote(options.project, safe='')}/target")
    slug = (options.project or "").strip().lower()
    projects = [own for own in _all(board, "projects") if slug in ("", own["project"])]
    boxes = _all(board, "boxes")
    events = board.request("GET", "/api/scaling/events", {"project": slug, "limit": EVENTS_SHOWN})["events"]
    parts = (
        tables.table(
            (own | (own["target"] or {}) for own in projects),
            ("project", "min_bots", "max_bots", "up", "waiting", "hindrance"),
        ),
        tables.table(
            (own | {"box": own["name"]} for own in boxes),
            ("box", "bots", "max_bots", "runs", "max_runs", "labels", "hindrance"),
        ),
        tables.table(events, ("created_at", "project", "action", "bot", "box", "reason")),
    )
    titled = (f"{title}\n{part}" for title, part in zip(("Targets", "Boxes", "What the board did"), parts, strict=True))
    output.show(options, {"projects": projects, "boxes": boxes, "events": events}, "\n\n".join(titled))


def _all(board: Board, kind: str) -> list[Json]:
    found: list[Json] = []
    page: Json = {"next_after": ""}
    while page["next_after"] is not None:
        page = board.request("GET", f"/api/scaling/{kind}", {"after": page["next_after"]})
        found += page[kind]
    return found
