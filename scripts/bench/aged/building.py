"""Living through a year, seeded, with the store's own functions."""

import json
import math
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from botboard.core.clock import DAY, HOUR
from botboard.core.database import migrations
from botboard.core.database.connection import connect
from botboard.store.base import agents, looks
from botboard.store.fleet import boxes, usage_sums
from botboard.store.messages import unread
from botboard.store.projects import areas, setup
from botboard.store.subscribers import SUBSCRIBERS
from scripts.bench.aged import runs, talk, work
from scripts.bench.aged.repeating import Sample
from scripts.bench.aged.sizes import DAYS, Size
from scripts.bench.aged.world import World, box_report

Activity = Callable[[World], object]

MANIFEST = "board.json"
# Of a period's time and messages.
REPEATED = 0.96


class Aged(NamedTuple):
    """A folder with a board.db. Bots from `bot-0` on are idle, and the last tenth of them are in a turn."""

    folder: Path
    size: Size
    tokens: dict[str, str]


def load(folder: Path) -> Aged:
    manifest = json.loads((folder / MANIFEST).read_text())
    return Aged(folder, Size(**manifest["size"]), manifest["tokens"])


def build(folder: Path, size: Size, seed: int = 1) -> Aged:
    folder.mkdir(parents=True)
    with closing(connect(migrations.prepare_file(folder / "board.db"))) as db:
        for pragma in ("journal_mode = MEMORY", "synchronous = OFF", "secure_delete = OFF", "cache_size = -2000000"):
            db.execute(f"PRAGMA {pragma}")
        migrations.migrate(db)
        db.subscribers = SUBSCRIBERS
        db.execute("PRAGMA foreign_keys = OFF")
        db.execute("BEGIN")
        world = World(db, size, seed, time.time())
        _live(world)
        _leave_work_open(world)
        _be_present(world)
        while usage_sums.catch_up(db, world.now):
            pass
        db.execute("COMMIT")
    (folder / MANIFEST).write_text(json.dumps({"size": size._asdict(), "tokens": world.tokens}))
    return load(folder)


def _live(world: World) -> None:
    """The first period's common work is repeated in the others, but for the last, whose logs the board still has."""
    size, start, sample = world.size, world.now, Sample(world.db)
    seconds = (world.end - HOUR - start) / size.periods
    last_periods = math.ceil(runs.LOG_DAYS * DAY / seconds)
    common = {activity: max(round(count / size.periods), 1) for activity, count in _common(size).items()}
    for period in tqdm(range(size.periods), unit="period", leave=False, disable=None):
        world.now = start + period * seconds
        done, rare = period + 1, _rare(size)
        share = {own: count * done // size.periods - count * period // size.periods for own, count in rare.items()}
        messages = size.messages * done // size.periods
        if period == 0:
            with sample.taken(world.now):
                _do(world, common, world.db.newest_message_id() + int(messages * REPEATED), seconds * REPEATED)
        elif period < size.periods - last_periods:
            sample.repeat(world.now)
        else:
            _do(world, common, messages - sum(share.values()), seconds * REPEATED)
        world.now = start + (period + REPEATED) * seconds + 1
        _do(world, share, messages, seconds * (1 - REPEATED) - 1)


def _do(world: World, counts: dict[Activity, int], messages: int, seconds: float) -> None:
    """In a seeded order. Talk fills the time between, until the board has that many messages."""
    db, start = world.db, world.now
    schedule = [activity for activity, count in counts.items() for _ in range(count)]
    world.chance.shuffle(schedule)
    first = db.newest_message_id()
    for number, activity in enumerate(schedule):
        world.now = max(world.now, start + seconds * number / len(schedule))
        activity(world)
        while db.newest_message_id() < first + (messages - first) * (number + 1) / len(schedule):
            talk.chat(world)
        db.events.clear()
    talk.read_inboxes(world)
    # The scheduler drops these when they are due.
    db.execute("DELETE FROM reminders")


def _common(size: Size) -> dict[Activity, float]:
    changes, by_bots, jobs, planned = size.tasks * 0.2, size.tasks * 0.3, size.tasks * 0.1, size.tasks * 0.02
    rare = _rare(size)
    others = rare[work.do_task_with_document] + rare[work.leave_task_waiting] + _under_way(size)
    return {
        work.deliver_change: changes,
        work.do_task_by_bot: by_bots,
        work.do_job: jobs,
        work.do_plan: planned,
        work.do_task: size.tasks - changes - by_bots - jobs - planned * (1 + work.SUBTASKS) - others,
        runs.answer_mention: (size.turns - 4 * changes - by_bots - jobs) / 1.05,
        talk.correct_message: size.messages / 200,
        talk.ask_and_be_answered: size.messages / 200,
    }


def _rare(size: Size) -> dict[Activity, int]:
    """What cannot be repeated, since it is not over within its period or is known by more than a number."""
    return {
        work.do_task_with_document: size.tasks // 50,
        work.leave_task_waiting: size.waiting_offers * 2 // 3,
        # These go stale, and are beyond the offers that the size counts.
        work.leave_thread_waiting: size.waiting_offers // 3,
        talk.share_file: size.messages // 200,
        talk.publish_finding: size.messages // 200,
        talk.revise_context: size.messages // 500,
        talk.report_quota: size.messages // 500,
    }


def _under_way(size: Size) -> int:
    return max(size.tasks // 250, 4)


def _running(size: Size) -> int:
    return size.bots // 10


def _leave_work_open(world: World) -> None:
    for _ in range(world.size.waiting_offers // 3):
        work.leave_thread_waiting(world)
    for number in range(_under_way(world.size)):
        work.leave_under_way(world, number)
    for asker in world.agents[: _running(world.size)]:
        talk.ask(world, asker)
    reviewed_by_people = areas.get(world.db, world.delivering[-1])
    setup.edit(world.act(world.admin), reviewed_by_people, {"delivery": {"review": "human"}})
    for bot in world.bots[-_running(world.size) :]:
        work.submit_change(world, bot, reviewed_by_people.channel)
        work.start_by_bot(world, bot, work.create(world, world.pick(world.plain)))


def _be_present(world: World) -> None:
    """The admin has read all but the last day. The other people have read nothing since the first."""
    db, world.now = world.db, world.end
    read_through = world.size.messages * (DAYS - 1) // DAYS
    after = unread.mark_all(db, world.admin, read_through)
    while after:
        after = unread.mark_all(db, world.admin, read_through, after)
    looks.look(db, world.admin, world.now - DAY)
    for number, keeper in enumerate(world.keepers):
        boxes.take_report(world.act(keeper), f"box-{number}", box_report(number))
    present = [*world.people, *world.bots, *world.keepers]
    seen = [(int(world.now - world.chance.random() * DAYS * DAY), agent.id) for agent in world.agents]
    agents.save_last_seen(db, [*seen, *((int(world.now), agent.id) for agent in present)])
