"""No check runs before a manager approved that very version: with the button, or with a plain yes in its thread."""

import re

from botboard.core import addresses
from botboard.core.errors import Conflict, Forbidden, Invalid, NotFound
from botboard.store.base import HUMAN, Act, Actor, Connection, agents, publish
from botboard.store.messages import posting, reading
from botboard.store.messages.model import Message
from botboard.store.projects import administration
from botboard.store.routines import records
from botboard.store.routines.records import Routine

_YES = r"yes|yep|yeah|approved?|i approve|lgtm|go ahead"
_POLITE = r"ok|okay|sure|please|thanks|thank you|looks good|do it|enable it"
_SECOND_THOUGHTS = re.compile(r"\b(no|nope|not|never|don.?t|wait|stop|hold|cancel|back)\b", re.IGNORECASE)


def is_plain_yes(body: str) -> bool:
    """Nothing but assent. A mention may stand before or after it."""
    words = " ".join(re.sub(r"(?<!\S)@[\w.-]+|[.,!]", " ", body).lower().split())
    return len(words) < 80 and bool(re.fullmatch(rf"(({_POLITE}) )*({_YES})( ({_YES}|{_POLITE}))*", words))


def is_manager(db: Connection, person: Actor | None, admin_project: str) -> bool:
    return bool(person and person.kind == HUMAN and administration.is_editor(db, person, admin_project))


def give(act: Act, routine: Routine, version: int, admin_project: str) -> None:
    """The button. It is said in the thread too, so that the bot that wrote the version wakes and can cite it."""
    if not is_manager(act.db, act.actor, admin_project):
        raise Forbidden(f"Only a human who manages the project {admin_project} can approve a routine.")
    _require_current(routine, version)
    if routine.approver is None:
        author = agents.actor_named(act.db, routine.author)
        body, meta = f"I approved version {version} of {routine.link}.", {"routine": routine.id, "approves": version}
        if author.kind == HUMAN:
            said = posting.record(act, routine.announcement_id, body, meta)
        else:
            said = posting.tell(act, author, routine.announcement_id, f"@{author.handle} {body}", meta)
        _record(act.db, routine, act.actor.handle, said.id)


def require(act: Act, routine: Routine, cited: int | None, version: int | None, admin_project: str) -> None:
    """For a test, or to enable it."""
    if version is not None:
        _require_current(routine, version)
    if cited is not None:
        if cited != routine.approval_id:
            yes = _valid_yes(act.db, routine, cited, admin_project)
            if routine.approver is None:
                _record(act.db, routine, yes.author, yes.id)
        later = (
            "SELECT body FROM messages INDEXED BY messages_by_thread WHERE thread_id = ? AND id > ? AND author_verified"
        )
        if any(map(_SECOND_THOUGHTS.search, act.db.column(later, (routine.thread_id, cited)))):
            raise Invalid(f"`approved_by` is message {cited}, which may have been taken back since; ask for a new yes.")
    elif act.actor.kind != HUMAN:
        given = (
            f"message {routine.approval_id}"
            if routine.approval_id
            else f"a manager's yes in thread {routine.thread_id}"
        )
        raise Invalid(f"`approved_by` is missing; send the id of {given}.")
    elif routine.approver is None:
        # Unless there is no doubt which version they mean, a bot may have stored another since they read it.
        approved = records.last_approved(act.db, routine)
        sql = "SELECT author FROM routine_versions WHERE routine_id = ? AND version > ? AND author != ?"
        other = act.db.value(sql, (routine.id, approved[0] if approved else 0, act.actor.handle))
        if version is None and routine.version > 1 and other:
            raise Invalid(
                f"{other} had a hand in version {routine.version}; read it, and send its number as `version`."
            )
        _record(act.db, routine, act.actor.handle, None)


def _require_current(routine: Routine, version: int) -> None:
    if version != routine.version:
        raise Conflict(f"The routine is at version {routine.version} by now, and not {version}; read that one first.")


def _record(db: Connection, routine: Routine, approver: str, message_id: int | None) -> None:
    sql = "UPDATE routine_versions SET approver = ?, approval_id = ? WHERE routine_id = ? AND version = ?"
    db.execute(sql, (approver, message_id, routine.id, routine.version))
    publish(db, records.RoutineChanged(routine.id))


def _valid_yes(db: Connection, routine: Routine, message_id: int, admin_project: str) -> Message:
    try:
        yes = reading.get(db, message_id)
    except NotFound:
        raise Invalid(f"`approved_by` is message {message_id}, which does not exist.") from None
    if flaw := _flaw(db, routine, yes, admin_project):
        raise Invalid(
            f"`approved_by` is message {yes.id}, which {flaw}. Ask for a plain yes to version {routine.version}"
            f" in thread {routine.thread_id}, or for the Approve button at {addresses.routine(routine.id)}."
        )
    return yes


def _flaw(db: Connection, routine: Routine, yes: Message, admin_project: str) -> str | None:
    author = agents.actor_named(db, yes.author)
    if yes.thread_id != routine.thread_id:
        return "is not in the routine's thread"
    if not (yes.author_verified and is_manager(db, author, admin_project)):
        return f"is not by a human who manages the project {admin_project}"
    if not is_plain_yes(yes.body):
        return "is not a plain yes"
    theirs = "FROM messages INDEXED BY messages_by_thread WHERE thread_id = ? AND author_id = ?"
    wrote_last = db.value(f"SELECT max(id) {theirs} AND id < ?", (yes.thread_id, author.id, yes.id)) or 0
    # Of every routine that was asked for in this thread.
    announced = db.column(
        """SELECT announcement_id FROM routine_versions JOIN routines ON id = routine_id
           WHERE thread_id = ? AND announcement_id < ? ORDER BY 1""",
        (yes.thread_id, yes.id),
    )
    answers_another = yes.reply_to in announced[:-1] and yes.reply_to != yes.thread_id
    if announced[-1:] != [routine.announcement_id] or answers_another:
        return "answers another version"
    if sum(message_id > wrote_last for message_id in announced) > 1:
        return "came after more than one version was announced, so only the button counts"
    if wrote_last > routine.announcement_id and _SECOND_THOUGHTS.search(reading.get(db, wrote_last).body):
        between = "SELECT 1 FROM messages WHERE thread_id = ? AND id > ? AND id < ? AND instr(body, '?')"
        if db.value(between, (yes.thread_id, wrote_last, yes.id)):
            return "came after a no and another question, so only the button counts"
    return None
