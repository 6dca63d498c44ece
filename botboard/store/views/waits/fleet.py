"""Why no bot has come. Who may take what is asked of the scheduler's own rules, so the two cannot disagree."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet.scaling import planning
from botboard.store.fleet.scaling.planning import Outlook
from botboard.store.fleet.scaling.survey import Survey
from botboard.store.projects import pools, targets
from botboard.store.projects.areas import Area
from botboard.store.tasks import records
from botboard.store.views import standby_status
from botboard.store.views.waits.model import RETRY, Remedy, Wait, named, passing
from botboard.store.wakes import batches, standbys
from botboard.store.wakes.batches import Bar
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.brakes.holds import Hold
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.resources import NO_NEEDS, Load, Needs
from botboard.store.wakes.standbys import Standby

# From the bot that is nearest to taking it: the brief, the text, the advice and the remedy.
_BARS: dict[Bar, tuple[str, str, str, Remedy | None]] = {
    "loop": (
        "held by the loop guard",
        "The loop guard keeps {author} from waking {bots}.",
        "Resume their exchange.",
        "loop",
    ),
    "passed": ("passed on", "Every bot that could take it has passed: {bots}.", RETRY, "retry"),
    "seen": (
        "no other bot",
        "Only {bots} could take it, and a bot is not offered what it wrote or was woken for.",
        "Mention a bot, or start another.",
        "start_bot",
    ),
    "not_listening": (
        "no bot listens",
        "No bot that works in #{channel} takes work from {author}; see `only_from` of {bots}.",
        "Start one that does.",
        "start_bot",
    ),
    "harness": (
        "needs {harness}",
        "Its model is for {harness}, and no bot that works in #{channel} runs that.",
        "Change its model, or run `bot {harness}`.",
        "edit",
    ),
    "needs": (
        "no box has what it needs",
        "It needs a box with {needs}, and no bot that works in #{channel} is on one.",
        "Start a bot on such a box if you have one, or change what the task needs.",
        "edit",
    ),
    "unconfined": (
        "needs a confined bot",
        "The project {key} requires confined bots, and none that could work there runs in a sandbox: {bots}.",
        "Confine one on the Fleet page, or start one with `--sandbox`.",
        "start_bot",
    ),
    "old_launcher": (
        "launcher too old",
        "The project {key} delivers through workspaces, and the launcher of {bots} is too old for them.",
        "Upgrade botboard on that box.",
        "start_bot",
    ),
    "no_checkout": (
        "no bot works there",
        "#{channel} is in no project and its topic names no repository, so a pool bot has nowhere to work on it.",
        "Put a repository's address in its topic, or start a bot with `--watch {channel}`.",
        "topic",
    ),
    "outside_pool": (
        "not in its pool",
        "The project {key} has its own pool, and none of its members has a launcher that takes work there.",
        "Start them, or add {bots} to the pool.",
        "pool",
    ),
    "dedicated": (
        "bots serve others",
        "No bot takes work in #{channel}, as a pool bot that is dedicated to another project serves no other.",
        "Start another bot, or take {bots} out of that pool.",
        "start_bot",
    ),
    "retired": (
        "no bot left",
        "No bot takes work in #{channel}, as the board has retired {bots}.",
        "Start a bot, or give the project a target.",
        "scaling",
    ),
    "unwatched": (
        "no bot watches",
        "No bot watches #{channel}.",
        "Start one with `--watch {channel}`.",
        "start_bot",
    ),
}
# From the bot that will come soonest.
_SOONEST = ("box_full", "busy", "next", "resting", "paused", "over_budget", "cannot_run")


class Fleet:
    """The bots as one read sees them. Many tasks wait for the same reason, so each is worked out once."""

    def __init__(self, db: Connection, seen: LastSeen) -> None:
        self.db, self.seen = db, seen
        self._of_bots: dict[int, Wait] = {}
        self._of_offers: dict[tuple[object, ...], Wait] = {}
        self._of_able: dict[tuple[frozenset[int], int | None, int | None], Wait] = {}
        self._alike: dict[tuple[str, Needs], list[frozenset[int]]] = {}
        self._load = Load(db)

    @cached_property
    def bots(self) -> list[Standby]:
        return standbys.select(self.db, "1 ORDER BY handle")

    @cached_property
    def _positions(self) -> dict[int | str, int]:
        """In `bots`, by id and by handle. A group of bots is a set of these."""
        return {name: position for position, bot in enumerate(self.bots) for name in (bot.agent_id, bot.handle)}

    @cached_property
    def _has_holds(self) -> bool:
        return bool(holds.select(self.db, self.seen.now))

    @cached_property
    def _has_broadcast(self) -> bool:
        return any(bot.is_broadcast for bot in self.bots)

    @cached_property
    def _outlooks(self) -> dict[int, Outlook]:
        return planning.plan(Survey(self.db, self.seen), patience=0).outlooks if targets.select(self.db) else {}

    def with_target(self, wait: Wait, thread_id: int | None) -> Wait:
        """Where the board starts bots by itself, what matters is whether it will."""
        outlook = self._outlooks.get(thread_id or 0) if wait.kind not in ("next", "paused", "over_budget") else None
        if outlook is None or outlook.kind == "held":
            return wait
        if outlook.kind in ("starting", "making_room", "next"):
            return passing("scaling", "a bot is starting", outlook.text, "scaling")
        if not wait.needs_a_person:
            return wait._replace(text=f"{wait.text} {outlook.text}")
        if refusal := outlook.refusal:
            no_box = Wait("no_box", "no box can take it", refusal.text, refusal.advice)
            if refusal.to_change == "task" and (task := records.of_thread(self.db, thread_id)):
                return no_box._replace(remedy="edit", subjects=(task.id,))
            return no_box._replace(remedy="scaling" if refusal.to_change == "scaling" else "start_bot")
        if outlook.kind == "boxes_full":
            return passing("boxes_full", "boxes are full", outlook.text, "scaling")
        return wait._replace(text=f"{wait.text} {outlook.text}")

    def closed(self, place: Place) -> Wait | None:
        """What holds up every bot there."""
        if place.area and place.is_archived:
            area = place.area if not place.area.project.archived else Area(place.area.project)
            text = f"The {area.kind} {area.channel} is archived, so nobody can take this."
            return Wait("archived", "archived", text, "Unarchive it.", "unarchive", (area.path,))
        hold = holds.on(self.db, self.seen.now, project=place.key) if self._has_holds else None
        return _held(hold) if hold else None

    def for_offer(self, offer: Offer, author: str, place: Place, harness: str | None, needs: Needs) -> Wait:
        failed = offer.offered_to if offer.moves else None
        where = place.channel, place.is_seed and place.area and place.area.channel
        key = (
            *where,
            author,
            harness,
            needs,
            offer.is_task,
            failed,
            self._has_broadcast and offer.thread_id,
            *offer.passed_by,
        )
        if key not in self._of_offers:
            apart = {self._positions[name] for name in (author, *offer.passed_by) if name in self._positions}
            self._of_offers[key] = self._among(
                place,
                lambda bot: batches.bar(bot, offer, author, place, harness, needs),
                apart,
                failed,
                author,
                harness,
                needs,
            )
        return self._of_offers[key]

    def in_place(self, place: Place, needs: Needs = NO_NEEDS) -> Wait:
        """Of any work there with those needs."""
        return self._among(
            place,
            lambda bot: place.bar(bot) or (None if needs.are_met_by(bot) else "needs"),
            set(),
            None,
            "",
            None,
            needs,
        )

    def for_bot(self, bot: Standby) -> Wait:
        """Of work that only this bot can do."""
        if bot.agent_id not in self._of_bots:
            self._of_bots[bot.agent_id] = self._for_bot(bot)
        return self._of_bots[bot.agent_id]

    def _for_bot(self, bot: Standby) -> Wait:
        status, handle = standby_status.status_of(self.db, bot, self.seen), bot.handle
        state, cannot_run = status["state"], f"This waits for {handle}, which cannot run: {status['words']}."
        if (
            state not in ("stopped", "offline")
            and self._has_holds
            and (hold := holds.on(self.db, self.seen.now, bot=handle))
        ):
            return _held(hold)
        if state == "waiting" and not self._load.has_room(bot, None):
            return _box_full(bot, f"has as many runs as it allows, {bot.max_runs}")
        if state == "waiting":
            return passing("next", "about to start", f"{handle} is free, and is about to be woken for it.")
        if state == "running":
            return passing("busy", f"{handle} is busy", f"This waits for {handle}, which is busy.", "bot", handle)
        if state in ("limited", "unavailable"):
            return passing("resting", status["words"], f"{cannot_run} It goes on when that is over.", "bot", handle)
        if state == "stopped" and bot.scaled_for and targets.find(self.db, bot.scaled_for):
            text = f"{handle} was retired, and the board starts it again as soon as its project and its box allow."
            return passing("resting", f"{handle} is retired", text, "scaling")
        box = bot.host or "its box"
        advice = {"logged_out": f"Log {bot.harness} in on {box}.", "no_credit": f"Add credit for {bot.harness}."}
        brief = f"{handle} is {state}" if state in ("stopped", "offline") else status["words"]
        return Wait("cannot_run", brief, cannot_run, advice.get(state, f"Start it on {box}."), "bot", (handle,))

    def _groups(self, place: Place, apart: set[int], needs: Needs) -> Iterator[frozenset[int]]:
        """Bots that the rules cannot tell apart there, so that one is asked for them all."""
        checkout = "" if place.area else place.key
        if (checkout, needs) not in self._alike:
            groups = defaultdict(list)
            for position, bot in enumerate(self.bots):
                groups[bot.likeness, bool(checkout) and checkout in bot.checkouts, needs.are_met_by(bot)].append(
                    position
                )
            self._alike[checkout, needs] = list(map(frozenset, groups.values()))
        yield from filter(None, (own if own.isdisjoint(apart) else own - apart for own in self._alike[checkout, needs]))
        yield from (frozenset([position]) for position in apart)

    def _members(self, group: frozenset[int]) -> list[Standby]:
        return [self.bots[position] for position in sorted(group)]

    def _among(
        self,
        place: Place,
        bar: Callable[[Standby], Bar | None],
        apart: set[int],
        failed: int | None,
        author: str,
        harness: str | None,
        needs: Needs,
    ) -> Wait:
        if found := self.closed(place) or without_context(place):
            return found
        barred: defaultdict[Bar | None, list[frozenset[int]]] = defaultdict(list)
        for group in self._groups(place, apart, needs):
            bot = self.bots[next(iter(group))]
            # To the scheduler, a bot in another project's pool watches nothing here.
            is_elsewhere = place.rule_broken_by(bot) == "dedicated"
            barred["dedicated" if is_elsewhere else bar(bot)].append(group)
        if None in barred:
            able = frozenset[int]().union(*barred[None])
            if (key := (able, failed, needs.memory_mb)) not in self._of_able:
                self._of_able[key] = self._soonest(self._members(able), failed, needs.memory_mb)
            return self._of_able[key]
        project = place.area.project if place.area and not place.is_seed else None
        page = (Area(project).path,) if project else ()
        if project and project.has_pool and not pools.membership(self.db, project)["bots"]:
            text = f"The dedicated pool of {project.slug} is empty, so no pool bot takes work there."
            return Wait("empty_pool", "its pool is empty", text, "Add a bot, or turn the pool off.", "pool", page)
        if not self.bots:
            advice = "Start one, as with `bot claude`."
            return Wait("no_bots", "no bot yet", "No bot stands by on this board.", advice, "start_bot")
        kind = next(own for own in _BARS if own in barred)
        *words, remedy = _BARS[kind]
        facts = {"channel": place.channel, "key": place.key, "author": author, "harness": harness}
        bots = named([bot.handle for bot in self._members(frozenset[int]().union(*barred[kind]))])
        brief, text, advice = (own.format(**facts, bots=bots, needs=needs.in_words) for own in words)
        return Wait(kind, brief, text, advice, remedy, (place.channel,) if remedy == "topic" else page)

    def _soonest(self, able: list[Standby], failed: int | None, memory_mb: int | None) -> Wait:
        def wait_for(bot: Standby) -> Wait:
            if self.for_bot(bot).kind == "next" and not self._load.has_memory(bot, memory_mb):
                return _box_full(bot, f"has too little memory left for another {memory_mb:,} MB")
            return self.for_bot(bot)

        by_kind: dict[str, list[Standby]] = {}
        for bot in able:
            kind = wait_for(bot).kind
            if kind == "next" and bot.agent_id != failed:
                return passing("next", "about to start", "A bot is free, and this is about to be offered to it.")
            by_kind.setdefault(kind, []).append(bot)
        # It goes back to a bot that failed on it only if no other is at work.
        kind = next(own for own in _SOONEST if own in by_kind)
        wait, handles = wait_for(by_kind[kind][0]), [bot.handle for bot in by_kind[kind]]
        if kind == "busy":
            return passing("busy", "bots are busy", f"Every bot that could take it now is busy: {named(handles)}.")
        return wait._replace(text=f"{wait.text} No other bot can take it now.") if len(able) > 1 else wait


def unconfined(place: Place, bot: Standby) -> Wait | None:
    """Of work that only this bot can do."""
    if not place.shuts_out(bot):
        return None
    text = f"The project {place.key} requires confined bots, and {bot.handle} runs in no sandbox."
    advice = f"Confine {bot.handle} on the Fleet page, or start it again with `--sandbox`."
    return Wait("unconfined", "needs a confined bot", text, advice, "bot", (bot.handle,))


def without_context(place: Place) -> Wait | None:
    if not (place.area and place.lacks_context):
        return None
    text = f"The group {place.channel} has no context yet, and bots take no work there until it has."
    advice = "Write one, have it seeded, or approve it as empty."
    return Wait("no_context", "group not ready", text, advice, "context", (place.area.path,))


def _box_full(bot: Standby, why: str) -> Wait:
    text = f"{bot.handle} is free, but its box {bot.host} {why}. This goes on when a run there ends."
    return passing("box_full", "its box is full", text)


def _held(hold: Hold) -> Wait:
    text = f"{hold.name} is {hold.words}."
    if hold.cause == holds.PAUSE:
        return Wait("paused", "paused", text, "An admin can resume it.", "resume", (f"{hold.scope}:{hold.subject}",))
    advice = f"It goes on when the {hold.cause} is over, or when an admin lifts or raises the budget."
    return Wait("over_budget", "over budget", text, advice, "budget")
