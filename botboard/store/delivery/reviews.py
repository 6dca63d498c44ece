"""Approving or returning a change, with comments on its lines, and which bot is asked to."""

from collections.abc import Sequence
from typing import NamedTuple

from botboard.core.clock import MINUTE
from botboard.core.errors import Conflict, Forbidden, Invalid
from botboard.store.base import Act, Connection, texts
from botboard.store.base.redactions import Redacted
from botboard.store.delivery import changes, pull_requests, returns, submitting
from botboard.store.delivery.changes import MOVING, Change, Transition
from botboard.store.messages import mentions, posting
from botboard.store.projects import areas, targets
from botboard.store.projects.areas import Project
from botboard.store.tasks import guards, lifecycle, notices, records
from botboard.store.tasks import reviews as verdicts
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import Changed
from botboard.store.tasks.reviews import Verdict
from botboard.store.wakes import batches, standbys, turns
from botboard.store.wakes.batches import Batch, BatchItem, Bots
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.standbys import Standby

MAX_COMMENTS = 50
MAX_COMMENT = 1000
MAX_PATH = 1000
# How long a change waits for another bot that stands by and cannot work, before its author reviews it.
PATIENCE_SECONDS = 10 * MINUTE
# And for one that the board may be starting, where the project wants more than one.
NEW_BOT_SECONDS = MINUTE


class Comment(NamedTuple):
    path: str
    # Negative for a line that was removed.
    line: int
    body: str


def decide(act: Act, task_id: str, verdict: Verdict, body: str, head: str, comments: Sequence[Comment]) -> Changed:
    """`head` is the commit that the reviewer looked at, if they say."""
    db, task = act.db, guards.current(act, task_id, None)
    change = changes.find(db, task.id)
    if head and not (change and (change.head or "").startswith(head)):
        raise Conflict(f"The change of {task.id} has another head now; look at it again.")
    if change and task.status == "review" and changes.delivering_project(db, task):
        for comment in comments:
            add_comment(act, task.id, change.head or "", comment)
    elif comments:
        raise Conflict(f"The task {task.id} has no change under review, so its lines take no `comments`.")
    body = texts.within(body, "body", lifecycle.MAX_NOTE)
    return judge(db, act, task, verdict, body) or verdicts.decide(act, task.id, None, verdict, body)


def judge(db: Connection, act: Act, task: Task, verdict: Verdict, body: str) -> Changed | None:
    change, project = changes.find(db, task.id), changes.delivering_project(db, task)
    if not (change and project and change.stage in MOVING):
        return None
    is_human = _require_reviewer(act, task, change, project)
    if change.stage != "reviewing" and (verdict == "accept" or not is_human):
        raise guards.refusal(act, task, f"its change is {change.stage}, and takes no review now")
    unsent = "task_id = ? AND author = ? AND message_id IS NULL"
    rows = db.execute(
        f"SELECT path, line, body FROM line_comments WHERE {unsent} ORDER BY path, abs(line)",
        (task.id, act.actor.handle),
    )
    details = "\n\n".join(filter(None, [body, *(_in_words(Comment(*row)) for row in rows.fetchall())]))
    if verdict == "accept":
        changed = _approve(act, task, change, details)
    elif details:
        pull_requests.spend_approvals(db, task.id)
        changed = returns.send_back(
            act, task, change, project, f"{act.actor.handle} reviewed it, and asks for changes.", details
        )
    else:
        raise Invalid("`body` is empty; tell its author what to change.")
    db.update("line_comments", unsent, (task.id, act.actor.handle), message_id=changed.message_id)
    facts = {"head": change.head or "", "reviewer": act.actor.handle, "is_author": act.actor.handle in change.authors}
    kind = "approve" if verdict == "accept" else "return"
    db.insert("reviews", message_id=changed.message_id, task_id=task.id, is_human=is_human, verdict=kind, **facts)
    if set(mentions.resolve(db, body).values()) - ({task.assignee} if verdict == "return" else set()):
        notices.pass_mentions_on(act, task, body)
    if verdict == "accept" and not changes.awaited(db, change, project):
        changes.apply(db, change, Transition.QUEUE, act.now)
        submitting.end_turns_on(act, task, f"{act.actor.handle} approved it")
    return changed


def add_comment(act: Act, task_id: str, head: str, comment: Comment) -> None:
    """It waits for its author's verdict, and is sent with that."""
    db, task = act.db, guards.current(act, task_id, None)
    change, project = changes.find(db, task.id), changes.delivering_project(db, task)
    if not (change and project and change.stage in MOVING and change.head == head):
        raise Conflict(f"That commit of {task.id} is not under review any more; look at it again.")
    _require_reviewer(act, task, change, project)
    unsent = "SELECT count(*) FROM line_comments WHERE task_id = ? AND author = ? AND message_id IS NULL"
    if db.value(unsent, (task.id, act.actor.handle)) >= MAX_COMMENTS:
        raise Conflict(f"A review has at most {MAX_COMMENTS} comments on lines; say the rest in its text.")
    tidy = {"path": comment.path[:MAX_PATH], "body": texts.within(comment.body, "body", MAX_COMMENT, required=True)}
    db.insert("line_comments", task_id=task.id, head=head, author=act.actor.handle, line=comment.line, **tidy)


