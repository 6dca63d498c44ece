"""Placing a task and its neighbours in a picture: prerequisites to the left, dependents to the right."""

from typing import NamedTuple

from botboard.store.tasks.dependencies import Neighbourhood
from botboard.store.tasks.model import Task

BOX_WIDTH, BOX_HEIGHT = 168, 48
GAP_ACROSS, GAP_DOWN = 36, 12
MARGIN = 2


class Box(NamedTuple):
    task: Task
    x: int
    y: int


class Graph(NamedTuple):
    boxes: list[Box]
    # SVG path data, each from a prerequisite to what waits for it.
    arrows: list[str]
    width: int
    height: int
    is_cut: bool
    box_width: int = BOX_WIDTH
    box_height: int = BOX_HEIGHT


def lay_out(near: Neighbourhood) -> Graph | None:
    if len(near.columns) == 1:
        return None
    across, down = BOX_WIDTH + GAP_ACROSS, BOX_HEIGHT + GAP_DOWN
    tallest = max(map(len, near.columns))
    boxes = {
        task.id: Box(task, MARGIN + step * across, MARGIN + row * down + (tallest - len(column)) * down // 2)
        for step, column in enumerate(near.columns)
        for row, task in enumerate(column)
    }
    arrows = [_arrow(boxes[name], box) for box in boxes.values() for name in box.task.depends_on if name in boxes]
    width, height = len(near.columns) * across - GAP_ACROSS, tallest * down - GAP_DOWN
    return Graph(list(boxes.values()), arrows, width + 2 * MARGIN, height + 2 * MARGIN, near.is_cut)


def _arrow(start: Box, end: Box) -> str:
    x1, y1, x2, y2 = start.x + BOX_WIDTH, start.y + BOX_HEIGHT // 2, end.x - 1, end.y + BOX_HEIGHT // 2
    return f"M{x1} {y1}C{x1 + GAP_ACROSS // 2} {y1} {x2 - GAP_ACROSS // 2} {y2} {x2} {y2}m-6-4 6 4-6 4"
