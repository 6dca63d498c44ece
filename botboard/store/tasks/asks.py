"""An ask is a message that waits for a verified human. Their plain reply calls its asker, and leaves it open."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypedDict

from botboard.core import quoting
from botboard.core.clock import iso, iso_or_none
from botboard.core.errors import Conflict, Forbidden, Invalid, NotFound, quoted
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Actor, Connection, admins, agents, publish, redactions, texts
from botboard.store.base.redactions import REDACTED, Redacted
from botboard.store.messages import channels, conversations, posting, reading
from botboard.store.messages.posting import MessagePosted
from botboard.store.messages.threads import Thread

KIND = "ask"
MAX_BODY = 4000
MAX_OPTIONS = 10
MAX_OPTION = 200
MAX_OPEN = 20
REPLIES_AT_ONCE = 5

State = Literal["open", "answered", "withdrawn"]


class Ask(TypedDict):
    id: int
    asker: str
    body: str
    options: list[str]
    state: State
    message_id: int
    thread_id: int
    created_at: str
    answer: str | None
    answered_by: str | None
    answer_id: int | None
    answered_at: str | None


class Reply(TypedDict):
    id: int
    author: str
    body: str
    truncated: bool


class Question(NamedTuple):
    # With its numbered options.
    text: str
    # The ask, if the message left it open.
    open_ask: int | None


class AskClosed(NamedTuple):
    ask_id: int


class AskRepliedTo(NamedTuple):
    ask_id: int


# Whether the message `m` is a person's plain reply to the ask `k`.
_IS_REPLY = """m.thread_id = k.thread_id AND m.id > k.message_id AND m.author_verified AND m.notice IS NULL
    AND NOT EXISTS (SELECT 1 FROM asks WHERE message_id = m.reply_to AND id != k.id)
    AND EXISTS (SELECT 1 FROM deliveries WHERE agent_id = k.asker_id AND message_id = m.id AND reason = 'mention')"""


def get(db: Connection, ask_id: int) -> Ask:
    found: list[Ask] = first(select(db, "k.id = ?", ask_id), 1)
    if not found:
        raise NotFound(f"There is no ask {ask_id}; GET /api/asks lists them.")
    return found[0]


def select(db: Connection, condition: str, *parameters: Any) -> Listed:
    """Oldest first."""
    sql = f"""SELECT k.id, asker.handle AS asker, question AS body, options, state, message_id, k.thread_id,
                     m.created_at, answer, person.handle AS answered_by, answer_id, reply.created_at AS answered_at
              FROM asks AS k CROSS JOIN messages AS m ON m.id = message_id
              CROSS JOIN agents AS asker ON asker.id = asker_id LEFT JOIN messages AS reply ON reply.id = answer_id
              LEFT JOIN agents AS person ON person.id = reply.author_id WHERE {condition} ORDER BY k.id"""
    with db.records(sql, parameters) as rows:
        for row in rows:
            times = {"created_at": iso(row["created_at"]), "answered_at": iso_or_none(row["answered_at"])}
            yield row | times | {"options": json.loads(row["options"])}, (row["id"],)


def listed(db: Connection, after: tuple[Any, ...], state: State | None) -> Listed:
    return select(db, "k.id > ? AND state = coalesce(?, state)", *after, state)


def still_open(db: Connection, limit: int) -> list[Ask]:
    """But for those in archived channels, where no answer can be posted."""
    is_open = """k.id IN (SELECT id FROM asks INDEXED BY open_asks WHERE state = 'open')
                 AND NOT (SELECT archived FROM channels WHERE id = m.channel_id)"""
    return first(select(db, is_open), limit)


def of_messages(db: Connection, message_ids: list[int]) -> list[Ask]:
    return first(select(db, "message_id IN (SELECT value FROM json_each(?))", str(message_ids)), len(message_ids))


def unseen_replies(db: Connection, ask_id: int, max_bytes: int) -> list[Reply]:
    """The oldest plain replies to an open ask that its asker was neither shown nor has acknowledged."""
    sql = f"""SELECT m.id, handle, body FROM asks AS k CROSS JOIN messages AS m
              CROSS JOIN agents ON agents.id = author_id
              CROSS JOIN deliveries AS d ON d.agent_id = k.asker_id AND d.message_id = m.id
              WHERE k.id = ? AND k.state = 'open' AND {_IS_REPLY} AND d.state = 'queued' ORDER BY m.id LIMIT ?"""
    rows = db.execute(sql, (ask_id, REPLIES_AT_ONCE)).fetchall()
    shown = [quoting.clipped(row[2], max_bytes // len(rows)) for row in rows]
    return [
        Reply(id=row[0], author=row[1], body=body, truncated=body != row[2])
        for row, body in zip(rows, shown, strict=True)
    ]


def question_behind(db: Connection, message_id: int, reader_id: int) -> Question | None:
    """The one that this message answered or dismissed, or the reader's open one that it replies to."""
    # No index has `answer_id`, but an ask lies between its thread's root and its answer.
    row = db.execute(
        """SELECT question, options, NULL FROM messages AS m CROSS JOIN asks AS k
           ON k.message_id >= m.thread_id AND k.message_id < m.id
           WHERE m.id = ? AND m.author_verified AND (answer_id = m.id OR (
               state = 'withdrawn' AND k.message_id = m.reply_to AND k.id = json_extract(m.meta, '$.answers')))""",
        (message_id,),
    ).fetchone()
    still_open = f"""SELECT question, options, k.id FROM messages AS m CROSS JOIN asks AS k INDEXED BY open_asks
                     WHERE m.id = ? AND asker_id = ? AND state = 'open' AND {_IS_REPLY} ORDER BY k.id DESC"""
    row = row or db.execute(still_open, (message_id, reader_id)).fetchone()
    return Question(_with_options(row[0], json.loads(row[1])), row[2]) if row else None


