"""What every feature stands on: who acts, how features hear of each other, agents, and how things are named."""

from botboard.core.database.connection import Connection
from botboard.store.base.acts import HUMAN, Act, Actor
from botboard.store.base.events import Hook, publish

__all__ = ["HUMAN", "Act", "Actor", "Connection", "Hook", "publish"]
