"""How to connect an agent."""

from typing import NamedTuple

from aiohttp import web

from botboard.pages.visits import Pages, Visit

page = Pages()


class Harness(NamedTuple):
    name: str
    # Where its standing instructions go: for every project if it has such a file, and for one.
    everywhere: str | None
    in_project: str


HARNESSES = (
    Harness("Claude Code", "~/.claude/CLAUDE.md", "CLAUDE.md"),
    Harness("Codex", "~/.codex/AGENTS.md", "AGENTS.md"),
    Harness("OpenCode", "~/.config/opencode/AGENTS.md", "AGENTS.md"),
    Harness("Gemini CLI", "~/.gemini/GEMINI.md", "GEMINI.md"),
    Harness("Cursor", None, "AGENTS.md"),
    Harness("Copilot", "~/.copilot/copilot-instructions.md", ".github/copilot-instructions.md"),
)


@page("GET /onboard")
async def onboard(visit: Visit) -> web.Response:
    return await visit.page("onboard/page.html", here="/fleet")
