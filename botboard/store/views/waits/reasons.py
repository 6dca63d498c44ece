"""What a task that nobody has claimed, or a request that nobody has taken, waits for."""

from botboard.core import models
from botboard.core.clock import DAY, HOUR
from botboard.store.base import HUMAN, Connection, agents
from botboard.store.base.agents import LastSeen
from botboard.store.messages import channels, reading
from botboard.store.messages.model import Message
from botboard.store.tasks import dependencies, records, subtasks
from botboard.store.tasks.model import UNCLAIMED, Task
from botboard.store.views import bot_states
from botboard.store.views.waits.fleet import Fleet, unconfined, without_context
from botboard.store.views.waits.model import MAX_NAMED, RETRY, Wait, in_no_channel, in_vain, passing
from botboard.store.wakes import offers, places, resources, routing, standbys, turns
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.standbys import Standby

AWAY_SECONDS = HOUR

# A person's thread that names nobody, and that no bot has seen. None is on offer where no bot watched at the time.
UNOFFERED = f"""
    m.id = m.thread_id AND NOT m.in_conversation AND m.mentions = '[]' AND {routing.may_wake("m")}
    AND (SELECT kind FROM agents WHERE id = m.author_id) = '{HUMAN}'
    AND NOT EXISTS (SELECT 1 FROM offers WHERE thread_id = m.id)
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE thread_id = m.id)
    AND NOT EXISTS (SELECT 1 FROM turn_items WHERE thread_id = m.id)
    AND NOT EXISTS (SELECT 1 FROM repliers WHERE thread_id = m.id AND agent_id != m.author_id)"""
# A call that has yet to wake its bot.
UNDELIVERED = "wake IN ('due', 'held') AND wake IS NOT NULL AND state != 'handled' AND turn_id IS NULL"

_OFF_OFFER = {
    "let_be": ("no bot took it", "{bot} looked at this and let it be."),
    "exhausted": ("every try failed", "Every try to give this to a bot came to nothing."),
    "stopped": ("stopped", "Its run was stopped, so it is no longer offered."),
}


