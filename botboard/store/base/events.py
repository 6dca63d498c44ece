"""The two ways up from a lower layer: it publishes an event, or asks a hook. store/subscribers.py says who listens."""

from collections.abc import Callable
from typing import Concatenate, Generic, ParamSpec, TypeVar

from botboard.core.database.connection import Connection

P = ParamSpec("P")
T = TypeVar("T")


def publish(db: Connection, event: object) -> None:
    """Its subscribers run now, in this transaction, so one that raises refuses the whole write."""
    db.events.append(event)
    for subscriber in db.subscribers.get(type(event), ()):
        subscriber(db, event)


def on(event: type[T], *subscribers: Callable[[Connection, T], None]) -> tuple[object, object]:
    return event, subscribers


class Hook(Generic[P, T]):
    """A question that one function of a higher layer answers."""

    def __call__(self, db: Connection, /, *args: P.args, **kwargs: P.kwargs) -> T:
        answer: T = db.subscribers[self](db, *args, **kwargs)
        return answer

    def answered_by(self, function: Callable[Concatenate[Connection, P], T]) -> tuple[object, object]:
        return self, function
