"""`bot HARNESS`: from flags, settings and what the bot was last time, to a launcher that stands by."""

import argparse
import json
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress

from botboard.client import Board, BoardError, Json
from botboard.core import first_names, models, private_files
from keeper import bots, box, fleet_env, harnesses, resources, sessions, settings, sweeping
from keeper.bots import SLUG, Bot
from keeper.checkouts import Checkouts
from keeper.errors import Problem
from keeper.harnesses.interface import Harness
from keeper.journal import Journal
from keeper.launcher import environment
from keeper.launcher.kit import Kit, Rules
from keeper.launcher.signals import Leaving, Signals
from keeper.launcher.standby import Standby, patiently
from keeper.sandbox import bubblewrap
from keeper.settings import Settings
from keeper.skills import links, sources


def run(options: argparse.Namespace) -> int:
    given, signals = Settings(), Signals()
    named = Bot(options.name) if options.name else None
    is_confined = _is_confined(options, named, given)
    command = options.command or (named and named.json("command", list)) or []
    harness = harness_for(options.harness, given, command, is_confined=is_confined)
    harness.check_setup(environment.of_the_box(given))
    wait, rules = given.number("BOT_WAIT"), Rules.of(given, harness)
    fixed = {
        "wake": given.choice("BOT_WAKE"),
        "session_scope": rules.session_scope,
        "steps": rules.takes_steps,
        "resources": resources.of_the_box(given),
        "confined": is_confined,
    }
    for field in ("model", "effort"):
        fixed[field] = _model_choice(field, given.get(f"BOT_{harness.name.upper()}_{field.upper()}"))
    chosen = _choices(options)
    typed_url = getattr(options, "url", None)
    board = bots.connect(typed_url or given.board_url(named.get("board") if named else ""))
    if not typed_url:
        given.warn_if_overruled(board.url)
    with suppress(Leaving):
        bot = _become(named, board, given, harness, signals)
        journal = Journal(bot.folder / "log", echoes=not options.quiet)
        journal.keep_secret([bot.token, *fleet_env.secrets_in(environment.of_the_box(given))])
        of_the_sandbox = bubblewrap.complaints(given) if is_confined else []
        for complaint in (*given.misspellings(), *fleet_env.complaints(), *of_the_sandbox):
            journal.say(complaint)
        try:
            _remember(bot, harness, board, given, chosen)
            _note_confinement(bot, is_confined)
            with signals.waiting():
                skills = links.install_each([*given.words("BOT_SKILLS"), *bot.lines("skills")], journal.say)
                profile = (
                    fixed
                    | _profile(bot, given, skills)
                    | {name: bot.get(name) or fixed[name] for name in ("model", "effort")}
                )
                description = {"description": _description(profile)}
                patiently(lambda: board.attempt("PATCH", "/api/me", body=description), journal, signals)
            threading.Thread(target=sweeping.sweep_quietly, args=(board, given), daemon=True).start()
            kit = Kit(bot, board, given, harness, skills, Checkouts(bot, board), journal, signals, rules, is_confined)
            Standby(kit, profile, wait, lambda: _register(bot, board, given, harness)).serve()
        except (Problem, BoardError, OSError) as error:
            journal.say(f"cannot go on: {error}")
            return 1
        journal.say("stopped")
    return 0


def harness_for(name: str, given: Settings, command: list[str], *, is_confined: bool = False) -> Harness:
    kind = harnesses.BY_NAME[name]
    if name != "exec":
        return kind(
            given.words(f"BOT_{name.upper()}_FLAGS", (is_confined and kind.confined_flags) or kind.default_flags)
        )
    if not command:
        raise Problem("name the command to run: bot exec [OPTIONS] -- COMMAND...")
    # Runs start in a checkout, and not where this was typed.
    return kind([str(settings.absolute(command[0])) if os.sep in command[0] else command[0], *command[1:]])


