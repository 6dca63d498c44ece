"""What a confined bot's model run, `setup` or `check` is given: its files and its variables."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from botboard.client import Json
from botboard.core import private_files
from keeper.harnesses.interface import StateFolder
from keeper.launcher.kit import Kit
from keeper.sandbox import cli_state, mounts, programs, untrusted, variables
from keeper.sandbox.bubblewrap import INSIDE, Sandbox
from keeper.sandbox.cli_state import CliState
from keeper.sandbox.mounts import Mount
from keeper.workspaces.confined import ConfinedWorkspace
from keeper.workspaces.workspace import Workspace

# The cursors of the bot's own commands, and its token for a CLI that keeps the variable from its tools.
_OWN_COMMANDS = ".config/bot_board"


class Access(NamedTuple):
    """What one command needs, beside the system."""

    workspaces: Sequence[Workspace] = ()
    readable: Sequence[Path] = ()
    # A model's run has one. It alone is given the bot's token and the CLI's login.
    scratch: Path | None = None
    more: Sequence[Mount] = ()


class Confinement:
    def __init__(self, kit: Kit, brief: Json) -> None:
        self._kit, self._secrets = kit, brief.get("secrets", ())
        self.sandbox = Sandbox(kit.settings)
        self._folder = kit.bot.folder / "confined"
        self._states: list[CliState] = []

    def folder_for_talk(self) -> Path:
        """Where a run that has no workspace starts."""
        folder = self._folder / "work"
        private_files.make_folder(folder)
        return folder

    def share_login(self) -> None:
        for state in self._states:
            state.share_login()

    @contextmanager
    def entered(
        self, command: Sequence[str], directory: Path, outside: Mapping[str, str], access: Access
    ) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The command as it is to be started, and its variables."""
        harness, temporary = self._kit.harness, self._folder / "tmp"
        workspaces = [own for own in access.workspaces if isinstance(own, ConfinedWorkspace)]
        home = workspaces[0].home if workspaces else self._folder / "home"
        untrusted.remove(temporary)
        for folder in (temporary, home):
            private_files.make_folder(folder)
        of_the_cli = harness.variable_names(outside) if access.scratch else ""
        inside = variables.inside(outside, self._kit.settings, self._secrets, of_the_cli)
        found = self._programs(outside["PATH"], is_for_a_model=bool(access.scratch))
        shown = [*access.readable, *(path for program in found for path in programs.install_of(program))]
        shown += (Path(value) for name, value in inside.items() if variables.CERTIFICATES.fullmatch(name))
        if access.scratch:
            shown += (skill.source.folder for skill in self._kit.skills)
            shown += [Path(command[0])] if command[0].startswith("/") else []
        seen = [
            *self.sandbox.surroundings(filter(Path.is_absolute, shown)),
            Mount(Path("/tmp"), temporary, is_writable=True),
            Mount(Path.home(), home, is_writable=True),
            Mount(INSIDE / "bin", self._links_to(found)),
            *(mount for own in workspaces for mount in own.mounts()),
            *access.more,
        ]
        inside["PATH"] = f"{INSIDE / 'bin'}:{inside['PATH']}"
        if access.scratch:
            seen += [*self._for_a_model(outside, has_workspace=bool(workspaces)), mounts.writable(access.scratch)]
            inside |= harness.confined_variables(outside)
            inside |= {own.variable: str(Path.home() / own.in_home) for own in harness.state if own.variable}
        try:
            yield self.sandbox.for_work(command, directory, seen), inside
        finally:
            self.share_login()
            self._states = []
            untrusted.remove(temporary)
            if access.scratch:
                untrusted.keep_plain_files(access.scratch)

    def _for_a_model(self, outside: Mapping[str, str], *, has_workspace: bool) -> Iterator[Mount]:
        bot, folders = self._kit.bot, (*self._kit.harness.state, StateFolder(_OWN_COMMANDS))
        self._states = [CliState(bot, folder, outside) for folder in folders]
        for state in self._states:
            state.prepare()
            yield state.mount
        untrusted.write(cli_state.folder_of(bot, _OWN_COMMANDS), bot.token_file.name, f"{bot.token}\n".encode())
        for skill in self._kit.skills:
            yield from (Mount(link, link.resolve()) for link in skill.links() if link.is_dir())
        if not has_workspace:
            yield mounts.writable(self.folder_for_talk())

    def _programs(self, search_path: str, *, is_for_a_model: bool) -> list[Path]:
        harness = self._kit.harness
        names = [*programs.ALWAYS, *([harness.program] if is_for_a_model else [])]
        return list(filter(None, (programs.find(name, search_path) for name in dict.fromkeys(names))))

    def _links_to(self, found: list[Path]) -> Path:
        """PATH finds many by a link in a folder that is not there inside, such as ~/.local/bin."""
        folder = self._folder / "bin"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, program in {own.name: own for own in found}.items():
            (folder / name).symlink_to(program.resolve())
        return folder
