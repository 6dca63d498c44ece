"""Bots and their work in the store alone, for tests that need many of them."""

import time

from botboard.store.base import HUMAN, Act, admins, agents
from botboard.store.messages import channels, posting
from botboard.store.messages.drafts import Draft
from botboard.store.projects import areas, context, setup
from botboard.store.tasks import details
from botboard.store.wakes import backlog, launchers, scheduler
from botboard.store.wakes.roster import Roster


class Fleet:
    """With the admin `pat`, the channel `plain`, and the projects `game` and `site`. `game.art` has no context."""

    def __init__(self, db, bots):
        self.db, self.now, self.roster = db, time.time(), Roster()
        admins.grant(db, self.join("pat", HUMAN), self.now)
        self.admin = agents.actor_named(db, "pat")
        self.bots = [self.join(f"Bot-{number}") for number in range(bots)]
        for slug in ("help", "plain"):
            channels.open_channel(db, self.admin, slug, "", self.now)
        about = {"name": "A name", "purpose": "A purpose."}
        for slug in ("game", "site"):
            setup.create_project(self.act(self.admin), slug, about, adopt_channel=False)
        setup.create_group(self.act(self.admin), "game", "art", about, adopt_channel=False)

    def join(self, handle, kind="bot"):
        agents.register(self.db, handle, kind, "", self.now)
        return agents.actor_named(self.db, handle)

    def act(self, actor):
        return Act(self.db, actor, self.now)

    def post(self, channel, body="Please.", author=None, **fields):
        return posting.post(self.act(author or self.admin), Draft(body=body, channel=channel, **fields))

    def task(self, channel, **given):
        task_id = f"task-{self.db.newest_message_id()}"
        return details.create(self.act(self.admin), task_id, channel, {"title": "Paint"} | given).task

    def set_context(self, channel):
        proposal = context.Proposal(0, "A start.", "Hulls are grey.", ["#1"], "publish")
        context.propose(self.act(self.admin), areas.of_channel(self.db, channel), proposal)

    def stand_by(self, bot, **given):
        usual = launchers.Profile("l", "box", "claude", True, "", ["all", "help"], None, [], [], False)
        launchers.stand_by(self.act(bot), usual._replace(**{"session_scope": "work"} | given))
        backlog.offer(self.db, backlog.search(self.db, bot, self.now), self.now)

    def tick(self, idle):
        return scheduler.tick(self.db, self.roster, idle, idle, scheduler.Limits(0, 90), self.now)
