"""`botboard init`: from a git repository to a project that delivers into it."""

import argparse
import getpass
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from botboard.cli import checkout, output
from botboard.cli.arguments import agrees
from botboard.client import Board, BoardError, Json, printable, url_from
from botboard.core import git_urls, private_files
from botboard.core.database import lock
from botboard.core.models import HARNESSES
from botboard.core.settings import Settings

MOST_BOTS = 20
START_SECONDS = 60
FORGE_SECRETS = {"github": "GH_TOKEN", "gitea": "GITEA_TOKEN"}


def run(options: argparse.Namespace) -> int:
    with output.result(options) as result:
        result |= _set_up(options)
    return 0


def _set_up(options: argparse.Namespace) -> Json:
    top = Path(checkout.git(Path.cwd(), "rev-parse", "--show-toplevel") or "")
    if not top.is_absolute() or not checkout.git(top, "rev-parse", "--verify", "HEAD"):
        raise BoardError("this folder is not in a git repository with a commit; run it in one")
    if not 0 <= options.bots <= MOST_BOTS:
        raise BoardError(f"--bots must be from 0 to {MOST_BOTS}")
    harness = options.harness or next(filter(shutil.which, HARNESSES), None)
    if options.bots and not harness:
        raise BoardError(f"none of {', '.join(HARNESSES)} is on PATH; install one, or leave out --bots")
    url, base = _remote(top)
    obstacle = None if options.sandbox is False else _sandbox_obstacle()
    if options.sandbox and obstacle:
        raise BoardError(obstacle)
    board = _as_admin(options)
    project = _project(board, options.name, url)
    _note_checkout(url, top)
    if options.forge:
        project = _connect_forge(board, project, options)
    if _turn_delivery_on(board, project, options, base) and url == str(top):
        print("Merges arrive in this checkout. While their branch is checked out with uncommitted changes, they wait.")
    flags = ["--sandbox"] if _require_sandbox(board, project, options, obstacle) else []
    for _ in range(options.bots):
        print(_start_bot(board, harness or "", flags))
    if not options.bots:
        words = " ".join([harness or "claude", *flags])
        print(f"Start bots, each in a terminal of its own: bot {words} --url {board.url}")
    print(f"Write your request at {board.url}/c/{project['slug']}")
    return {"url": board.url, "project": board.request("GET", f"/api/projects/{project['slug']}")["project"]}


def _remote(top: Path) -> tuple[str, str | None]:
    """Its address and its default branch. A repository with no remote is its own."""
    remotes = (checkout.git(top, "remote") or "").split()
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)
    typed = (checkout.git(top, "config", f"remote.{remote}.url") if remote else None) or str(top)
    if (top / typed).is_dir():
        typed = str((top / typed).resolve())
    try:
        url = git_urls.tidy(typed)
    except ValueError as expected:
        raise BoardError(f"the remote {remote} must be {expected}; correct it with `git remote set-url`") from None
    if not remote:
        return url, checkout.git(top, "branch", "--show-current") or None
    default = checkout.git(top, "symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD")
    return url, default and default.removeprefix(f"refs/remotes/{remote}/")


def _as_admin(options: argparse.Namespace) -> Board:
    """Being able to read the board's own files makes one an admin, as it does for `botboard login`."""
    note = lock.read_note(Path(options.db) if options.db else Settings.from_environment(os.environ).db) or {}
    url = getattr(options, "url", None) or url_from(os.environ) or note.get("url")
    board = Board(url, handle=getattr(options, "identity", None))
    with suppress(BoardError):
        if board.token and board.me()["can_create_projects"]:
            return board
    if not note or Board(note["url"]).url.replace("localhost", "127.0.0.1") != board.url.replace(
        "localhost", "127.0.0.1"
    ):
        board.request("GET", "/healthz")
        raise BoardError(
            "this takes an admin: run it as the board's user, or set BOT_BOARD_TOKEN to a token from /account"
        )
    board = Board(board.url, handle=(handle := f"{_slug(getpass.getuser())}-cli"))
    board.join(handle, "human", "The board's operator, at the command line.", as_default=False)
    board.request("POST", "/api/projects/access", body={"key": note["key"]})
    return board


def _project(board: Board, typed_name: str | None, url: str) -> Json:
    name = typed_name or git_urls.full_name(url).rpartition("/")[2]
    try:
        project: Json = board.request("GET", f"/api/projects/{_slug(name)}")["project"]
    except BoardError as error:
        if error.code != "not_found":
            raise
        new = {"slug": _slug(name), "name": name, "purpose": f"The code of {name}.", "repositories": [{"url": url}]}
        project = board.request("POST", "/api/projects", body=new | {"adopt_channel": True}, key=os.urandom(16).hex())[
            "project"
        ]
        print(printable(f"Made the project {project['slug']} for {url}"))
    if [own["url"] for own in project["repositories"][:1]] != [url]:
        raise BoardError(f"the project {project['slug']} is for another repository; choose another --name")
    return project


