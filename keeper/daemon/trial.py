"""The end of an upgrade. The old build runs the new keeper as its child, and then becomes the one that works."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from botboard.core import private_files
from keeper import fleet_env, journal
from keeper.bots import Bot
from keeper.daemon import crew, report, upgrading
from keeper.daemon.upgrading import Record
from keeper.journal import Journal
from keeper.launcher import control, environment
from keeper.settings import Settings

STEADY_SECONDS = 3
LOOK_SECONDS = 0.1
STOP_SECONDS = 10
LINES_SHOWN = 8


def main(flags: list[str]) -> None:
    given, record = Settings(), Record.saved()
    log = Journal(crew.folder() / "log", echoes="--quiet" not in flags)
    log.keep_secret(fleet_env.secrets_in(environment.of_the_box(given)))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    orders_before, folder = private_files.read(crew.state_file()), Path(record.folder)
    try:
        if not (fault := _try(record, given.number("KEEPER_TRIAL"))):
            _point_link_at(folder)
    except KeyboardInterrupt:
        _go_back(orders_before)
        return
    except OSError as error:
        fault = f"could not be run: {error}"
    if fault:
        folder, problem = Path(sys.prefix), log.masked(f"The box has gone back to its old keeper. The new one {fault}")
        log.say(problem)
        # On a full disk, the old keeper says that the trial was cut off.
        with suppress(OSError):
            record._replace(step="failed", problem=problem[: crew.MAX_PROBLEM]).save()
            _go_back(orders_before)
    else:
        log.say("upgraded")
        with suppress(OSError):
            record._replace(step="done").save()
    os.execl(folder / "bin/keeper", folder / "bin/keeper", "run", *flags)


def _try(record: Record, limit: float) -> str | None:
    """What is wrong with the new keeper."""
    report.heard_file().unlink(missing_ok=True)
    output = crew.folder() / "trial.out"
    with output.open("wb") as file:
        command = [f"{record.folder}/bin/keeper", "run", "--quiet"]
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    try:
        fault = _watch(child, record, limit)
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_SECONDS)
        child.kill()
        child.wait()
    return fault and "\n".join([fault, *journal.last_lines(output, LINES_SHOWN)])


def _watch(child: "subprocess.Popen[bytes]", record: Record, limit: float) -> str | None:
    deadline, steady_since, before = time.monotonic() + limit, time.monotonic(), None
    while child.poll() is None:
        now, phases = time.monotonic(), crew.remembered()
        # A person may have stopped one meanwhile.
        wanted = [own for own in record.bots if own in phases and phases[own].phase not in ("stopping", "stopped")]
        pids = {handle: Bot(handle).pid for handle in wanted}
        is_heard = report.heard_file().exists()
        if not (is_heard and all(pids.values()) and pids == before):
            steady_since, before = now, pids
            if now > deadline and not is_heard:
                return f"did not report within {limit:g} seconds."
            if now > deadline or any(phases[handle].phase == "given_up" for handle in wanted):
                down = next((handle for handle, pid in pids.items() if not pid), wanted[0] if wanted else "")
                lines = journal.last_lines(crew.output_of(Bot(down)), LINES_SHOWN) if down else []
                return "\n".join([f"did not keep {down or 'its bots'} up.", *lines])
        elif now - steady_since >= STEADY_SECONDS:
            return None
        time.sleep(LOOK_SECONDS)
    return f"exited with {child.returncode}."


def _point_link_at(folder: Path) -> None:
    unfinished = upgrading.link().with_suffix(".new")
    unfinished.unlink(missing_ok=True)
    unfinished.symlink_to(folder)
    unfinished.replace(upgrading.link())


def _go_back(orders_before: str) -> None:
    """The old keeper then starts each bot anew, once any run that the new build began has ended."""
    private_files.write(crew.state_file(), orders_before)
    for handle, own in crew.remembered().items():
        if own.phase == "starting":
            control.ask_to_stop(Bot(handle))


if __name__ == "__main__":
    main(sys.argv[1:])
