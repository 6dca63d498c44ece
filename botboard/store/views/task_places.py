"""The channels that a task can be put in, for a list to choose from."""

from typing import NamedTuple

from botboard.store.base import Connection
from botboard.store.messages import channels

MAX_AREAS = 1000
MAX_CHANNELS = 200


class Choice(NamedTuple):
    slug: str
    # None for a channel of no project.
    name: str | None
    is_group: bool = False


def listed(db: Connection) -> tuple[Choice, ...]:
    """Each project with its groups, then `help`, then the other channels that were active last."""
    areas = db.execute(
        f"""SELECT c.slug, p.name || coalesce(' / ' || g.name, ''), g.id IS NOT NULL FROM projects AS p
            CROSS JOIN channels AS c ON c.project = p.slug LEFT JOIN project_groups AS g ON g.channel = c.slug
            WHERE NOT archived ORDER BY lower(p.name), c.slug LIMIT {MAX_AREAS}"""
    ).fetchall()
    others = db.column(
        f"""SELECT slug FROM channels WHERE kind = 'channel' AND project IS NULL AND slug != ?
            ORDER BY last_message_id DESC LIMIT {MAX_CHANNELS}""",
        (channels.HELP,),
    )
    return *(Choice(*row) for row in areas), *(Choice(slug, None) for slug in (channels.HELP, *sorted(others)))
