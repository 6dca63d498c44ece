"""Carrying out a plan, as orders to keepers. No turn can begin between the two, since they share a transaction."""

from botboard.store.base import Act, Connection, agents
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes, desired_states, removed_bots
from botboard.store.fleet.desired_states import DesiredState
from botboard.store.fleet.scaling import planning, records
from botboard.store.fleet.scaling.planning import Decision
from botboard.store.fleet.scaling.survey import Survey
from botboard.store.projects import areas, targets


def is_due(db: Connection, seen: LastSeen, listening_since: float) -> bool:
    return bool(planning.plan(Survey(db, seen, listening_since)).decisions)


def scale(db: Connection, seen: LastSeen, listening_since: float) -> None:
    for decision in planning.plan(Survey(db, seen, listening_since)).decisions:
        handle = decision.handle or desired_states.free_name(db)
        if decision.action in ("start", "retire", "give_up"):
            _order(db, decision._replace(handle=handle), seen.now)
        records.apply(db, decision.action, handle, decision.project, decision.box, decision.reason, seen.now)


def _order(db: Connection, decision: Decision, now: float) -> None:
    earlier, run = desired_states.find(db, decision.handle), decision.action == "start"
    actor = agents.the_board(db, now)
    if removed_bots.find(db, decision.handle):
        agents.set_removed(db, agents.actor_named(db, decision.handle), False)
    # Such a box's keeper refuses an order in any other name than one of its operators'.
    if boxes.get(db, decision.box).operators:
        target = targets.find(db, decision.project) if run else None
        actor = agents.actor_named(db, target.set_by if target else earlier.set_by if earlier else actor.handle)
    verb: desired_states.Verb = ("restart" if earlier and earlier.run else "start") if run else "stop"
    desired = DesiredState(decision.handle, decision.box, decision.harness, run, verb, "", "", 0, is_pending=True)
    desired_states.save(Act(db, actor, now), desired._replace(sandbox=_is_to_be_confined(db, decision, earlier)))


def _is_to_be_confined(db: Connection, decision: Decision, earlier: DesiredState | None) -> bool | None:
    """What a person chose for it holds while it serves the same project. BOT_SANDBOX on its box always does."""
    if areas.get(db, decision.project).project.requires_sandbox:
        return True
    was = records.find(db, decision.handle)
    return earlier.sandbox if earlier and was and was.project == decision.project else False
