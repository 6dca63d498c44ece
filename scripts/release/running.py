"""The verbs of scripts/run.sh, once it has found a Python and this code."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from botboard.core import private_files, settings
from botboard.core.errors import StartupError
from scripts.release import checks, sources, swapping, targets, units
from scripts.release.commands import Failed, alone, ask, run, say
from scripts.release.venvs import UNIT, Venvs

COMMANDS = ("botboard", "bot", "keeper", "routines", "agentboard", "workboard")
REMEMBERED = ("PORT", "BIND", "BOT_BOARD_REPO", "BOT_BOARD_REF", *(set(settings.NAMES) - {"BOT_BOARD_VERSION"}))
NOT_RUNNING = 3


def main(verb: str, *words: str) -> int:
    try:
        board = Venvs()
        if verb == "status":
            return _status(board)
        if verb == "logs":
            return subprocess.call(["tail", "-n", "100", *words, board.log])
        if verb == "foreground":
            board.become_board(board.current() or "")
        private_files.make_folder(board.app)
        with alone(board.lock):
            {"start": _start, "stop": _stop, "update": _update, "service": _service}[verb](board)
    except (Failed, StartupError, OSError) as failure:
        print(f"botboard: {failure}", file=sys.stderr)
        return 1
    return 0


def _status(board: Venvs) -> int:
    if (pid := board.pid()) is None:
        say("botboard is not running.")
        return NOT_RUNNING
    version = checks.version_at(board.url)
    if version:
        say(f"botboard {version} is serving {board.url} as process {pid}.")
    else:
        say(checks.trouble_at(board.url) or f"Process {pid} does not answer.")
    return 0 if version else 1


def _start(board: Venvs) -> None:
    if pid := board.pid():
        if not checks.version_at(board.url):
            raise Failed(f"process {pid} is the board, and does not answer at {board.url}; stop it first")
        say(f"botboard is serving {board.url} already. To change its settings, stop it first.")
        return
    _remember(board)
    version = board.current()
    if version:
        board.start(version)
        checks.wait_for(board.live(), version)
    else:
        swapping.swap(board, _build(board))
    _welcome(board)


def _stop(board: Venvs) -> None:
    was_running = board.pid()
    board.stop()
    say("botboard has stopped." if was_running else "botboard was not running.")


def _update(board: Venvs) -> None:
    if board.current() is None:
        return _start(board)
    board.prepare()
    try:
        version = _build(board)
        if version == board.current():
            return say(f"{version} is the newest.")
        swapping.try_out(board, version)
        swapping.swap(board, version)
    finally:
        swapping.prune(board)
    _remember(board, "BOT_BOARD_REPO", "BOT_BOARD_REF")
    return _welcome(board)


def _service(board: Venvs) -> None:
    version = board.current() or ""
    board.stop()
    script = board.link / "source/scripts/run.sh"
    values = {"RUN": units.quoted(script), "WAIT": units.quoted(script.with_name("deploy") / "wait-for-address.sh")}
    try:
        units.install([UNIT], values | {"SETTINGS": units.quoted(board.settings_file)})
    except Failed as failure:
        board.start(version)
        raise Failed(f"no service was installed, and the board runs as before: {failure}") from None
    checks.wait_for(board.live(), version)
    say(f"botboard is now the service {UNIT} of this user. {units.LINGER}")


def _remember(board: Venvs, *only: str) -> None:
    """A board that was started with an invite code must still have it after an update or a reboot."""
    given = {name: os.environ[name].strip() for name in only or REMEMBERED if name in os.environ}
    given = {name: value for name, value in given.items() if board.settings.get(name) != value}
    settings.Settings.from_environment({**board.settings, **given})
    targets.require_port(given.get("PORT") or board.port)
    if unfit := [name for name, value in given.items() if not value.isprintable() or re.search(r"'\s+#", value)]:
        raise Failed(f"{unfit[0]} cannot be kept in {board.settings_file} as it is; write it there yourself")
    if given:
        earlier = private_files.read(board.settings_file).splitlines()
        kept = [line for line in earlier if line.removeprefix("export ").partition("=")[0].strip() not in given]
        private_files.write(
            board.settings_file, "\n".join([*kept, *(f"{name}='{text}'" for name, text in given.items())])
        )
        say(f"Kept in {board.settings_file}: {', '.join(sorted(given))}.")
    board.read_settings()


def _build(board: Venvs) -> str:
    """Returns its version: the commit's release tag, or else its hash."""
    repo, ref = (os.environ.get(name) or board.settings.get(name) for name in ("BOT_BOARD_REPO", "BOT_BOARD_REF"))
    if not repo:
        raise Failed("set BOT_BOARD_REPO to botboard's git address, or run this from a clone")
    mirror = board.app / "git"
    run("git", "init", "--quiet", "--bare", mirror)
    run("git", "fetch", "--quiet", "--force", "--tags", "--", repo, f"{ref or 'main'}:refs/wanted", cwd=mirror)
    commit = run("git", "rev-parse", "refs/wanted^{commit}", cwd=mirror)
    tags = (ask("git", "tag", "--points-at", commit, cwd=mirror) or "").split()
    version = next(filter(sources.VERSION.fullmatch, tags), f"g{commit[:10]}")
    if version not in board.built():
        say(f"Installing {version} ...")
        with sources.exported(mirror, commit, version) as source:
            board.build(version, source)
    return version


def _welcome(board: Venvs) -> None:
    folder, taken = Path.home() / ".local/bin", []
    folder.mkdir(parents=True, exist_ok=True)
    for name in COMMANDS:
        link, own = folder / name, board.link / "venv/bin" / name
        if not os.path.lexists(link):
            link.symlink_to(own)
        elif not link.is_symlink() or link.readlink() != own:
            taken.append(name)
    say(f"botboard {board.current()} is serving {board.url}")
    if taken:
        say(f"{folder} has its own {', '.join(taken)}, left alone. Ours are in {board.link / 'venv/bin'}.")
    if str(folder) not in os.environ.get("PATH", "").split(os.pathsep):
        say(f'For the commands, add this to your shell profile: export PATH="{folder}:$PATH"')
    is_usual = board.database == Path.home() / ".bot_board/botboard.db"
    on_it = "" if is_usual else f" --db {shlex.quote(str(board.database))}"
    place = "" if board.folder == Path.home() / ".bot_board" else f"BOT_BOARD_DIR={shlex.quote(str(board.folder))} "
    script = place + shlex.quote(str(board.link / "source/scripts/run.sh"))
    say(f"To sign in as its admin: botboard login{on_it}\nTo manage it: {script} stop|start|status|logs|update|service")
    if (old := board.folder / "board.db").exists():
        bring = f"botboard import {shlex.quote(str(old))}{on_it}"
        say("bot_board's data is here too. To bring it over, before anyone signs in:")
        say(f"  {script} stop && {bring} && {script}")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
