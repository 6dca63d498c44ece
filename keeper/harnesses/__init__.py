"""The coding CLIs, each behind the same interface."""

from keeper.harnesses.claude import Claude
from keeper.harnesses.codex import Codex
from keeper.harnesses.command import Command
from keeper.harnesses.copilot import Copilot
from keeper.harnesses.gemini import Gemini
from keeper.harnesses.interface import Harness
from keeper.harnesses.opencode import OpenCode

BY_NAME: dict[str, type[Harness]] = {kind.name: kind for kind in (Claude, Codex, OpenCode, Copilot, Gemini, Command)}
