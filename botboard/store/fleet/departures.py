"""Ephemeral boxes, such as pods: joining by the board's key, shutting down, and leaving the fleet for good."""

from collections.abc import Iterator

from botboard.core.errors import Conflict
from botboard.store.base import Act, Actor, Connection, agents
from botboard.store.delivery import steps
from botboard.store.fleet import boxes, desired_states, removals
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.removals import Plan
from botboard.store.fleet.scaling import records as scaled_bots
from botboard.store.tasks import records
from botboard.store.tasks.model import Transition
from botboard.store.wakes import dismissals, standbys, turns

# Three of a keeper's reports. Until then, another that asks for its name may be a second box with the same one.
NAME_KEPT_SECONDS = 45


def join_by_key(db: Connection, typed_name: str, caller: Actor | None, now: float) -> tuple[str, str | None]:
    """As `boxes.join`. A box that comes back without its files takes its name over, and its former bots go."""
    board, box = Act(db, agents.the_board(db, now), now), boxes.find(db, typed_name)
    if box and not (caller and caller.id == box.keeper_id):
        if box.approved_by and not box.is_ephemeral:
            raise Conflict(f"The box name {box.name} is that of a lasting box; set KEEPER_HOST to another.")
        if box.approved_by and not box.has_left and now - box.reported_at < NAME_KEPT_SECONDS:
            raise Conflict(f"Another keeper has just reported as {box.name}; wait, or set KEEPER_HOST to another.")
        if box.approved_by:
            _remove_bots(board, box, f"{box.name} came back without its files")
        boxes.delete(db, box.name)
    token = None
    if caller is None or caller.kind != boxes.KEEPER:
        caller = _former_keeper(db, boxes.valid_name(typed_name))
        token = agents.rotate_token(db, caller) if caller else None
    if caller:
        agents.set_removed(db, caller, False)
    handle, first_token = boxes.admit(db, typed_name, caller, board.actor.handle, now)
    # In case it dies before its first report.
    sql = "UPDATE boxes SET report = json_object('is_ephemeral', json('true')) WHERE name = ? AND report = '{}'"
    db.execute(sql, (boxes.valid_name(typed_name),))
    return handle, token or first_token


def follow_report(db: Connection, name: str, now: float) -> None:
    box = boxes.get(db, name)
    if box.approved_by and box.phase == "ending_runs":
        for bot in _bots_of(db, box):
            if turn := turns.running(db, bot.id):
                # So that the run uses none of its work's tries.
                turns.cut(db, turn, "retry", f"its box {box.name} is shutting down", now)
    _hand_work_on(db, box, now)


def absent(db: Connection, now: float) -> list[str]:
    """The ephemeral boxes that have left, or have missed their reports."""
    sql = f"""SELECT name FROM boxes WHERE (reported_at <= ? OR {boxes.HAS_LEFT})
              AND json_extract(report, '$.is_ephemeral')"""
    return db.column(sql, (now - boxes.REPORT_SECONDS,))


def follow_absence(db: Connection, name: str, gone_before: float | None, now: float) -> list[Plan]:
    """Returns the bots that it removed. With no time, the board has not been listening for long enough to tell."""
    if (box := boxes.find(db, name)) is None:
        return []
    if gone_before is None or box.reported_at > gone_before:
        _hand_work_on(db, box, now)
        return []
    board = Act(db, agents.the_board(db, now), now)
    removed = _remove_bots(board, box, f"its box {box.name} is gone") if box.approved_by else []
    # Either needs a person, who is told of it for as long as the box is there.
    if not (box.unsaved or desired_states.select(db, "box = ? AND archive IS NOT NULL", box.name)):
        boxes.delete(db, box.name)
        keeper = agents.actor_named(db, box.keeper)
        if keeper.kind == boxes.KEEPER and not boxes.select(db, "keeper_id = ?", keeper.id):
            agents.set_removed(db, keeper, True)
    return removed


def _hand_work_on(db: Connection, box: Box, now: float) -> None:
    """All that it had is saved, so nothing need wait to see whether it comes back."""
    if not (box.approved_by and box.has_left) or box.unsaved:
        return
    board = Act(db, agents.the_board(db, now), now)
    for bot in _bots_of(db, box):
        for task in dismissals.tasks_to_release(db, bot):
            if task.status == "in_progress" and not task.is_waiting:
                why = f"The box {box.name} has shut down, after saving what {bot.handle} had done."
                records.apply(board, records.get(db, task.id), Transition.RELEASE, why)


def _remove_bots(board: Act, box: Box, why: str) -> list[Plan]:
    db, removed = board.db, []
    for bot in list(_bots_of(db, box)):
        steps.give_up_unpushed(board, bot, f"It was never pushed, and {why}.")
        harness = standbys.get(db, bot).harness
        removed.append(removals.carry_out(board, Plan(bot.handle, box.name, harness, box, bot, None, [], None)))
        scaled_bots.keep_name(db, bot.handle, box.name, board.now)
    db.execute("DELETE FROM wants WHERE box = ? AND archive IS NULL", (box.name,))
    return removed


def _bots_of(db: Connection, box: Box) -> Iterator[Actor]:
    """A box may report any name, so only those count that themselves said they were there, and have not moved."""
    sql = """SELECT handle FROM reported_bots WHERE box = ?1 AND state != 'moved'
             UNION SELECT handle FROM wants WHERE box = ?1"""
    for handle in db.column(sql, (box.name,)):
        standby, desired = standbys.named(db, handle), desired_states.find(db, handle)
        if standby and standby.host == box.name and not (desired and (desired.box != box.name or desired.archive)):
            yield agents.actor_named(db, handle)


def _former_keeper(db: Connection, name: str) -> Actor | None:
    """So that a pod which is made anew each day does not leave an agent behind each time."""
    sql = "SELECT handle FROM agents WHERE handle = ? AND kind = ? AND id NOT IN (SELECT keeper_id FROM boxes)"
    handle = db.value(sql, (f"keeper-{name}", boxes.KEEPER))
    return agents.actor_named(db, handle) if handle else None
