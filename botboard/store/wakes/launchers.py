"""A launcher starting and stopping."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from botboard.core.errors import Invalid
from botboard.store.base import Act, Actor, Connection, names, publish
from botboard.store.base.admins import TokenRevoked
from botboard.store.messages import deliveries, threads
from botboard.store.wakes import backlog, outcomes, routing, standbys
from botboard.store.wakes.resources import Resources
from botboard.store.wakes.standbys import EVERY_PROJECT, Standby

DISPLACED_KEPT = 20
# An inbox is read back to this many messages that are too old, in case some were posted by a clock that was wrong.
OLD_CALLS_PASSED = 100


class StandbyStarted(NamedTuple):
    act: Act


class StandbyStopped(NamedTuple):
    agent_id: int


class Profile(NamedTuple):
    launcher: str
    host: str
    harness: str
    is_pool: bool
    serves: str
    watch: Iterable[str]
    goal: int | None
    skills: Iterable[str]
    only_from: Iterable[str]
    is_broadcast: bool
    model: str | None = None
    effort: str | None = None
    session_scope: str | None = None
    takes_steps: bool = False
    resources: Resources = Resources()
    # Where bot_board's launcher had got to, if this one takes over from it, and what that had put off.
    seen: int | None = None
    held: Sequence[int] = ()
    is_confined: bool = False


def stand_by(act: Act, profile: Profile) -> None:
    """The newest launcher runs the bot. What an earlier one left unfinished is queued again."""
    db, bot = act.db, act.actor
    watches = sorted(
        {EVERY_PROJECT if name.strip() in ("all", "*") else names.valid_slug(name, "watch") for name in profile.watch}
    )
    earlier, newest = standbys.find(db, bot.id), db.newest_message_id()
    if earlier and earlier.launcher != profile.launcher:
        outcomes.abandon(db, bot.id, act.now, "its launcher was started again")
        _displace(db, earlier)
    row = {
        "launcher": profile.launcher,
        "host": profile.host,
        "harness": profile.harness,
        "is_pool": profile.is_pool,
        "serves": profile.serves,
        "watches": json.dumps(watches),
        "goal_thread": None if profile.goal is None else _goal_thread(db, profile.goal),
        "skills": json.dumps(sorted(set(profile.skills))),
        "only_from": json.dumps(sorted({names.valid_handle(name, "only_from").lower() for name in profile.only_from})),
        "is_broadcast": profile.is_broadcast,
        "started_through": newest,
        "model": profile.model,
        "effort": profile.effort,
        "session_scope": profile.session_scope,
        "takes_steps": profile.takes_steps,
        "unpushed": None,
        **profile.resources.columns(),
        "is_confined": profile.is_confined,
    }
    if earlier:
        # Whoever starts it again may have logged in, so only a reset time that is known is still waited for.
        rest = "resume_at = CASE WHEN knows_reset AND harness = :harness THEN resume_at END"
        assignments = ", ".join(f"{name} = :{name}" for name in row)
        db.execute(f"UPDATE standbys SET {assignments}, {rest} WHERE agent_id = :id", row | {"id": bot.id})
    else:
        db.insert("standbys", agent_id=bot.id, told_through=newest, **row)
    # A cursor beyond the newest message is another board's.
    if profile.seen is not None and profile.seen <= newest:
        deliveries.follow_cursor(db, bot, profile.seen, profile.held, act.now - backlog.SECONDS, act.now)
    if not earlier or profile.seen is not None:
        _wake_for_earlier_calls(act)
    db.execute("DELETE FROM watches WHERE agent_id = ?", (bot.id,))
    db.executemany("INSERT INTO watches (channel, agent_id) VALUES (?, ?)", [(name, bot.id) for name in watches])
    publish(db, StandbyStarted(act))


def sign_off(act: Act, launcher: str) -> None:
    """What is addressed to the bot goes on waiting for it."""
    if standbys.get(act.db, act.actor).launcher == launcher:
        outcomes.take_back(act.db, act.actor.id)
        _stop(act.db, act.actor)


def shut_out(db: Connection, event: TokenRevoked) -> None:
    """Its launcher can no longer report, so its work goes on at once."""
    outcomes.abandon(db, event.agent.id, event.act.now, f"{event.act.actor.handle} took its token away")
    _stop(db, event.agent)


def ask_for_work(
    act: Act, launcher: str, sessions: Iterable[str], checkouts: Iterable[str], unpushed: str = ""
) -> None:
    bot = standbys.of_launcher(act.db, act.actor, launcher)
    # A launcher reports each turn before it asks again, so one that is still open never reached it.
    outcomes.take_back(act.db, bot.agent_id)
    lists = sorted(set(sessions)), sorted(set(checkouts))
    if lists != (bot.sessions, bot.checkouts):
        sql = "UPDATE standbys SET sessions = ?, checkouts = ? WHERE agent_id = ?"
        act.db.execute(sql, (*map(json.dumps, lists), bot.agent_id))
    if bot.scaled_for and unpushed != bot.unpushed:
        act.db.update("standbys", "agent_id = ?", (bot.agent_id,), unpushed=unpushed)


def _displace(db: Connection, bot: Standby | None) -> None:
    if bot and bot.launcher:
        displaced = json.dumps([*bot.displaced, bot.launcher][-DISPLACED_KEPT:])
        db.update("standbys", "agent_id = ?", (bot.agent_id,), displaced=displaced)


def _stop(db: Connection, bot: Actor) -> None:
    _displace(db, standbys.find(db, bot.id))
    db.update("standbys", "agent_id = ?", (bot.id,), launcher=None)
    publish(db, StandbyStopped(bot.id))


def _goal_thread(db: Connection, message_id: int) -> int:
    if thread := threads.containing(db, message_id):
        return thread.id
    raise Invalid(f"The `goal` is message {message_id}, which does not exist; name another, or `--goal 0` for none.")


def _wake_for_earlier_calls(act: Act) -> None:
    since = act.now - backlog.SECONDS
    too_old = act.db.value(
        """SELECT message_id FROM deliveries INDEXED BY unhandled_deliveries CROSS JOIN messages ON id = message_id
           WHERE agent_id = ? AND state != 'handled' AND created_at <= ? ORDER BY message_id DESC LIMIT 1 OFFSET ?""",
        (act.actor.id, since, OLD_CALLS_PASSED),
    )
    calls = f"""agent_id = ? AND message_id > ? AND reason != 'thread' AND EXISTS (SELECT 1 FROM messages AS m
                WHERE id = message_id AND created_at > ? AND author_id != agent_id AND {routing.may_wake("m")})"""
    deliveries.apply(act.db, deliveries.Transition.WAKE, calls, act.actor.id, too_old or 0, since)
