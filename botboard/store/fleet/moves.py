"""Moving a bot from box to box.

The old box packs it and uploads the archive, which ends the bot's token in the same commit. The new box fetches the
archive, asks for a new token, and says that it has both. Each step can be repeated, and no two boxes ever hold a token.
"""

from botboard.core.errors import Conflict, Forbidden, Refusal, quoted
from botboard.store.base import HUMAN, Act, Actor, Connection, admins, agents, names, publish, tokens
from botboard.store.fleet import boxes, desired_states, reported_bots, sandbox
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.desired_states import DesiredState
from botboard.store.wakes import standbys


def start(act: Act, typed_handle: str, to: str) -> None:
    db, handle = act.db, names.plain_handle(typed_handle).lower()
    target, desired = boxes.controlled(db, act.actor, to), desired_states.find(db, handle)
    seen = sorted((row for row in reported_bots.of_bot(db, handle) if row.harness), key=lambda row: not row.is_up)
    boxes.refuse_if_shutting_down(target)
    if not target.is_reporting(act.now):
        raise Conflict(f"The box {target.name} is silent; move {handle} to another.")
    if target.approved_by is None:
        raise Conflict(f"The box {target.name} waits for approval, and would be given {handle}'s token.")
    if desired and desired.archive:
        if not act.actor.is_admin:
            boxes.controlled(db, act.actor, desired.box)
        if desired.sandbox:
            sandbox.require(target)
        # The box that it was bound for may have died, with a token.
        admins.take_token_from(act, agents.actor_named(db, handle))
        desired_states.save(act, desired._replace(box=target.name))
        return
    standby = standbys.named(db, handle)
    seen.sort(key=lambda row: not (standby and standby.host == row.box))
    if any(row.box == target.name for row in seen) or (desired and desired.box == target.name):
        raise Conflict(f"The box {target.name} already has a bot named {handle}.")
    here = next((row for row in seen if desired and row.box == desired.box), seen[0] if seen else None)
    if desired and desired.move_to:
        moving = desired._replace(move_to=target.name)
    elif here:
        run = here.is_up or bool(desired and desired.run and here.problem_kind != "stopped_by_hand")
        moving = DesiredState(handle, here.box, here.harness, run, "move", "", "", 0, move_to=target.name)
    elif desired and db.value("SELECT 1 FROM agents WHERE handle = ?", (handle,)):
        # It has only just started, and is in no report yet.
        moving = desired._replace(verb="move", move_to=target.name)
    else:
        raise Conflict(f"No box has a bot {quoted(handle)} to move.")
    if moving.harness not in (*target.report.get("harnesses", [moving.harness]), "exec"):
        raise Conflict(f"The box {target.name} does not have {moving.harness} on its keeper's PATH.")
    if moving.sandbox or (standby and standby.is_confined):
        sandbox.require(target)
        moving = moving._replace(sandbox=True)
    if not boxes.controlled(db, act.actor, moving.box).is_reporting(act.now):
        raise Conflict(f"The box {moving.box} is silent, so it cannot pack {handle}.")
    desired_states.save(act, moving)


def drain(act: Act, name: str, to: str) -> tuple[dict[str, str], dict[str, str]]:
    """Where each bot goes, and why the others stay. Without `to`, each goes to the approved box with the most room."""
    db, box = act.db, boxes.controlled(act.db, act.actor, name)
    approved = boxes.select(db, "name != ? AND approved_by IS NOT NULL", box.name)
    others = [other for other in approved if other.takes_bots(act.now)]
    targets = [boxes.controlled(db, act.actor, to)] if to else [other for other in others if other.obeys(act.actor)]
    moved, skipped = {}, {}
    publish(db, boxes.BoxDrained(act, box.name))
    sql = "SELECT handle, harness FROM reported_bots WHERE box = ? AND state != 'moved' AND harness != '' ORDER BY 1"
    for handle, harness in db.execute(sql, (box.name,)).fetchall():
        able = [target for target in targets if harness in (*target.report.get("harnesses", [harness]), "exec")]
        try:
            if not able:
                raise Conflict(f"No other box that is approved and reporting has {harness}.")
            target = min(able, key=lambda candidate: _crowding(db, candidate))
            start(act, handle, target.name)
            moved[handle] = target.name
        except Refusal as refusal:
            skipped[handle] = str(refusal)
    for desired in desired_states.select(db, "box = ? AND run", box.name):
        if desired.handle not in (*moved, *skipped):
            skipped[desired.handle] = "It has never run, so there is nothing to move; stop it, and start it elsewhere."
    return moved, skipped


def leaving(db: Connection, keeper: Actor, handle: str, bot_token: str) -> DesiredState:
    """Only the bot's own token shows that a box really has it. Any agent can report a box with any bots on it."""
    desired = desired_states.find(db, handle)
    if desired is None or not desired.move_to:
        raise Conflict(f"{quoted(handle)} is not waiting to be packed.")
    boxes.own(db, keeper, desired.box)
    bot = agents.actor_with_token(db, tokens.digest(bot_token))
    if bot is None or bot.handle.lower() != desired.handle or bot.kind == HUMAN:
        raise Forbidden(f"`X-Bot-Token` must be the token of {desired.handle}.")
    return desired


def hand_over(act: Act, handle: str, bot_token: str, archive: str) -> None:
    desired = leaving(act.db, act.actor, handle, bot_token)
    admins.take_token_from(act, agents.actor_named(act.db, desired.handle))
    act.db.execute(
        "UPDATE wants SET box = move_to, move_to = NULL, archive = ? WHERE handle = ?", (archive, desired.handle)
    )
    desired_states.tell(act.db, desired.box, desired.move_to or "")


def arriving(db: Connection, keeper: Actor, handle: str) -> DesiredState:
    desired = desired_states.find(db, handle)
    if desired is None or not desired.archive:
        raise Conflict(f"No archive of {quoted(handle)} waits to be fetched.")
    if boxes.get(db, desired.box).keeper_id != keeper.id:
        raise Forbidden(f"Only the keeper of {desired.box} may take {desired.handle}.")
    return desired


def new_token(act: Act, handle: str) -> str:
    db, desired = act.db, desired_states.find(act.db, handle)
    if desired and desired.handle in desired_states.without_a_token(db, desired.box):
        boxes.require_approved(db, act.actor, desired.box)
    else:
        desired = arriving(db, act.actor, handle)
    return agents.rotate_token(db, agents.actor_named(db, desired.handle))


def finish(act: Act, handle: str) -> None:
    desired = arriving(act.db, act.actor, handle)
    act.db.execute("UPDATE wants SET archive = NULL WHERE handle = ?", (desired.handle,))
    desired_states.tell(act.db, desired.box)


def archives(db: Connection) -> list[str]:
    return db.column("SELECT archive FROM wants WHERE archive IS NOT NULL")


def _crowding(db: Connection, box: Box) -> tuple[float, float]:
    sql = """SELECT (SELECT count(*) FROM reported_bots WHERE box = ?1 AND state NOT IN ('stopped', 'moved'))
                  + (SELECT count(*) FROM wants WHERE move_to = ?1 OR (box = ?1 AND archive IS NOT NULL))"""
    return db.value(sql, (box.name,)) / (box.report.get("cores") or 1), -(box.report.get("mem_free_mb") or 0)