def remove_comment(act: Act, comment_id: int) -> None:
    sql = "DELETE FROM line_comments WHERE id = ? AND author = ? AND message_id IS NULL"
    act.db.execute(sql, (comment_id, act.actor.handle))


def assign(db: Connection, idle: Bots, at_work: Bots, now: float) -> list[Batch]:
    """To a bot that had no part in it. If the project has none, a fresh session of an author's reviews."""
    assigned: dict[int, Batch] = {}
    for change in changes.maybe_for_a_bots_review(db, now):
        if len(assigned) in (len(idle()), batches.MAX_BATCHES_IN_A_PASS):
            break
        task = records.get(db, change.task_id)
        project = changes.delivering_project(db, task)
        if not project or changes.awaited(db, change, project) != "bot" or holds.on(db, now, project=project.slug):
            continue
        if any(turn.cause == "review" or turn.handle == task.assignee for turn in turns.on_thread(db, task.thread_id)):
            continue
        item = batches.item_for(db, "review", task)
        able = [bot for bot in idle() if may_review(bot, change, item)]
        others = [bot for bot in able if bot.handle not in change.authors]
        if able and not others and _has_another(db, change, item, at_work, now):
            continue
        if free := [bot for bot in others or able if bot.agent_id not in assigned]:
            bot = min(
                free,
                key=lambda own: (own.handle == task.assignee, own.agent_id == change.last_bot, own.last_turn_at or 0),
            )
            assigned[bot.agent_id] = Batch(bot, [item], is_full=True)
    return list(assigned.values())


def clear_copies(db: Connection, event: Redacted) -> None:
    """A message that sent a change back has its comments, or the end of its check's log."""
    if event.kind == "message":
        db.execute("DELETE FROM line_comments WHERE message_id = ?", (event.id,))
        of_its_task = "SELECT id FROM tasks WHERE thread_id = (SELECT thread_id FROM messages WHERE id = ?)"
        db.execute(f"UPDATE checks SET log = '' WHERE task_id IN ({of_its_task})", (event.id,))
    elif event.kind == "task":
        db.execute("DELETE FROM diffs WHERE task_id = ?", (event.fields["id"],))


def may_review(bot: Standby, change: Change, item: BatchItem) -> bool:
    return change.may_be_run_by(bot) and item.place.suits(bot) and bot.listens_to(item.root.author)


def _has_another(db: Connection, change: Change, item: BatchItem, at_work: Bots, now: float) -> bool:
    """One that had no part in it, and is worth waiting for."""

    def is_another(bot: Standby) -> bool:
        return bot.handle not in change.authors and may_review(bot, change, item)

    target = targets.find(db, change.project)
    if target and target.max_bots > 1 and now <= change.since + NEW_BOT_SECONDS:
        return True
    is_patient = now <= change.since + PATIENCE_SECONDS
    return any(map(is_another, at_work())) or any(
        is_another(bot) and (is_patient or _is_between_turns(db, bot, now))
        for bot in standbys.select(db, "launcher IS NOT NULL")
    )


def _is_between_turns(db: Connection, bot: Standby, now: float) -> bool:
    sql = "SELECT ended_at > ? AND outcome = 'ok' FROM turns WHERE agent_id = ? ORDER BY id DESC"
    return bool(db.value(sql, (now - MINUTE, bot.agent_id)))


def _require_reviewer(act: Act, task: Task, change: Change, project: Project) -> bool:
    """Whether it is a person."""
    turn = turns.running(act.db, act.actor.id)
    if turn and turn.cause == "review" and not turn.is_cut and turn.message_id == task.thread_id:
        return False
    if act.actor.handle in change.authors:
        raise Forbidden(f"You are an author of {task.id}, so another has to review it.")
    if not areas.can_manage(act.db, act.actor, project):
        raise Forbidden(
            "Only the bot that was asked to review it, or a manager of its project, can approve or return it."
        )
    return True


def _approve(act: Act, task: Task, change: Change, details: str) -> Changed:
    opening = f"Approved {(change.head or '')[:12]}."
    message = posting.record(act, task.thread_id, f"{opening}\n\n{details}".strip(), {"task": task.id})
    return records.change(act, task, "approve", opening, message.id)


def _in_words(comment: Comment) -> str:
    where = f"{comment.path}:{abs(comment.line)}".replace("`", "'").replace("\n", " ")
    return f"`{where}`{' (a line that was removed)' if comment.line < 0 else ''}: {comment.body}"
