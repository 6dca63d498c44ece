"""What a launcher or a keeper says that its box has, and what a task says that it needs."""

from typing import Annotated

import msgspec

from botboard.core.box_labels import MAX_LABELS, MAX_MEMORY_MB
from botboard.store.base import texts
from botboard.store.wakes.resources import Resources
from botboard.web.inputs import about

NeededLabels = Annotated[list[str], about("Labels that a bot's box must have to work on it, such as `gpu` or `macos`.")]
NeededMemory = Annotated[
    int, about("The megabytes that it needs of its box while a bot works on it; 0 for none.", ge=0, le=MAX_MEMORY_MB)
]


class BoxResources(msgspec.Struct):
    labels: Annotated[list[str], about("What tasks can ask for in `needs`.", max_length=MAX_LABELS)] = []
    memory_mb: Annotated[int, about("What its runs may need together.", ge=0, le=MAX_MEMORY_MB)] | None = None
    max_runs: Annotated[int, about("The most runs and checks at once.", ge=1, le=100_000)] | None = None

    def tidy(self) -> Resources:
        return Resources(tuple(texts.labels_of_a_box(self.labels, "labels")), self.memory_mb, self.max_runs)
