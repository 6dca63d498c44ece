from dataclasses import dataclass

from botboard.client import Board
from keeper.bots import Bot
from keeper.checkouts import Checkouts
from keeper.harnesses.interface import Harness
from keeper.journal import Journal
from keeper.launcher.signals import Signals
from keeper.settings import Settings
from keeper.skills.sources import Skill

WEEK = 7 * 86400


@dataclass(frozen=True, slots=True)
class Rules:
    """The settings that a turn goes by. docs/bots.md explains them."""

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
            time_limit=given.duration("BOT_TIMEOUT", 2 * 3600, 0.1, WEEK),
            stall=given.duration("BOT_STALL", harness.stall_seconds, 0, WEEK),
            jitter=given.duration("BOT_JITTER", 20, 0, 3600),
            session_scope=given.choice("BOT_SESSIONS", "work", "project"),
            session_tokens=given.number("BOT_SESSION_TOKENS", 120_000, 0, 10**9),
            shares_events=given.choice("BOT_EVENTS", "all", "usage") == "all",
            takes_steps=given.choice("BOT_STEPS", "on", "off") == "on",
            workspaces=given.number("BOT_WORKSPACES", 30, 2, 10_000),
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
