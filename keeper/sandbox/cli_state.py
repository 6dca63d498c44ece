"""A confined bot's own copy of its CLI's folders.

The user's own hold hooks, MCP servers and plugins, which their sessions run, so those are never mounted. Settings are
copied in before each run, and nothing is copied back but a login's tokens.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from botboard.core import private_files
from keeper.bots import Bot
from keeper.harnesses.interface import StateFolder
from keeper.sandbox import untrusted
from keeper.sandbox.mounts import Mount

_RENEWED = re.compile(r"(access|refresh|id)_?(token)?|last_refresh|\w*expir\w+", re.IGNORECASE)
_TOKEN = re.compile(r"[\w.~+/=:-]{1,16000}", re.ASCII)


def folder_of(bot: Bot, in_home: str) -> Path:
    return bot.folder / "confined" / "state" / in_home


class CliState:
    def __init__(self, bot: Bot, folder: StateFolder, environment: Mapping[str, str]) -> None:
        self._folder, self._own = folder, folder_of(bot, folder.in_home)
        self.users = Path(environment.get(folder.variable) or Path.home() / folder.in_home)
        self.mount = Mount(Path.home() / folder.in_home, self._own, is_writable=True)
        # The login as both last had it. It is kept in a file, so that one renewed just before a crash is not lost.
        self._agreed = bot.folder / "confined" / "login"

    def prepare(self) -> None:
        private_files.make_folder(self._own)
        self._own.chmod(0o700)
        self.share_login()
        for name in filter(None, (*self._folder.settings, self._folder.login)):
            if (self.users / name).is_file():
                untrusted.write(self._own, name, (self.users / name).read_bytes())
            else:
                untrusted.remove(self._own / name)
        if self._folder.login:
            untrusted.write(self._agreed.parent, self._agreed.name, untrusted.read(self._own, self._folder.login))

    def share_login(self) -> None:
        """A refresh token works once, so whichever side has renewed the login hands it to the other."""
        if not (name := self._folder.login):
            return
        with suppress(OSError, ValueError, RecursionError):
            agreed, users = self._agreed.read_bytes(), (self.users / name).read_bytes()
            if users != agreed:
                private_files.write(self._own / name, users)
                private_files.write(self._agreed, users)
            elif (own := untrusted.read(self._own, name)) != agreed:
                before = json.loads(users)
                if (after := _renewed(before, json.loads(own))) != before:
                    content = json.dumps(after, indent=2).encode()
                    private_files.write((self.users / name).resolve(), content)
                    private_files.write(self._agreed, content)


def _renewed(users: object, own: object, name: str = "") -> object:
    """The user's login with the bot's tokens and times. No key is added, since some would name a command."""
    if isinstance(users, dict) and isinstance(own, dict):
        return {key: _renewed(value, own.get(key), key) for key, value in users.items()}
    is_plain = isinstance(own, str | int | float) and type(own) is type(users) and _TOKEN.fullmatch(str(own))
    return own if is_plain and _RENEWED.fullmatch(name) else users
