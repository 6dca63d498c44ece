"""The boxes on which a project could get a bot for some work, however full they are, or why there is none."""

from typing import Literal, NamedTuple

from botboard.store.fleet import sandbox
from botboard.store.fleet.scaling.demand import Work
from botboard.store.fleet.scaling.survey import Host, Member, Pool, Survey, as_started_again
from botboard.store.wakes.standbys import Standby

_NO_BOXES = "No box takes bots from the board; set KEEPER_MAX_BOTS on one, or its limit on the Scaling page."


class Opening(NamedTuple):
    host: Host
    # As it would stand by.
    bot: Standby
    # The one to start again, in place of a new one.
    retired: Member | None

    @property
    def crowding(self) -> tuple[float, bool]:
        return self.host.up / self.host.max_bots, self.retired is None


class Refusal(NamedTuple):
    # Of several, the one that came nearest is told.
    nearness: int
    text: str
    # What a person would change: the task, something on a box, or a target or a limit.
    to_change: Literal["task", "box", "scaling"] = "box"
    advice: str = ""


def for_work(survey: Survey, pool: Pool, work: Work | None) -> list[Opening] | Refusal:
    """With no work, for any bot of the project's."""
    by_host: dict[Host, list[Member]] = {host: [] for host in survey.hosts.values() if host.is_open and host.max_bots}
    for member in survey.members:
        by_host.get(member.host, []).append(member)
    found = [_on(host, members, pool, work) for host, members in by_host.items()]
    openings = [own for own in found if isinstance(own, Opening)]
    refusals = (own for own in found if isinstance(own, Refusal))
    return openings or max(refusals, default=Refusal(0, _NO_BOXES, "scaling"))


def for_return(member: Member) -> list[Opening] | Refusal:
    """Its token and its sessions are on its own box."""
    host, harness = member.host, member.bot.harness
    if member.is_moving or not (host.is_open and host.max_bots):
        return Refusal(0, f"Work waits for {member.handle}, and its box {host.name} takes no bots now.")
    return _unwilling(host, member.pool) or _troubled(host, harness) or [Opening(host, member.bot, member)]


def unfitness(member: Member) -> str | None:
    """Why its project would not start it now."""
    if member.is_shut_out:
        return "the project requires a sandbox, which its box cannot give it"
    wanted = member.pool.target and member.pool.target.harness
    return f"the project wants {wanted} bots" if wanted and wanted != member.bot.harness else None


def _on(host: Host, members: list[Member], pool: Pool, work: Work | None) -> Opening | Refusal:
    wanted = {own for own in (pool.target and pool.target.harness, work and work.harness) if own}
    if len(wanted) > 1:
        text = f"Its model is for {work and work.harness}, and the project's target names another harness."
        return Refusal(9, text, "scaling")
    harnesses = [own for own in host.harnesses if wanted <= {own}]
    if not harnesses:
        return Refusal(1, f"No box that takes bots has {next(iter(wanted), 'a coding CLI')} on its PATH.")
    harness = next((own for own in harnesses if own not in host.troubles), harnesses[0])
    new = host.new_bot(pool, harness)
    if work and not work.needs.are_met_by(new):
        text = f"It needs a box with {work.needs.in_words}, and none that takes bots has that."
        return Refusal(2, text, "task", "Add such a box and give it a limit, or change what the task needs.")
    if refusal := _unwilling(host, pool):
        return refusal
    if work and not all(map(work.suits, [new, *_as_others_turned_out(new, members, pool)])):
        return Refusal(4, f"A new bot on {host.name} would not take it; see BOT_ONLY_FROM and BOT_STEPS there.")
    if refusal := _troubled(host, harness):
        return refusal
    retired = [own for own in members if own.state == "retired" and not (own.is_up or own.is_moving or own.is_braked)]
    for member in sorted(retired, key=lambda own: (own.has_failed, own.pool is not pool, own.bot.harness != harness)):
        again = as_started_again(new, member.handle, member.bot)
        if not member.is_called and (work is None or work.suits(again)):
            return Opening(host, again, member)
    return Opening(host, new, None)


def _as_others_turned_out(new: Standby, members: list[Member], pool: Pool) -> list[Standby]:
    """Launchers may have read newer settings than their keeper, and each further bot would be as useless."""
    others = (own.bot for own in members if own.state == "serving" and own.pool is pool)
    return [new._replace(only_from=bot.only_from, takes_steps=bot.takes_steps) for bot in others][:1]


def _unwilling(host: Host, pool: Pool) -> Refusal | None:
    if pool.project.requires_sandbox and (why := sandbox.obstacle(host.box)):
        return Refusal(3, f"The project requires confined bots, and the box {host.name} cannot run one: {why}.")
    operators = host.box.operators
    if operators and not (pool.target and pool.target.set_by.lower() in operators):
        return Refusal(
            3, f"The box {host.name} follows only a target that {' or '.join(operators)} has set.", "scaling"
        )
    return None


def _troubled(host: Host, harness: str) -> Refusal | None:
    trouble = host.troubles.get(harness)
    return Refusal(5, f"The board starts no {harness} bot on {host.name} for now: {trouble}.") if trouble else None