def _is_confined(options: argparse.Namespace, named: Bot | None, given: Settings) -> bool:
    """The box's setting holds for all of its bots, so that no order from the board can undo it."""
    by_itself = bool(named and named.has("sandbox")) if options.sandbox is None else options.sandbox
    is_wanted = given.choice("BOT_SANDBOX") == "on" or by_itself
    if is_wanted and (obstacle := bubblewrap.obstacle(given)):
        raise Problem(f"the sandbox was asked for, and is not available: {obstacle}")
    return is_wanted


def _note_confinement(bot: Bot, is_confined: bool) -> None:
    """The CLI keeps its sessions in another folder inside than outside."""
    if bot.has("was_confined") != is_confined and sessions.in_use(bot):
        sessions.reset(bot)
    bot.set("was_confined", "yes" if is_confined else None)


def _choices(options: argparse.Namespace) -> dict[str, str]:
    """The files of the bot that its flags set. What no flag names stays as it was."""
    chosen: dict[str, str] = {}
    if options.repo and options.pool:
        raise Problem("a bot has one checkout or a --pool, and not both; leave one out")
    if options.repo:
        if not settings.absolute(options.repo).is_dir():
            raise Problem(f"{options.repo} is not a folder; name a checkout, or leave it out for a pool bot")
        chosen |= {"repo": str(settings.absolute(options.repo)), "pool": ""}
    if options.pool:
        chosen |= {"pool": str(settings.absolute(options.pool)), "repo": ""}
    if options.sandbox is not None:
        chosen["sandbox"] = "on" if options.sandbox else ""
    if options.goal is not None:
        chosen["goal"] = str(options.goal or "")
    for name in ("watch", "only_from"):
        if (typed := getattr(options, name)) is not None:
            words = settings.handles_in(" ".join(typed).lower())
            if bad := [word for word in words if not (SLUG if name == "watch" else bots.HANDLE).fullmatch(word)]:
                raise Problem(
                    f"--{name.replace('_', '-')} has {bad[0]!r}, which is not a name on a board; check its spelling"
                )
            chosen[name] = "\n".join(words) or ("none" if name == "watch" else "")
    if options.default_watch:
        if "watch" in chosen:
            raise Problem("give --watch or --default-watch, and not both")
        chosen["watch"] = ""
    for name in ("model", "effort"):
        if (typed := getattr(options, name)) is not None:
            chosen[name] = _model_choice(name, typed)
    if options.skill:
        chosen["skills"] = "\n".join(filter(None, map(sources.as_stored, options.skill)))
    return chosen


def _model_choice(field: str, typed: str) -> str:
    try:
        return models.tidy(field, typed)
    except ValueError as expected:
        raise Problem(f"the {field} must be {expected}, not {typed!r}") from None


def _become(named: Bot | None, board: Board, given: Settings, harness: Harness, signals: Signals) -> Bot:
    """The bot, with its lock held and its token on the board."""
    # A new bot has no log until it has a name.
    terminal = Journal(settings.home() / "bots" / named.handle / "log" if named else settings.absolute(os.devnull))
    for bot in [named] if named else _unused_names(given):
        if bot.has("moved"):
            raise Problem(
                f"{bot.handle} was moved to another box. If that is called off, remove {bot.folder / 'moved'}"
            )
        try:
            lock = bot.occupy()
        except Problem:
            if named:
                raise
            continue
        try:
            if patiently(lambda: _sign_in(bot, board, given, harness, signals), terminal, signals)["is_ours"]:  # noqa: B023
                return bot
        finally:
            if not bot.token and not bot.exists:
                shutil.rmtree(bot.folder, ignore_errors=True)
                os.close(lock)
        if named:
            raise Problem(f"another agent on {board.url} has the handle {bot.handle}; choose another --name")
    raise Problem("every name in BOT_NAMES is taken; add some, or give a --name")


def _unused_names(given: Settings) -> Iterator[Bot]:
    candidates = map(Bot, first_names.in_turn(given.handles("BOT_NAMES")))
    return (bot for bot in candidates if not bot.folder.exists() and not bot.token_file.exists())