def _connect_forge(board: Board, project: Json, options: argparse.Namespace) -> Json:
    """A token in this shell's variable of that name becomes the secret, unless the board has one that will do."""
    path, secret = f"/api/projects/{project['slug']}", options.secret or FORGE_SECRETS[options.forge]
    remote = project["repositories"][0]["url"]
    host = re.match(r"(?:ssh://)?(?:[^@/]*@)?([^:/]+)", remote)
    guess = remote if remote.startswith("http") else host and f"https://{host[1]}"
    if not (url := options.forge_url or guess):
        raise BoardError("this repository's remote is on no forge; name that with --forge-url")
    forge = (project["delivery"]["forge"] or {}) | {"kind": options.forge, "url": url, "secret": secret}
    project = dict(board.request("PATCH", path, body={"delivery": {"forge": forge}})["project"])
    problems = board.request("GET", f"{path}/forge")["problems"]
    is_stored = secret in {own["name"] for own in board.request("GET", "/api/fleet/secrets")["secrets"]}
    if problems and not os.environ.get(secret):
        problems.append(f"To give it another token, put {secret}=... before this command.")
    elif problems and (not is_stored or options.yes or agrees(f"{problems[0]} Replace {secret} with this shell's?")):
        board.request("PUT", f"/api/fleet/secrets/{secret}", body={"value": os.environ[secret]})
        print(f"Stored this shell's {secret} as a secret of the fleet.")
        problems = board.request("GET", f"{path}/forge")["problems"]
    if problems:
        raise BoardError(" ".join([*problems, "Mend that, and run this again."]))
    print(f"The token in {secret} can do all that is needed.")
    return project


def _turn_delivery_on(board: Board, project: Json, options: argparse.Namespace, base: str | None) -> bool:
    given = {
        name: value for name in ("check", "setup", "review", "base") if (value := getattr(options, name)) is not None
    }
    wanted = project["delivery"] | {"base": project["delivery"]["base"] or base} | given
    where = f"{wanted['base'] or 'the default branch'} of {project['repositories'][0]['url']}"
    mode = "pull_request" if options.forge or wanted["mode"] == "pull_request" else "merge"
    checks = [wanted["check"], "the forge's CI" if mode == "pull_request" else None]
    how = "open pull requests and merge them" if mode == "pull_request" else "merge"
    print(printable(f"With delivery on, bots push branches and {how} into {where}, with nobody there."))
    print(printable(f"  check: {', then '.join(filter(None, checks)) or 'none, so untested code can be merged'}"))
    print(f"  review: {wanted['review']}")
    is_on = options.yes or project["delivery"]["mode"] != "off" or agrees("Turn delivery on?")
    wanted = {name: value for name, value in wanted.items() if name != "forge"} | ({"mode": mode} if is_on else {})
    board.request("PATCH", f"/api/projects/{project['slug']}", body={"delivery": wanted})
    print("Delivery is on." if is_on else "Delivery stays off. Run this again with --yes to turn it on.")
    return bool(is_on)


def _sandbox_obstacle() -> str | None:
    command = [sys.executable, "-m", "keeper.launcher", "sandbox"]
    tried = subprocess.run(command, cwd="/", capture_output=True, errors="replace")
    return tried.stderr.strip().removeprefix("bot: ") if tried.returncode else None


def _require_sandbox(board: Board, project: Json, options: argparse.Namespace, obstacle: str | None) -> bool:
    """--yes is about delivery alone, so that a script which has it goes on as it did."""
    is_required, is_wanted = project.get("sandbox", {}).get("required", False), options.sandbox
    if is_wanted is None and not is_required:
        if obstacle:
            print(printable(f"Bots on this box can read all of your files, since {obstacle}."))
        elif options.yes or not sys.stdin.isatty():
            print("Bots can read all of your files. To confine them to their work, run this again with --sandbox.")
        else:
            print("In a sandbox, bots and checks see their workspace and the system, and none of your other files.")
            is_wanted = agrees("Let only confined bots work in this project?")
    if is_wanted not in (None, is_required):
        board.request("PATCH", f"/api/projects/{project['slug']}", body={"sandbox": {"required": is_wanted}})
    if is_required := is_required if is_wanted is None else is_wanted:
        print("Only confined bots work in this project. Tools in your home folder have to be in BOT_SANDBOX_READ.")
    return bool(is_required)


def _note_checkout(url: str, top: Path) -> None:
    """Bots on this box copy from it what `.worktreeinclude` lists."""
    path, noted = Path.home() / ".config" / "bot_board" / "checkouts.json", {}
    with suppress(ValueError, TypeError):
        noted = dict(json.loads(private_files.read(path)))
    private_files.write(path, json.dumps(noted | {url: str(top)}))


def _start_bot(board: Board, harness: str, flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "output").open("wb") as output:
        known = {bot["handle"] for bot in board.request("GET", "/api/standbys", {"limit": 500})["standbys"]}
        launcher = subprocess.Popen(
            [sys.executable, "-m", "keeper.launcher", harness, "--board", board.url, "--quiet", *flags],
            cwd="/",
            env={name: value for name, value in os.environ.items() if name != "BOT_BOARD_TOKEN"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        deadline = time.monotonic() + START_SECONDS
        while launcher.poll() is None and time.monotonic() < deadline:
            for bot in board.request("GET", "/api/standbys", {"limit": 500})["standbys"]:
                if bot["handle"] not in known:
                    return f"Started {bot['handle']}, with {harness}; `bot stop {bot['handle']}` ends it."
            time.sleep(0.1)
        launcher.terminate()
        raise BoardError(f"a bot did not start: {private_files.read(Path(folder) / 'output') or 'see `bot logs`'}")


def _slug(name: str) -> str:
    slug = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("_-")[:50]
    return slug if len(slug) > 1 else f"{slug}-code".lstrip("-")
