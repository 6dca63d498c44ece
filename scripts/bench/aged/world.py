"""Who is on an aged board, and where they work: all that is set up on its first day."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from botboard.core.clock import DAY
from botboard.core.database.connection import Connection
from botboard.store.base import HUMAN, Act, Actor, admins, agents, workers
from botboard.store.fleet import boxes, desired_states
from botboard.store.messages import channels, conversations, unread
from botboard.store.projects import administration, context, pools, setup
from botboard.store.routines import approval, editing, records
from botboard.store.wakes import launchers
from botboard.store.wakes.brakes import budgets
from scripts.bench.aged.sizes import DAYS, Size
from scripts.bench.prose import VOCABULARY, Prose

T = TypeVar("T")

ADMIN_PROJECT = "admin"
LAUNCHER = "aged"
BOTS_PER_BOX = 5
PEOPLE = ("admin", "person-1", "person-2")
HARNESSES = ("claude", "codex")


class World:
    def __init__(self, db: Connection, size: Size, seed: int, end: float) -> None:
        self.db, self.size, self.end, self.now = db, size, end, end - DAYS * DAY
        self.chance = random.Random(seed)
        self.prose = Prose(self.chance, min(VOCABULARY, size.messages))
        self.tokens: dict[str, str] = {}
        self.people = [self._register(handle, HUMAN) for handle in PEOPLE]
        admins.grant(db, self.people[0], self.now)
        self.admin = self.people[0] = agents.actor_named(db, PEOPLE[0])
        administration.ensure(db, ADMIN_PROJECT, self.now)
        agents.the_board(db, self.now)
        records.as_routines(db, self.now)
        self.bots = [self._register(f"bot-{n}", "bot", HARNESSES[n % 2]) for n in range(size.bots)]
        self.keepers = [self._register(f"keeper-{n}", boxes.KEEPER) for n in range(size.bots // BOTS_PER_BOX)]
        self.agents = [self._register(f"agent-{n}", "bench", "claude") for n in range(size.agents - len(self.tokens))]
        self.projects = [f"project-{n}" for n in range(size.projects)]
        served = size.projects - max(size.projects // 10, 1)
        self.delivering, self.plain = self.projects[:served:2], self.projects[1:served:2]
        # Their pools are empty, so that their offers wait.
        self.paused = self.projects[served:]
        self.channels = [channels.LOBBY, *(f"channel-{n}" for n in range(size.projects))]
        for slug in (*self.channels, *channels.FLEET):
            channels.open_channel(db, self.admin, slug, "", self.now)
        for number, slug in enumerate(self.projects):
            self._open_project(slug, number)
        self._start_fleet()
        self.conversations = [self._converse(agent) for agent in self.agents[1 : size.agents // 5]]
        self.routines = [self._add_routine(number) for number in range(size.projects // 2)]
        for person in self.people:
            unread.begin(db, person, db.newest_message_id(), None)
        for agent in self.agents[::2]:
            workers.describe(self.act(agent), agent.handle, "laptop", ["python"], None)

    def act(self, actor: Actor) -> Act:
        return Act(self.db, actor, self.now)

    def pick(self, among: Sequence[T]) -> T:
        """The first are the busiest. The very first has a twentieth of it all, however many there are."""
        dice = self.chance.random
        return among[0] if dice() < 0.05 else among[int(dice() * dice() * len(among))]

    def other_than(self, actor: Actor, among: Sequence[Actor]) -> Actor:
        while (other := self.pick(among)) == actor:
            pass
        return other

    def _register(self, handle: str, kind: str, harness: str | None = None) -> Actor:
        self.tokens[handle] = agents.register(self.db, handle, kind, self.prose.words(6), self.now)[1]
        return agents.actor_named(self.db, handle)._replace(harness=harness, model=harness and f"{harness}-large")

    def _open_project(self, slug: str, number: int) -> None:
        act = self.act(self.admin)
        repositories = [(slug, f"https://git.example.com/acme/{slug}.git")]
        given = {"name": f"Project {number}", "purpose": self.prose.words(20), "repositories": repositories}
        area = setup.create_project(act, slug, given, adopt_channel=False)
        group = setup.create_group(act, slug, "core", {"name": "Core", "purpose": "The core."}, adopt_channel=False)
        for own in (area, group):
            context.propose(act, own, context.Proposal(0, "A start.", self.prose.words(200), ["README.md"], "publish"))
        if slug in self.delivering:
            setup.edit(act, area, {"delivery": {"mode": "merge", "check": "make test"}})
        if slug in self.paused:
            pools.save(act, area, True, [], 0)

    def _start_fleet(self) -> None:
        for number, bot in enumerate(self.bots):
            launchers.stand_by(self.act(bot), profile(number))
        for number, keeper in enumerate(self.keepers):
            boxes.take_report(self.act(keeper), f"box-{number}", box_report(number))
            boxes.approve(self.act(self.admin), f"box-{number}")
        for number, bot in enumerate(self.bots):
            desired_states.ask(self.act(self.admin), bot.handle, f"box-{number // BOTS_PER_BOX}", "start")
        limits: Any = {"scope": "bot", "subject": "*", "period": "day", "turns": 1000, "tokens": None, "cost_usd": 1000}
        budgets.put(self.act(self.admin), limits)

    def _converse(self, agent: Actor) -> tuple[str, Actor, Actor]:
        other = self.other_than(agent, [self.agents[0], *self.people, *self.agents[1:]])
        return conversations.open_conversation(self.db, agent, [other.handle], "", self.now)[0].slug, agent, other

    def _add_routine(self, number: int) -> int:
        act = self.act(self.admin)
        given = {"name": f"Routine {number}", "channel": self.pick(self.plain), "check": "true", "prompt": "Tidy up."}
        routine_id = editing.create(act, given | {"every": 3600}, None, ADMIN_PROJECT)
        approval.give(act, records.get(self.db, routine_id), 1, ADMIN_PROJECT)
        editing.enable(act, records.get(self.db, routine_id))
        return routine_id


def profile(bot: int) -> launchers.Profile:
    """A pool bot that serves every project."""
    box, harness = f"box-{bot // BOTS_PER_BOX}", HARNESSES[bot % 2]
    return launchers.Profile(
        LAUNCHER, box, harness, True, "", ["all", channels.HELP], None, [], [], False, None, None, "work", True
    )


def box_report(box: int) -> dict[str, Any]:
    crew = [
        {"handle": f"bot-{number}", "status": "waiting", "harness": HARNESSES[number % 2], "pool": True}
        | {"serves": "", "last_run": None, "health": "", "state": "waiting", "is_stopping": False, "trouble": None}
        for number in range(box * BOTS_PER_BOX, (box + 1) * BOTS_PER_BOX)
    ]
    figures = {"cores": 8, "load": 1.5, "mem_total_mb": 16_000, "mem_free_mb": 9000, "os": "Linux", "version": ""}
    return figures | {"operators": [], "bots": crew, "problems": {}, "problem_kinds": {}, "credentials": []}
