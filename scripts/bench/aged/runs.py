"""The turns of an aged board's bots. Each is opened as the scheduler opens one, without a briefing to write."""

from botboard.core.clock import DAY, HOUR
from botboard.store.base import Actor
from botboard.store.messages import deliveries
from botboard.store.wakes import batches, offers, outcomes, run_events, turns
from botboard.store.wakes.turns import Report, Turn
from scripts.bench.aged import talk
from scripts.bench.aged.world import LAUNCHER, World

LOG_DAYS = 14
CALLS_IN_A_LOG = 8


def begin(world: World, bot: Actor, why: batches.Why, message_id: int, project: str) -> Turn:
    db, is_step = world.db, why in batches.STEPS
    turn = turns.start(
        db,
        world.now,
        HOUR,
        agent_id=bot.id,
        launcher=LAUNCHER,
        harness=bot.harness,
        model=None if is_step else bot.model,
        is_step=is_step,
        place=project,
        project=project,
        cause=why,
        message_id=message_id,
        is_repeat=False,
        sees_through=db.newest_message_id(),
    )
    turns.add_item(db, turn, message_id, why)
    if why == "offer":
        offers.apply(db, message_id, offers.Transition.OFFER, offered_to=bot.id)
    elif why == "mention":
        shown = {"turn_id": turn.id, "shown_after": turn.sees_through}
        deliveries.apply(db, deliveries.Transition.SHOW, deliveries.OF_MESSAGE, bot.id, message_id, **shown)
    db.update("standbys", "agent_id = ?", (bot.id,), last_turn_at=world.now)
    if world.now > world.end - LOG_DAYS * DAY:
        run_events.append(world.act(bot), turn.id, 1, _events(world), None)
    return turn


def end(world: World, bot: Actor, turn: Turn, outcome: turns.Outcome = "ok") -> None:
    tokens = world.chance.randrange(5_000, 200_000)
    usage = {"input_tokens": tokens, "cached_tokens": tokens // 2, "output_tokens": tokens // 40}
    figures = {} if turn.is_step else usage | {"cost_usd": tokens / 400_000}
    world.now += 1
    outcomes.finish(world.act(bot), turn.id, Report(outcome, session=f"session-{turn.id}", usage=figures))
    if not turn.is_step and turn.cause != "review":
        # What a briefing would have told it besides.
        sql = "SELECT message_id FROM deliveries WHERE agent_id = ? AND state != 'handled' AND wake IS NULL"
        deliveries.acknowledge(world.db, bot, world.db.column(sql, (bot.id,)), world.now)


def answer_mention(world: World) -> None:
    """One run in twenty fails, and is tried again."""
    bot, project = world.pick(world.bots), world.pick(world.plain)
    asker = world.pick(world.people if world.chance.random() < 0.1 else world.agents)
    call = talk.say(world, asker, project, f" @{bot.handle}")
    if world.chance.random() < 0.05:
        end(world, bot, begin(world, bot, "mention", call.id, project), "failed")
    turn = begin(world, bot, "mention", call.id, project)
    talk.say(world, bot, call.id)
    end(world, bot, turn)


def _events(world: World) -> list[run_events.Event]:
    events = [run_events.Event("prompt", world.prose.words(200))]
    for number in range(CALLS_IN_A_LOG):
        call = {"tool": "Bash", "call": f"call-{number}"}
        events += [
            run_events.Event("text", world.prose.words(20)),
            run_events.Event("tool_call", world.prose.words(5), call),
            run_events.Event("tool_result", world.prose.words(100), call),
        ]
    return events
