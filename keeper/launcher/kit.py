from dataclasses import dataclass

from botboard.client import Board
from keeper.bots import Bot
from keeper.checkouts import Checkouts
from keeper.harnesses.interface import Harness
from keeper.journal import Journal
from keeper.launcher.signals import Signals
from keeper.settings import Settings
from keeper.skills.sources import Skill


@dataclass(frozen=True, slots=True)
class Rules:
    """The settings that a turn goes by."""

    time_limit: float
    stall: float
    jitter: float
    session_scope: str
    session_tokens: float
    shares_events: bool
    takes_steps: bool
    workspaces: float

    @classmethod
    def of(cls, given: Settings, harness: Harness) -> "Rules":
        return cls(
            time_limit=given.number("BOT_TIMEOUT"),
            stall=given.number("BOT_STALL", harness.stall_seconds),
            jitter=given.number("BOT_JITTER"),
            session_scope=given.choice("BOT_SESSIONS"),
            session_tokens=given.number("BOT_SESSION_TOKENS"),
            shares_events=given.choice("BOT_EVENTS") == "all",
            takes_steps=given.choice("BOT_STEPS") == "on",
            workspaces=given.number("BOT_WORKSPACES"),
        )


@dataclass(frozen=True, slots=True)
class Kit:
    """What every turn of a launcher has to work with."""

    bot: Bot
    board: Board
    settings: Settings
    harness: Harness
    skills: list[Skill]
    checkouts: Checkouts
    journal: Journal
    signals: Signals
    rules: Rules
    is_confined: bool = False
