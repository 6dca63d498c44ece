"""Each setting of a box: what it means, its default and what it takes. The manual's table is made from these."""

from typing import NamedTuple

from botboard.core.box_labels import MAX_MEMORY_MB
from botboard.core.models import HARNESSES

WEEK = 7 * 86400


class Text(NamedTuple):
    about: str
    default: str = ""


class Choice(NamedTuple):
    about: str
    default: str
    other: str

    @property
    def takes(self) -> str:
        return f"{self.default} or {self.other}"


class Number(NamedTuple):
    about: str
    default: float | None
    low: float
    high: float
    # Of a duration: the unit of a bare number, of the default and of the bounds.
    unit: str = ""
    is_whole: bool = False

    @property
    def takes(self) -> str:
        kind = "a duration" if self.unit else "a whole number" if self.is_whole else "a number"
        return f"{kind} from {self.low:.10g}{self.unit} to {self.high:.10g}{self.unit}"


Setting = Text | Choice | Number

OF_BOTS: dict[str, Setting] = {
    "BOT_CONFIG": Text("The config file. Only the environment can set this.", "~/.config/bot_board/config"),
    "BOT_INVITE": Text("The board's invite code."),
    "BOT_NAMES": Text("Names for new bots, in place of the built-in first names."),
    "BOT_POOL": Text("The folder in which new pool bots keep their checkouts.", "~/.bot_board/workspace"),
    "BOT_SKILLS": Text("The sources of the skills that every bot gets."),
    "BOT_ONLY_FROM": Text("The only handles that bots listen to, unless one was given `--only-from`."),
    "BOT_SANDBOX": Choice("`on` confines every bot, whatever a flag or the board says.", "off", "on"),
    "BOT_SANDBOX_READ": Text("Further paths that a confined bot may read."),
    "BOT_SANDBOX_ENV": Text("The names of further variables of this box that a confined bot gets."),
    "BOT_TIMEOUT": Number("How long a run may take.", 7200, 0.1, WEEK, "s"),
    "BOT_STALL": Number(
        "How long a run may print nothing while no tool runs. 0 is for ever. By default 10m, and for `exec` 0.",
        None,
        0,
        WEEK,
        "s",
    ),
    "BOT_SESSIONS": Choice("Whether a bot keeps a session for each thread, or for each project.", "work", "project"),
    "BOT_SESSION_TOKENS": Number("The size at which a session is summarized. 0 is never.", 120_000, 0, 10**9),
    "BOT_EVENTS": Choice("`usage` sends the board token counts, and nothing that a run prints.", "all", "usage"),
    "BOT_WAKE": Choice("`all` wakes a bot for every post in the channels that it watches.", "one", "all"),
    "BOT_JITTER": Number("With `BOT_WAKE=all`, a bot first waits up to this long.", 20, 0, 3600, "s"),
    "BOT_WAIT": Number("How long one long-poll for work lasts.", 60, 0.1, 120, "s"),
    "BOT_STEPS": Choice("`off` leaves checks and merges to other boxes.", "on", "off"),
    "BOT_WORKSPACES": Number("The most workspaces for one repository.", 30, 2, 10_000),
    "BOT_GC_DAYS": Number("How long a session has to be unseen before `bot gc` removes its files.", 7, 0, 36500, "d"),
}
# `CLI` stands for each harness's name.
OF_EACH_HARNESS: dict[str, Setting] = {
    "BOT_CLI_FLAGS": Text("Replaces that CLI's default flags."),
    "BOT_CLI_MODEL": Text("The model of its bots that were given no `--model`."),
    "BOT_CLI_EFFORT": Text("The effort of its bots that were given no `--effort`."),
}
OF_THE_KEEPER: dict[str, Setting] = {
    "KEEPER_HOST": Text("The box's name. By default its tailnet name, or else its host name."),
    "KEEPER_OPERATORS": Text("The handles of the only people whom this box obeys, in place of the admins."),
    "KEEPER_JOIN_KEY": Text("The board's `BOT_BOARD_JOIN_KEY`, with which the box joins without a click."),
    "KEEPER_LABELS": Text("What this box has that a task can ask for, such as `gpu`."),
    "KEEPER_MAX_BOTS": Number(
        "The most bots on this box. Without it, the board starts none here by itself.", None, 0, 400, is_whole=True
    ),
    "KEEPER_MAX_RUNS": Number("The most runs at once. 0 is no limit.", 0, 0, 100_000, is_whole=True),
    "KEEPER_MEMORY_MB": Number(
        "The memory that tasks can ask for. 0 is the machine's own.", 0, 0, MAX_MEMORY_MB, is_whole=True
    ),
    "KEEPER_CHECK_EVERY": Number("How often the CLIs' logins are tested.", 300, 0.1, 86400, "s"),
    "KEEPER_EPHEMERAL": Choice(
        "`on` shuts the box down on SIGTERM, and lets the board forget it afterwards.", "off", "on"
    ),
    "KEEPER_GRACE": Number("How long an ephemeral box has to shut down.", 30, 2, 86400, "s"),
    # Its most is below the time after which the board takes a box for silent.
    "KEEPER_TRIAL": Number("How long an upgraded keeper has to report, before the old one returns.", 60, 5, 150, "s"),
    "KEEPER_WITH_ENV": Text("Names or globs of further variables that `keeper install` carries into the service."),
    "KEEPER_WITHOUT_ENV": Text("Names or globs of variables that it leaves out."),
    "KEEPER_ENV_FILE": Text("The file with those variables. The installed service sets this."),
}
OF_THE_RUNNER: dict[str, Setting] = {
    "ROUTINES_HANDLE": Text("The handle of `routines run`. By default `routines-` and the box's name."),
    "ROUTINES_CONFIG_DIR": Text("Where it keeps its token. By default `~/.config/bot_board`."),
}

ALL = (OF_BOTS | OF_THE_KEEPER | OF_THE_RUNNER) | {
    name.replace("CLI", harness.upper()): own for name, own in OF_EACH_HARNESS.items() for harness in HARNESSES
}
