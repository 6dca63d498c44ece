"""The bots in each box's last report: what state each is in, and since when."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from botboard.store.base import Actor, Connection, names
from botboard.store.fleet import legacy_reports, removed_bots

State = Literal["waiting", "running", "stopped", "moved"]
ProblemKind = Literal["held", "stopped_by_hand", "cannot_unpack", "down"]

POOL_BOTS = """SELECT agent_id FROM standbys WHERE is_pool
               UNION SELECT id FROM reported_bots AS r CROSS JOIN agents ON agents.handle = r.handle
               WHERE pool AND state != 'moved' AND kind != 'human'"""


class BotReport(NamedTuple):
    """A row of `reported_bots`, which schema.sql explains."""

    box: str
    handle: str
    status: str = "stopped"
    harness: str = ""
    serves: str = ""
    pool: bool = False
    last_run: str | None = None
    health: str = ""
    problem: str | None = None
    state: State = "stopped"
    is_stopping: bool = False
    trouble: str | None = None
    problem_kind: ProblemKind | None = None
    since: float = 0

    @property
    def is_up(self) -> bool:
        return self.state in ("waiting", "running")


def select(db: Connection, condition: str, *parameters: object) -> list[BotReport]:
    sql = f"SELECT {', '.join(BotReport._fields)} FROM reported_bots WHERE {condition}"
    return [BotReport(*row) for row in db.execute(sql, parameters).fetchall()]


def of_bot(db: Connection, handle: str) -> list[BotReport]:
    """From each box that has its files, but those that it has moved away from."""
    return select(db, "handle = ? AND state != 'moved'", handle)


def is_pool_bot(db: Connection, bot: Actor) -> bool:
    return bool(db.value(f"SELECT ? IN ({POOL_BOTS})", (bot.id,)))


def replace(db: Connection, box: str, report: Mapping[str, Any], now: float) -> bool:
    """Whether anything changed. A bot that could not be started has a problem and nothing else."""
    sent = {names.valid_handle(bot["handle"], "bots").lower(): bot for bot in report["bots"]}
    for typed, problem in report["problems"].items():
        handle = names.valid_handle(typed, "problems").lower()
        sent[handle] = sent.get(handle, {}) | {"problem": problem, "problem_kind": report["problem_kinds"].get(typed)}
    earlier, bots = {bot.handle: bot for bot in select(db, "box = ?", box)}, {}
    for handle, fields in sent.items():
        bot, was = BotReport(box, **legacy_reports.with_facts(fields | {"handle": handle})), earlier.get(handle)
        is_as_it_was = was and (was.state, was.problem_kind) == (bot.state, bot.problem_kind)
        bots[handle] = bot._replace(since=was.since if was and is_as_it_was else now)
    has_news = removed_bots.hear_of(db, box, {handle for handle, bot in bots.items() if bot.is_up}, now)
    for handle in removed_bots.among(db, bots):
        del bots[handle]
    if bots == earlier:
        return has_news
    db.execute("DELETE FROM reported_bots WHERE box = ?", (box,))
    for bot in bots.values():
        db.insert("reported_bots", **bot._asdict())
    return True


def add_missing_facts(db: Connection, now: float) -> None:
    """To the rows that an earlier release stored."""
    for bot in select(db, "state IS NULL"):
        facts = legacy_reports.with_facts(bot._asdict()) | {"since": now}
        db.update("reported_bots", "box = ? AND handle = ?", (bot.box, bot.handle), **facts)
