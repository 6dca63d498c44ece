"""Asking, answering and withdrawing."""

import json
from contextlib import suppress

from botboard.core.errors import Conflict, Forbidden, Invalid, quoted
from botboard.store import admins, agents, channels, conversations, texts
from botboard.store.asks import records
from botboard.store.asks.records import Ask
from botboard.store.messages import posting, reading
from botboard.store.messages.drafts import Draft
from botboard.store.tasks.records import Act

MAX_BODY = 4000
MAX_OPTIONS = 10
MAX_OPTION = 200
MAX_OPEN = 20


def ask(act: Act, body: str, typed_options: list[str], thread: int | None) -> Ask:
    """It wakes no bot. With no thread it starts one in `help`."""
    db, body = act.db, texts.within(body, "body", MAX_BODY, required=True)
    options = list(dict.fromkeys(texts.line(option, "options", MAX_OPTION, required=True) for option in typed_options))
    if db.value("SELECT count(*) FROM asks WHERE state = 'open' AND asker_id = ?", (act.actor.id,)) >= MAX_OPEN:
        raise Conflict(f"You have {MAX_OPEN} questions open; wait for their answers, or withdraw one.")
    channel = channels.find(db, reading.get(db, thread).channel) if thread is not None else None
    if channel and channel.participants and not conversations.admits(db, channel, act.actor):
        raise Forbidden(f"Only its participants can ask in {channel.slug}.")
    text = "\n".join([body, "", *(f"{number}. {option}" for number, option in enumerate(options, start=1))]).strip()
    draft = Draft(text, None if channel else channels.HELP, thread, [], {"kind": records.KIND}, notifies={})
    message = posting.post(db, act.actor, draft, act.now)
    row = {"message_id": message.id, "thread_id": message.thread_id, "asker_id": act.actor.id}
    return records.get(db, db.insert("asks", **row, question=body, options=json.dumps(options)))


def answer(act: Act, ask_id: int, option: str, body: str) -> Ask:
    if not admins.is_verified(act.db, act.actor):
        raise Forbidden("Only a verified human can answer: an admin, or an operator of a project.")
    asked, body = _open(act, ask_id), texts.within(body, "body", MAX_BODY)
    if option and option not in asked["options"]:
        raise Invalid(f"`option` is {quoted(option)}, which this ask does not offer; answer in words with `body`.")
    if not (option or body):
        raise Invalid("The answer is empty; send an `option`, a `body` or both.")
    words = "\n\n".join(filter(None, (option, body)))
    records.close(act.db, ask_id, words, _tell(act, asked, words))
    return records.get(act.db, ask_id)


def withdraw(act: Act, ask_id: int) -> Ask:
    """If a person dismisses it, its asker is told, since it may be waiting."""
    asked = _open(act, ask_id)
    if asked["asker"] != act.actor.handle:
        if not admins.is_verified(act.db, act.actor):
            raise Forbidden("Only its asker or a verified human can withdraw an ask.")
        with suppress(Forbidden):
            _tell(act, asked, "I have dismissed this question, and no answer will come.")
    records.close(act.db, ask_id, None, None)
    return records.get(act.db, ask_id)


def _open(act: Act, ask_id: int) -> Ask:
    asked = records.get(act.db, ask_id)
    if asked["state"] != "open":
        by = f" by {asked['answered_by']}" if asked["answered_by"] else ""
        raise Conflict(f"Ask {ask_id} was {asked['state']}{by} already; say more in thread {asked['thread_id']}.")
    return asked


def _tell(act: Act, asked: Ask, words: str) -> int:
    asker = agents.actor_named(act.db, asked["asker"])
    draft = Draft(words, None, asked["message_id"], [], {"answers": asked["id"]}, notifies={asker.id: asker.handle})
    return posting.post(act.db, act.actor, draft, act.now).id
