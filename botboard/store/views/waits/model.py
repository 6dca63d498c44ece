"""One reason to wait."""

from typing import Literal, NamedTuple, TypedDict, cast

from botboard.store.tasks.model import Task

# What a page offers a link or a button for. Beside each is what its `subjects` are.
Remedy = Literal[
    "start_bot",  # none
    "bot",  # a handle
    "resume",  # SCOPE:SUBJECT of a pause
    "budget",  # none
    "scaling",  # none
    "loop",  # none
    "pool",  # a project's page
    "context",  # a group's page
    "unarchive",  # the page of either
    "retry",  # a message's id
    "place",  # a task's id: give it another project, or another assignee
    "edit",  # a task's id
    "tasks",  # the ids of those that it waits for
    "topic",  # a channel's slug
]

MAX_NAMED = 3
RETRY = "Retry puts it back on offer."


class WaitJson(TypedDict):
    kind: str
    brief: str
    text: str
    advice: str
    remedy: Remedy | None
    subjects: list[str]
    titles: list[str]
    needs_a_person: bool


class Wait(NamedTuple):
    kind: str
    # A few words, for a card.
    brief: str
    text: str
    # What would get it going.
    advice: str = ""
    remedy: Remedy | None = None
    subjects: tuple[str | int, ...] = ()
    # False if it goes on by itself.
    needs_a_person: bool = True
    # Of the subjects, if they are the tasks that it waits for.
    titles: tuple[str, ...] = ()

    @property
    def in_full(self) -> str:
        return f"{self.text} {self.advice}".strip()

    def json(self) -> WaitJson:
        return cast(WaitJson, self._asdict() | {"subjects": list(map(str, self.subjects)), "titles": list(self.titles)})


def passing(kind: str, brief: str, text: str, remedy: Remedy | None = None, *subjects: str) -> Wait:
    return Wait(kind, brief, text, "", remedy, subjects, needs_a_person=False)


def in_no_channel(task_id: str) -> Wait:
    text = "It is in no project or channel, so it is offered to no bot."
    return Wait("no_channel", "offered to no bot", text, "Move it to a project, or assign it.", "place", (task_id,))


def in_vain(lost: list[Task]) -> str:
    titles = named([f"“{task.title}”" for task in lost])
    return f"It waits for {titles}, which was cancelled or archived, and will never be done."


def named(names: list[str]) -> str:
    more = len(names) - MAX_NAMED
    shown = [*names[:MAX_NAMED], f"{more} more"] if more > 0 else names
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