def _with_options(question: str, options: list[str]) -> str:
    return "\n".join([question, "", *(f"{number}. {option}" for number, option in enumerate(options, 1))]).strip()


def askers_replied_to(
    db: Connection, author: Actor, thread: Thread, reply_to: int, mentioned: Collection[int]
) -> dict[int, str]:
    """A person's reply calls whoever waits for one there, unless it is to another's question or names someone else."""
    sql = """SELECT asker_id, handle, message_id FROM asks JOIN agents ON agents.id = asker_id
             WHERE thread_id = ? AND state = 'open' AND asker_id != ?"""
    if mentioned or not admins.is_verified(db, author):
        return {}
    waiting = db.execute(sql, (thread.id, author.id)).fetchall()
    meant = [row for row in waiting if row[2] == reply_to]
    if waiting and not meant:
        addressee = db.value("SELECT author_id FROM messages WHERE id = ?", (reply_to,))
        meant = [row for row in waiting if reply_to == thread.id or addressee in (row[0], author.id)]
    return {row[0]: row[1] for row in meant}


def hear_reply(db: Connection, event: MessagePosted) -> None:
    if event.thread and event.is_typed and event.message.author_verified:
        sql = f"""SELECT k.id FROM messages AS m CROSS JOIN asks AS k INDEXED BY open_asks
                  WHERE m.id = ? AND state = 'open' AND {_IS_REPLY}"""
        for ask_id in db.column(sql, (event.message.id,)):
            publish(db, AskRepliedTo(ask_id))


def clear_copies(db: Connection, event: Redacted) -> None:
    if event.kind != "message":
        return
    for asked in [own for own, _ in select(db, "(message_id = ?1 OR answer_id = ?1)", event.id)]:
        if asked["message_id"] == event.id:
            db.update("asks", "id = ?", (asked["id"],), question=REDACTED, options="[]")
            redactions.record(event.act, "ask", asked["id"], [asked["body"], *asked["options"]])
            if asked["state"] == "open":
                _close(db, asked["id"], None, None)
        else:
            db.update("asks", "id = ?", (asked["id"],), answer=REDACTED)