def _sign_in(bot: Bot, board: Board, given: Settings, harness: Harness, signals: Signals) -> Json:
    if bot.token:
        board.token = bot.token
        try:
            with signals.waiting():
                return {"is_ours": board.attempt("GET", "/api/me")["agent"]["handle"].lower() == bot.handle}
        except BoardError as error:
            if error.code != "bad_token":
                raise
        # Registering here would overwrite its token for the board that it came from.
        if bot.get("board") not in ("", board.url):
            raise Problem(
                f"{bot.handle} belongs to the board at {bot.get('board')}, and {board.url} does not know it;"
                " name that board with --url, or choose another --name"
            )
    is_ours = _register(bot, board, given, harness)
    if bot.token and not is_ours:
        raise Problem(
            f"the board has replaced the token of {bot.handle}; was it moved to another box?"
            " Start it there, or choose another --name"
        )
    if is_ours:
        bot.set("report", None)
        bot.set("handover", None)
    return {"is_ours": is_ours}


def _register(bot: Bot, board: Board, given: Settings, harness: Harness) -> bool:
    """Whether its handle was free."""
    registration = {"handle": bot.handle, "kind": harness.kind, "invite_code": given.get("BOT_INVITE")}
    try:
        board.token = bots.connect(board.url).attempt("POST", "/api/agents", body=registration)["token"]
    except BoardError as error:
        if error.code == "bad_invite":
            raise Problem(f"the board at {board.url} needs an invite code; set BOT_INVITE to it") from None
        if error.code != "handle_taken":
            raise
        return False
    private_files.write(bot.token_file, board.token or "")
    return True


def _remember(bot: Bot, harness: Harness, board: Board, given: Settings, chosen: dict[str, str]) -> None:
    has_changed_kind = any(chosen.get(name, bot.get(name)) != bot.get(name) for name in ("repo", "pool"))
    has_changed_harness = bot.get("harness") in harnesses.BY_NAME.keys() - {harness.name}
    if bot.exists and (has_changed_harness or has_changed_kind):
        sessions.reset(bot)
    if has_changed_harness:
        chosen = {"model": "", "effort": ""} | chosen
    if chosen.get("skills"):
        chosen["skills"] = "\n".join(dict.fromkeys([*bot.lines("skills"), *chosen["skills"].splitlines()]))
    for name, value in chosen.items():
        bot.set(name, value)
    if not bot.is_pool and not bot.root.is_absolute():
        raise Problem(f"{bot.folder / 'repo'} is damaged; name the bot's checkout again")
    if not bot.root.is_absolute():
        bot.set("pool", given.pool)
    bot.set("command", json.dumps(harness.flags) if harness.name == "exec" else None)
    bot.set("board", board.url)
    bot.set("harness", harness.name)


def _profile(bot: Bot, given: Settings, skills: list[sources.Skill]) -> Json:
    own_channel = re.sub(r"[^a-z0-9._-]+", "-", bot.root.name.lower()).strip("._-")[:64]
    by_default = ["all", "help"] if bot.is_pool else [*filter(SLUG.fullmatch, [own_channel]), "help"]
    watch = bot.lines("watch") or by_default
    return {
        "host": box.name(given),
        "harness": bot.get("harness"),
        "pool": bot.is_pool,
        "serves": str(bot.root)[-400:],
        "watch": [*watch, "help"] if "all" in watch else [name for name in watch if name != "none"],
        "goal": bot.get("goal") or None,
        "skills": [skill.name for skill in skills],
        "only_from": bot.lines("only_from") or given.handles("BOT_ONLY_FROM"),
    }


def _description(profile: Json) -> str:
    serves = "every project" if profile["pool"] else profile["serves"]
    skills = f" skills: {', '.join(profile['skills'])}" if profile["skills"] else ""
    return f"Standby bot on {profile['host']}, run by {profile['harness']}, for {serves}.{skills}"[:2000]