class Waits:
    """For the length of one read."""

    def __init__(self, db: Connection, seen: LastSeen) -> None:
        self.db, self.seen, self.fleet = db, seen, Fleet(db, seen)
        self._places: dict[str, Place] = {}

    def of_thread(self, thread_id: int) -> Wait | None:
        task, offer = records.of_thread(self.db, thread_id), offers.find(self.db, thread_id)
        if task and task.status in UNCLAIMED:
            return self.of_task(task)
        if not task and offer and offer.state in ("offered", *offers.UNTAKEN):
            return self._of_offer(offer, None)
        sql = f"""SELECT message_id, handle FROM deliveries INDEXED BY waking_deliveries
                  CROSS JOIN messages AS m ON m.id = message_id CROSS JOIN agents ON agents.id = agent_id
                  WHERE {UNDELIVERED} AND m.thread_id = ? ORDER BY 1 LIMIT 1"""
        if call := self.db.execute(sql, (thread_id,)).fetchone():
            return self.for_recipient(reading.get(self.db, call[0]), call[1])
        return self._unoffered(thread_id)

    def of_tasks(self, tasks: list[Task]) -> dict[str, Wait]:
        return {task.id: wait for task in tasks if (wait := self.of_task(task))}

    def of_task(self, task: Task) -> Wait | None:
        if task.status not in UNCLAIMED:
            return None
        if records.is_archived(self.db, task):
            return self.fleet.closed(self._place(task.channel or ""))
        if task.assignee:
            return self._of_assigned(task, task.assignee)
        if found := self._for_other_tasks(task):
            return found
        if task.run_id:
            return passing("workboard", "in a run", "It is in a workboard run, whose own agents hand it out.")
        if not offers.is_for_offer(task):
            text = "It was redacted, so it is offered to no bot."
            return Wait("redacted", "redacted", text, "Give it a title.", "edit", (task.id,))
        if not task.channel or not task.thread_id:
            return in_no_channel(task.id)
        offer = offers.find(self.db, task.thread_id)
        return self._of_offer(offer, task) if offer else _off_offer(task.thread_id, "withdrawn", "")

    def for_recipient(self, message: Message, handle: str) -> Wait | None:
        """Of a message that is to wake this bot."""
        bot = self._bot(handle)
        if bot is None:
            return None
        if message.author in bot.loop_mates:
            text = f"The loop guard keeps {message.author} from waking {handle}."
            return Wait("loop", "held by the loop guard", text, "Resume their exchange.", "loop")
        place = self._place(message.channel, message.thread_id)
        return self.fleet.closed(place) or unconfined(place, bot) or self.fleet.for_bot(bot)

    def _place(self, slug: str, thread_id: int | None = None) -> Place:
        # Only there does it depend on the thread.
        if slug == channels.HELP or slug not in self._places:
            self._places[slug] = places.of(self.db, slug, thread_id)
        return self._places[slug]

    def _bot(self, handle: str) -> Standby | None:
        return standbys.named(self.db, handle)

    def _for_other_tasks(self, task: Task) -> Wait | None:
        if task.unmet and (lost := dependencies.lost_prerequisites(self.db, task)):
            text = in_vain(lost)
            return Wait("stranded", "waits in vain", text, "Take that out of what it waits for.", "edit", (task.id,))
        if task.unmet:
            kind, noun, others = "dependencies", "task", dependencies.unmet(self.db, task)
            if not others:
                return passing(kind, "about to be ready", "What it waited for has just been done.")
        elif task.is_waiting:
            kind, noun, others = "pieces", "subtask", subtasks.unfinished(subtasks.children(self.db, task))
        else:
            return None
        if not others:
            return passing("reservation", "waits for paths", "It waits for paths that another has reserved.")
        brief = f"waits for {len(others)} {noun}{'s' * (len(others) != 1)}"
        after = "" if task.channel or task.run_id else " It is in no project, so no bot is offered it after that."
        wait = passing(kind, brief, f"It {brief}.{after}", "tasks", *(other.id for other in others[:MAX_NAMED]))
        return wait._replace(titles=tuple(other.title for other in others[:MAX_NAMED]))

    def _of_offer(self, offer: Offer, task: Task | None) -> Wait:
        db, place = self.db, self._place(offer.channel, offer.thread_id)
        bot = db.value("SELECT handle FROM agents WHERE id = ?", (offer.offered_to,)) or "A bot"
        if offer.state == "offered":
            return passing("offered", f"{bot} is looking", f"{bot} is looking at it now.")
        if place.is_archived and (closed := self.fleet.closed(place)):
            return closed
        if offer.state not in ("waiting", "expired"):
            return _off_offer(offer.thread_id, offer.state, bot)
        if offer.state == "expired" or (not task and offer.opened_at <= self.seen.now - offers.STALE_SECONDS):
            text = f"No bot took it in {offers.STALE_SECONDS // DAY} days, so it is no longer offered."
            return Wait("stale", "too old", text, RETRY, "retry", (offer.thread_id,))
        author = db.value(
            "SELECT handle FROM messages AS m JOIN agents ON agents.id = author_id WHERE m.id = ?", (offer.thread_id,)
        )
        harness = models.split(task.model if task else None)[0]
        wait = self.fleet.for_offer(offer, author, place, harness, resources.needs_of(task))
        wait = self.fleet.with_target(wait, offer.thread_id)
        if wait.kind == "next" and (offer.retry_at or 0) > self.seen.now:
            return passing(
                "retrying", "about to be tried again", f"The run of {bot} failed, and another is about to start."
            )
        if wait.remedy in ("retry", "edit"):
            return wait._replace(subjects=(task.id if task and wait.remedy == "edit" else offer.thread_id,))
        return _or_elsewhere(wait, task) if wait.kind in ("unwatched", "no_checkout") and not place.is_seed else wait

    def _of_assigned(self, task: Task, handle: str) -> Wait:
        bot = self._bot(handle)
        if bot is None:
            return self._of_agent(task, handle)
        if any(turn.agent_id == bot.agent_id for turn in turns.on_thread(self.db, task.thread_id)):
            return passing("offered", "looking at it", f"{handle} is looking at it now.")
        place = self._place(task.channel or channels.TASKS, task.thread_id)
        if found := self.fleet.closed(place) or without_context(place) or _refused(task, bot, place):
            return found
        wait = unconfined(place, bot) or self.fleet.for_bot(bot)
        sql = f"""SELECT wake FROM deliveries INDEXED BY waking_deliveries
                  CROSS JOIN messages AS m ON m.id = message_id WHERE agent_id = ? AND {UNDELIVERED}
                  AND (m.thread_id = ? OR message_id IN (SELECT message_id FROM task_events WHERE task_id = ?))"""
        call = self.db.value(sql, (bot.agent_id, task.thread_id, task.id))
        if call == "held":
            text = f"The loop guard keeps {task.assigner} from waking {handle}."
            return Wait("loop", "held by the loop guard", text, "Resume their exchange.", "loop")
        if call or wait.kind == "unconfined":
            return wait
        text = f"{handle} was assigned this, and has not claimed it. Nothing will wake it for this again."
        advice = "Mention it in the thread, or assign another."
        if wait.kind == "cannot_run":
            text, advice = f"{text} {wait.text}", "Assign another."
        return Wait("unclaimed", "not claimed", text, advice, "place", (task.id,))

    def _of_agent(self, task: Task, handle: str) -> Wait:
        """One that no launcher wakes."""
        if bot := bot_states.of_bot(self.db, handle, self.seen):
            text = f"This waits for {handle}, which cannot run: {bot['words']}."
            return Wait("cannot_run", f"{handle} is {bot['state']}", text, "Start it.", "bot", (handle,))
        agent = agents.actor_named(self.db, handle)
        saved = self.db.value("SELECT coalesce(last_seen_at, created_at) FROM agents WHERE id = ?", (agent.id,))
        if task.run_id or self.seen.unsaved.get(agent.id, saved) > self.seen.now - AWAY_SECONDS:
            return passing("assigned", "not claimed yet", f"It waits for {handle} to claim it.")
        text = f"{handle} has been away for over an hour, and is no bot that the board can wake."
        return Wait("away", f"{handle} is away", text, "Assign another, or unassign it.", "place", (task.id,))

    def _unoffered(self, thread_id: int) -> Wait | None:
        sql = f"SELECT 1 FROM messages AS m WHERE id = ? AND created_at > ? AND {UNOFFERED}"
        if not self.db.value(sql, (thread_id, self.seen.now - offers.STALE_SECONDS)):
            return None
        place = self._place(reading.get(self.db, thread_id).channel)
        if place.area or place.channel == channels.HELP:
            wait = self.fleet.in_place(place)
            return wait if wait.needs_a_person else None
        # Elsewhere it may be plain talk, so a board with no bots says nothing of them.
        if not self.fleet.bots or any(map(place.is_watched_by, self.fleet.bots)):
            return None
        advice = "For a bot to see it, mention one, or ask in a project or in #help."
        return Wait("unwatched", "no bot watches", f"No bot watches #{place.channel}.", advice, needs_a_person=False)


