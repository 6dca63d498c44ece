"""Where a message's work would be done, and which bots may do it there."""

from dataclasses import dataclass
from typing import Literal

from botboard.core import git_urls
from botboard.store.base import Actor, Connection
from botboard.store.messages import channels
from botboard.store.projects import areas
from botboard.store.projects.areas import Area, Repository
from botboard.store.tasks.model import Task
from botboard.store.wakes import resources, standbys, turns
from botboard.store.wakes.standbys import EVERY_PROJECT, Standby

Bar = Literal[
    "archived",
    "retired",
    "unwatched",
    "no_context",
    "old_launcher",
    "dedicated",
    "outside_pool",
    "no_checkout",
    "unconfined",
]

_TOLD = {
    "no_context": "the group {channel} has no context yet",
    "old_launcher": "the project {key} delivers through workspaces, and your launcher is too old for them",
    "unconfined": "the project {key} requires confined bots, and you run in no sandbox",
    "dedicated": "you are dedicated to the project {pool}",
    "outside_pool": "the project {key} has its own pool, which you are not in",
    "no_checkout": "you have no checkout of {key}, and its topic names no repository",
}


@dataclass(frozen=True, slots=True)
class Place:
    channel: str
    # A pool bot's session and checkout: the project, else the channel. Empty for the fleet's and for conversations.
    key: str
    repositories: list[Repository]
    area: Area | None = None
    is_seed: bool = False

    @property
    def is_archived(self) -> bool:
        return bool(self.area and self.area.subject.archived)

    @property
    def delivers(self) -> bool:
        return bool(self.area and self.area.project.delivers and not self.is_seed)

    @property
    def watch_names(self) -> list[str]:
        """Each of them, among a bot's watches, covers this place."""
        return [self.channel] if self.is_seed or not self.key else [self.channel, self.key, EVERY_PROJECT]

    def is_watched_by(self, bot: Standby) -> bool:
        if bot.is_pool and bot.pool_project and self.key and not self.is_seed:
            return self.key == bot.pool_project
        return any(name in bot.watches for name in self.watch_names)

    @property
    def lacks_context(self) -> bool:
        return bool(self.area and self.area.group and self.area.group.readiness != "ready" and not self.is_seed)

    def shuts_out(self, bot: Standby) -> bool:
        """Then it is not even woken to answer, since that too is a run among the project's files."""
        return bool(self.area and self.area.project.requires_sandbox and not bot.is_confined)

    def rule_broken_by(self, bot: Standby) -> Bar | None:
        """Why the bot may only answer here, and take no work."""
        if self.is_seed or not self.key:
            return "unconfined" if self.shuts_out(bot) else None
        if self.lacks_context:
            return "no_context"
        if self.delivers and bot.session_scope is None:
            return "old_launcher"
        if bot.is_pool and bot.pool_project not in (None, self.key):
            return "dedicated"
        if bot.is_pool and self.area and self.area.project.has_pool and bot.pool_project is None:
            return "outside_pool"
        return "unconfined" if self.shuts_out(bot) else None

    def rule_against(self, bot: Standby) -> str | None:
        return self._told(bot, self.rule_broken_by(bot))

    def hindrance(self, bot: Standby) -> str | None:
        return self._told(bot, self._hindrance(bot))

    def bar(self, bot: Standby) -> Bar | None:
        """Why the bot is offered nothing here."""
        if bot.is_retiring and not self.is_archived:
            return "retired"
        return "archived" if self.is_archived else self._hindrance(bot) if self.is_watched_by(bot) else "unwatched"

    def suits(self, bot: Standby) -> bool:
        return self.bar(bot) is None

    def _hindrance(self, bot: Standby) -> Bar | None:
        has_somewhere = not self.key or self.area or self.repositories or self.key in bot.checkouts
        lacks_checkout = bot.is_pool and not has_somewhere and self.channel not in bot.watches
        return self.rule_broken_by(bot) or ("no_checkout" if lacks_checkout else None)

    def _told(self, bot: Standby, bar: Bar | None) -> str | None:
        return bar and _TOLD[bar].format(channel=self.channel, key=self.key, pool=bot.pool_project)


def of(db: Connection, slug: str, thread_id: int | None = None) -> Place:
    if slug == channels.HELP and thread_id and (seeded := areas.of_seed_thread(db, thread_id)):
        return Place(slug, seeded.project.slug, seeded.project.repositories, seeded, is_seed=True)
    if slug in channels.FLEET or slug.startswith(channels.CONVERSATION_PREFIX):
        return Place(slug, "", [])
    if area := areas.of_channel(db, slug):
        return Place(slug, area.project.slug, area.project.repositories, area)
    url = git_urls.in_topic(db.value("SELECT topic FROM channels WHERE slug = ?", (slug,)) or "")
    return Place(slug, slug, [{"name": slug, "url": url}] if url else [])


def is_watched_by(bot: Standby, slug: str, project: str | None) -> bool:
    """Of a channel, for a caller that has its row and asks about many."""
    has_no_key = slug in channels.FLEET or slug.startswith(channels.CONVERSATION_PREFIX)
    return Place(slug, "" if has_no_key else project or slug, []).is_watched_by(bot)


def rule_against_claim(db: Connection, actor: Actor, task: Task) -> str | None:
    """These rules bind standby bots alone."""
    bot = standbys.find(db, actor.id)
    if bot and not (needs := resources.needs_of(task)).are_met_by(bot):
        return f"it needs a box with {needs.in_words}, and you are on {bot.host or 'another'}"
    if not (bot and task.channel):
        return None
    place, turn = of(db, task.channel, task.thread_id), turns.running(db, actor.id)
    if place.delivers and turn and (turn not in turns.on_thread(db, task.thread_id) or turn.cause == "review"):
        return place.rule_against(bot) or "it is done in a workspace of its own; end your turn, and it will be offered"
    if place.delivers and turn and task.assignee not in (None, actor.handle) and task.claimed_at:
        return place.rule_against(bot) or "this turn has only a copy of its files; release it, and it will be offered"
    return place.rule_against(bot)
