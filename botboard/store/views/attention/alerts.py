"""What is wrong with the fleet and its routines, and what to do about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from botboard.core.clock import HOUR, iso
from botboard.store.base import Connection
from botboard.store.fleet import boxes, reported_bots
from botboard.store.fleet.reported_bots import BotReport
from botboard.store.routines import records, runners
from botboard.store.views.attention.items import MAX_OF_A_KIND, Item, make
from botboard.store.wakes import standbys
from botboard.store.wakes.health import BLOCKED, LASTING_OUTAGE

_KINDS = {"logged_out": "login", "limited": "usage", "no_credit": "credit", "unavailable": "outage", "denied": "denied"}
# The cause, and the advice.
_WORDS = {
    "login": (
        "is not logged in",
        "Log {harness} in there, or set its key under Secrets. The bots then go on by themselves.",
    ),
    "usage": (
        "is out of usage",
        "They go on by themselves when it resets. Until then, start a bot on another harness or account.",
    ),
    "credit": ("is out of credit", "Add credit to its account. The bots then go on by themselves."),
    "outage": (
        "keeps meeting an outage",
        "They go on by themselves when it passes. Check that box's network and disk.",
    ),
    "denied": ("is refused its tools", "Allow them in its flags, restart the bots, and try their requests again."),
}


def listed(db: Connection, now: float, unreadable_secrets: Sequence[str]) -> list[Item]:
    troubled = _troubled(db, now)
    alerts = [*_boxes(db, now), *_bots_that_are_down(troubled), *_blocked_bots(db, troubled, now), *_routines(db, now)]
    if unreadable_secrets:
        text = f"The board's key file does not open these secrets: {', '.join(unreadable_secrets)}."
        advice = "Put the key file back and restart the board, or enter them again."
        alerts.append(make("secrets", "secrets", text, advice))
    return alerts[:MAX_OF_A_KIND]


def _boxes(db: Connection, now: float) -> Iterator[Item]:
    left_work = "json_array_length(report, '$.unsaved') OR name IN (SELECT box FROM wants WHERE archive IS NOT NULL)"
    for box in boxes.select(db, f"{boxes.HAS_LEFT} AND ({left_work}) ORDER BY name"):
        what = "work that it could not save" if box.unsaved else "a bot on its way to it"
        advice = "Start it again with its files. Its card says more. If it is retired, give its name back."
        yield make("silent", box.name, f"The box {box.name} has shut down with {what}.", advice, since=box.reported_at)
    sql = f"""SELECT name, reported_at, approved_by, has_stale_secrets FROM boxes
              WHERE (reported_at <= ? OR approved_by IS NULL OR has_stale_secrets) AND NOT {boxes.HAS_LEFT}
              ORDER BY name"""
    for name, reported_at, approved_by, is_stale in db.execute(sql, (now - boxes.SILENT_SECONDS,)).fetchall():
        if reported_at <= now - boxes.SILENT_SECONDS:
            advice = "Check that it is on and that its keeper runs. If it is retired, give its name back."
            text = f"The box {name} has been silent since {iso(int(reported_at))}."
            yield make("silent", name, text, advice, since=reported_at + boxes.SILENT_SECONDS)
        elif approved_by is None:
            advice = "If it is yours, approve it. Until then it gets no secrets."
            yield make("approval", name, f"The box {name} waits for approval.", advice, verbs=["approve"])
        elif is_stale:
            advice = "Its bots run with the old ones. Its card says why."
            yield make("stale", name, f"The box {name} could not update its secrets.", advice)


def _troubled(db: Connection, now: float) -> list[BotReport]:
    """One that has never started has the harness that it was asked for with."""
    reporting = f"(SELECT reported_at FROM boxes WHERE name = box AND NOT {boxes.HAS_LEFT}) > ? ORDER BY box, handle"
    found = reported_bots.select(
        db, f"(problem IS NOT NULL OR health != '') AND {reporting}", now - boxes.SILENT_SECONDS
    )
    asked_for = "SELECT harness FROM wants WHERE handle = ?"
    return [bot._replace(harness=bot.harness or db.value(asked_for, (bot.handle,)) or "") for bot in found]


def _bots_that_are_down(troubled: list[BotReport]) -> Iterator[Item]:
    advice = {
        "down": "Mend the cause and start it again, or stop it.",
        "cannot_unpack": "Its keeper goes on trying. Mend the cause on that box, or move the bot back.",
    }
    for bot in troubled:
        if bot.problem and bot.problem_kind in advice:
            words, _, lines = bot.problem.partition("\n")
            text = f"{bot.handle} on {bot.box}: {words}."
            yield make(
                "down",
                bot.box,
                text,
                advice[bot.problem_kind],
                lines,
                since=bot.since,
                verbs=("start", "stop"),
                part=bot.handle,
                handle=bot.handle,
            )


def _blocked_bots(db: Connection, troubled: list[BotReport], now: float) -> Iterator[Item]:
    """One alert for each box and harness, since its bots share a login and a quota."""
    groups: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for row in troubled:
        if row.problem_kind == "held" or (row.is_up and row.trouble == "logged_out"):
            groups["login", row.box, row.harness][row.handle] = ""
        elif row.is_up and row.trouble in BLOCKED:
            groups[_KINDS[row.trouble or ""], row.box, row.harness][row.handle] = row.health
    # A launcher that was killed never signs off.
    is_alive = """launcher IS NOT NULL AND max(coalesce(last_seen_at, 0), last_turn_at) > ? AND NOT EXISTS (
        SELECT 1 FROM reported_bots AS r WHERE box = s.host AND r.handle = agents.handle AND state = 'stopped')"""
    lasts = f"(trouble IN {(*BLOCKED, 'denied')} OR (trouble = 'unavailable' AND outages >= {LASTING_OUTAGE}))"
    for bot in standbys.select(db, f"{lasts} AND {is_alive}", now - standbys.OFFLINE_SECONDS):
        groups[_KINDS[bot.trouble or ""], bot.host, bot.harness][bot.handle.lower()] = bot.health
    for (kind, box, harness), bots in sorted(groups.items()):
        cause, advice = (words.format(harness=harness) for words in _WORDS[kind])
        text = f"{harness} {cause} on {box}, which holds up {', '.join(sorted(bots))}."
        yield make(kind, box, text, advice, max(bots.values()), part=harness, has_keeper=bool(boxes.find(db, box)))


def _routines(db: Connection, now: float) -> Iterator[Item]:
    stuck = """id IN (SELECT routine_id FROM routine_jobs JOIN tasks USING (thread_id)
                      WHERE ended_at IS NULL AND status IN ('blocked', 'review'))"""
    is_retried = "problem IS NOT NULL AND coalesce(checked_at, 0) < ?1 AND updated_at < ?1"
    for routine in records.select(
        db, f"state = 'failed' OR (state = 'enabled' AND ({is_retried} OR {stuck}))", now - HOUR
    ):
        text, advice = "has stopped", "Mend the cause, and enable it again."
        if routine.state == "enabled" and routine.problem:
            text, advice = "has not got through for over an hour", "It goes on trying. Look at what its check says."
        elif routine.state == "enabled":
            text, advice = "waits for its job, which is blocked or in review", "Finish or cancel that task."
        detail = routine.failure or routine.problem or ""
        yield make(
            "routine",
            "routines",
            f"The routine {routine.name} {text}.",
            advice,
            detail,
            verbs=["enable"] if routine.state == "failed" else [],
            part=str(routine.id),
            id=routine.id,
            version=routine.version,
        )
    known = runners.listed(db, now)
    for runner in known:
        if not runner["approved"]:
            text = f"{runner['handle']} on {runner['host']} asks to run the routines."
            yield make(
                "approval",
                "routines",
                text,
                "If it is yours, approve it. It is given the secrets.",
                verbs=["approve"],
                part=runner["handle"],
                runner=runner["handle"],
            )
    has_work = db.value("SELECT 1 FROM routines WHERE state = 'enabled' OR test_asked > test_done")
    if has_work and not any(runner["is_active"] for runner in known):
        advice = "Start the board with BOT_BOARD_ROUTINES=1, or `routines run` on any box."
        yield make("runner", "routines", "No runner is at work, so no routine's check runs.", advice)
