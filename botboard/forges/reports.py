"""What an author is told of a failed check or a review, fetched and put into words."""

from botboard.core import delivery, quoting
from botboard.core.pull_requests import ForgeReview, Snapshot
from botboard.forges.client import Declined, Trouble
from botboard.forges.forge import MALFORMED, Forge

CHECKS_NAMED = 20
LOG_BYTES = 4000
REVIEW_BYTES = 30_000


async def of_checks(forge: Forge, snapshot: Snapshot) -> str:
    failed = [own for own in snapshot["checks"] if own["result"] == "failed"]
    lines = [
        "\n  ".join(filter(None, [f"Failed: {own['name']}", own["summary"], own["url"]]))
        for own in failed[:CHECKS_NAMED]
    ]
    lines += [f"And {len(failed) - CHECKS_NAMED} more."] if len(failed) > CHECKS_NAMED else []
    try:
        logs = await forge.failed_logs(snapshot["head"], failed)
    except (Declined, Trouble, *MALFORMED) as error:
        if isinstance(error, Trouble) and error.until:
            raise
        return "\n".join([*lines, f"No log could be read: {error}"])
    for job, log in logs.items():
        lines += ["", f"The end of the log of {job[:200]}:", delivery.end_of(log, LOG_BYTES)]
    return "\n".join(lines)


async def of_review(forge: Forge, number: int, review: ForgeReview) -> str:
    """Each comment is there, cut to its share if they are too long together."""
    text, comments = await forge.review_text(number, review), await forge.line_comments(number, review)
    parts = [f"{review['reviewer']} asks for changes. {text}".strip()]
    parts += [
        f"{own.path}{f':{own.line}' if own.line else ''}: {own.body}"
        for own in sorted(comments, key=lambda own: (own.path, own.line or 0))
    ]
    share = REVIEW_BYTES if len("".join(parts).encode()) <= REVIEW_BYTES else REVIEW_BYTES // len(parts)
    return "\n\n".join(quoting.clipped(part, share) for part in parts)