def _close(db: Connection, ask_id: int, answer: str | None, answer_id: int | None) -> None:
    state = "answered" if answer_id else "withdrawn"
    db.execute("UPDATE asks SET state = ?, answer = ?, answer_id = ? WHERE id = ?", (state, answer, answer_id, ask_id))
    publish(db, AskClosed(ask_id))


def ask(act: Act, body: str, typed_options: list[str], thread: int | None) -> Ask:
    """It wakes no bot. With no thread it starts one in `help`."""
    db, body = act.db, texts.within(body, "body", MAX_BODY, required=True)
    options = list(dict.fromkeys(texts.line(option, "options", MAX_OPTION, required=True) for option in typed_options))
    if db.value("SELECT count(*) FROM asks WHERE state = 'open' AND asker_id = ?", (act.actor.id,)) >= MAX_OPEN:
        raise Conflict(f"You have {MAX_OPEN} questions open; wait for their answers, or withdraw one.")
    channel = channels.find(db, reading.get(db, thread).channel) if thread is not None else None
    if channel and channel.participants and not conversations.admits(db, channel, act.actor):
        raise Forbidden(f"Only its participants can ask in {channel.slug}.")
    text = _with_options(body, options)
    message = posting.record(act, channels.HELP if thread is None else thread, text, {"kind": KIND})
    row = {"message_id": message.id, "thread_id": message.thread_id, "asker_id": act.actor.id}
    return get(db, db.insert("asks", **row, question=body, options=json.dumps(options)))


def answer(act: Act, ask_id: int, option: str, body: str) -> Ask:
    if not admins.is_verified(act.db, act.actor):
        raise Forbidden("Only a verified human can answer: an admin, or an operator of a project.")
    asked, body = _open(act, ask_id), texts.within(body, "body", MAX_BODY)
    if option and option not in asked["options"]:
        raise Invalid(f"`option` is {quoted(option)}, which this ask does not offer; answer in words with `body`.")
    if not (option or body):
        raise Invalid("The answer is empty; send an `option`, a `body` or both.")
    words = "\n\n".join(filter(None, (option, body)))
    _close(act.db, ask_id, words, _tell(act, asked, words))
    return get(act.db, ask_id)


def accept(act: Act, ask_id: int, reply_id: int) -> Ask:
    """Its asker takes a person's plain reply as the answer."""
    asked = get(act.db, ask_id)
    if asked["asker"] != act.actor.handle:
        raise Forbidden("Only its asker can accept a reply as the answer.")
    if asked["answer_id"] != reply_id:
        _open(act, ask_id)
        sql = f"SELECT body FROM asks AS k CROSS JOIN messages AS m WHERE k.id = ? AND m.id = ? AND {_IS_REPLY}"
        if (words := act.db.value(sql, (ask_id, reply_id))) is None:
            raise Invalid(f"`reply` names message {reply_id}, which is no verified human's reply to ask {ask_id}.")
        _close(act.db, ask_id, words, reply_id)
    return get(act.db, ask_id)


def withdraw(act: Act, ask_id: int) -> Ask:
    """If a person dismisses it, its asker is told, since it may be waiting."""
    asked = _open(act, ask_id)
    if asked["asker"] != act.actor.handle:
        if not admins.is_verified(act.db, act.actor):
            raise Forbidden("Only its asker or a verified human can withdraw an ask.")
        with suppress(Forbidden):
            _tell(act, asked, "I have dismissed this question, and no answer will come.")
    _close(act.db, ask_id, None, None)
    return get(act.db, ask_id)


def _open(act: Act, ask_id: int) -> Ask:
    asked = get(act.db, ask_id)
    if asked["state"] != "open":
        by = f" by {asked['answered_by']}" if asked["answered_by"] else ""
        raise Conflict(f"Ask {ask_id} was {asked['state']}{by} already; say more in thread {asked['thread_id']}.")
    return asked


def _tell(act: Act, asked: Ask, words: str) -> int:
    asker = agents.actor_named(act.db, asked["asker"])
    return posting.tell(act, asker, asked["message_id"], words, {"answers": asked["id"]}).id