def _off_offer(thread_id: int, state: str, bot: str) -> Wait:
    brief, text = _OFF_OFFER.get(state, ("not on offer", "It is not on offer to bots any more."))
    kind = state if state in _OFF_OFFER else "withdrawn"
    return Wait(kind, brief, text.format(bot=bot), RETRY, "retry", (thread_id,))


def _or_elsewhere(wait: Wait, task: Task | None) -> Wait:
    if task is None:
        return wait._replace(advice=f"{wait.advice} Or mention a bot.")
    advice = f"Move it to a project, or assign it. Or {wait.advice[0].lower()}{wait.advice[1:]}"
    return wait._replace(advice=advice, remedy="place", subjects=(task.id,))


def _refused(task: Task, bot: Standby, place: Place) -> Wait | None:
    why = {
        "old_launcher": f"its launcher is too old for the workspaces of {place.key}",
        "dedicated": f"it is dedicated to the project {bot.pool_project}",
        "outside_pool": f"it is not in the pool of {place.key}",
    }.get(place.rule_broken_by(bot) or "")
    if not why and not (needs := resources.needs_of(task)).are_met_by(bot):
        why = f"the task needs a box with {needs.in_words}"
    if not why and not bot.listens_to(task.assigner or ""):
        why = f"it takes no work from {task.assigner}"
    text = f"{bot.handle} cannot take this, since {why}."
    return Wait("barred", "cannot take it", text, "Assign another.", "place", (task.id,)) if why else None
