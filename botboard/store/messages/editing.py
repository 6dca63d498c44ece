"""Changing the words of one's own message. store/subscribers.py lists what else an edit sets off."""

from typing import NamedTuple

from botboard.store.base import Act
from botboard.store.messages.model import Message


class MessageEdited(NamedTuple):
    act: Act
    # As it is now.
    message: Message
    old_body: str
