"""The brakes that have tripped. A pause is not among them, since a person chose it."""

from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.views.attention.items import MAX_OF_A_KIND, Item, make
from botboard.store.wakes.brakes import holds, loops


def listed(db: Connection, now: float) -> list[Item]:
    tripped = [
        make(
            "loop",
            loop["id"],
            f"{', '.join(loop['bots'])} woke each other {loop['turns']} times with no progress, and were stopped.",
            "They still hear everyone else. A reply in their thread also resumes them.",
            since=loop["tripped_at"],
            verbs=("resume", "end"),
            message_id=loop["message_id"],
        )
        for loop in loops.listed(db)
    ]
    spent = [
        make(
            "budget",
            hold.subject or hold.scope,
            f"{hold.name} is {hold.words}.",
            f"Its work waits until {iso(int(hold.until or 0))}, unless another bot can take it.",
            since=hold.since,
            verbs=["lift"],
            part=f"{hold.scope}:{hold.cause}",
            scope=hold.scope,
            subject=hold.subject,
            period=hold.cause,
        )
        for hold in holds.select(db, now, "cause != ?", holds.PAUSE)[:MAX_OF_A_KIND]
    ]
    return [*tripped, *spent]
