"""Where each coding CLI keeps its instructions, MCP servers, skills and hooks, and what goes into them."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from botboard.cli.connect import hooks
from botboard.cli.connect.additions import Addition
from botboard.core import assets

KINDS = {"claude": "claude-code"}
# What a launcher sets. Codex hands an MCP server only the variables that it is told to.
PASSED_ON = ["BOT_TURN", "BOT_BOARD_URL", "BOT_BOARD_HANDLE", "BOT_BOARD_TOKEN"]


class Layout(NamedTuple):
    # The first that exists is used, since a CLI that finds one of them reads no other. With none, the last is made.
    instructions: list[Path]
    mcp: list[Path]
    skills: Path
    hooks: Path


def for_user(cli: str) -> Layout:
    home = Path.home()
    shared = home / ".agents/skills"
    match cli:
        case "claude":
            own, state = _folder("CLAUDE_CONFIG_DIR", home / ".claude"), _folder("CLAUDE_CONFIG_DIR", home)
            return Layout([own / "CLAUDE.md"], [state / ".claude.json"], own / "skills", own / "settings.json")
        case "codex":
            own = _folder("CODEX_HOME", home / ".codex")
            read = [own / "AGENTS.override.md", own / "AGENTS.md"]
            return Layout(read, [own / "config.toml"], shared, own / "hooks.json")
        case "opencode":
            own = _folder("XDG_CONFIG_HOME", home / ".config") / "opencode"
            read = [own / "AGENTS.md", home / ".claude/CLAUDE.md", own / "AGENTS.md"]
            return Layout(read, [own / "opencode.jsonc", own / "opencode.json"], shared, own / "plugins/botboard.js")
        case "copilot":
            own = _folder("COPILOT_HOME", home / ".copilot")
            read = [own / "copilot-instructions.md"]
            return Layout(read, [own / "mcp-config.json"], shared, own / "hooks/botboard.json")
        case "gemini":
            own = _folder("GEMINI_CLI_HOME", home) / ".gemini"
            return Layout([own / "GEMINI.md"], [own / "settings.json"], shared, own / "settings.json")
    return Layout([], [home / ".cursor/mcp.json"], shared, home / ".cursor/hooks.json")


_IN_A_PROJECT = {
    "claude": ("CLAUDE.md .claude/CLAUDE.md AGENTS.md CLAUDE.md", ".mcp.json", ".claude/settings.json"),
    "codex": ("AGENTS.override.md AGENTS.md", ".codex/config.toml", ".codex/hooks.json"),
    "opencode": ("AGENTS.md CLAUDE.md AGENTS.md", "opencode.jsonc opencode.json", ".opencode/plugins/botboard.js"),
    "copilot": ("AGENTS.md .github/copilot-instructions.md", ".github/mcp.json", ".github/hooks/botboard.json"),
    "gemini": ("GEMINI.md", ".gemini/settings.json", ".gemini/settings.json"),
    "cursor": ("AGENTS.md", ".cursor/mcp.json", ".cursor/hooks.json"),
}


def for_project(cli: str, root: Path) -> Layout:
    instructions, mcp, hooks_file = ([root / name for name in names.split()] for names in _IN_A_PROJECT[cli])
    return Layout(instructions, mcp, root / (".claude/skills" if cli == "claude" else ".agents/skills"), hooks_file[0])


def pieces_of(cli: str, layout: Layout, program: str, url: str) -> list[Addition]:
    guides, additions = assets.TEMPLATES / "guides", []
    if layout.instructions:
        additions.append(
            Addition("the standing paragraph", "paragraph", _chosen(layout.instructions), [], paragraph(url))
        )
    keys, entry = _mcp_entry(cli, program, ["mcp", cli, "--url", url])
    additions.append(
        Addition("the MCP server", "table" if cli == "codex" else "member", _chosen(layout.mcp), keys, entry)
    )
    if cli in ("opencode", "copilot"):
        additions.append(Addition("the hooks", "file", str(layout.hooks), [], hooks.settings(cli, program, url)))
    else:
        if cli == "cursor":
            additions.append(Addition("the hooks", "member", str(layout.hooks), ["version"], 1))
        for event, item in hooks.entries(cli, program, url).items():
            additions.append(Addition("the hooks", "item", str(layout.hooks), ["hooks", event], item))
    for source in sorted((guides / "skills").rglob("*.*")):
        if source.suffix in (".md", ".py"):
            target = layout.skills / source.relative_to(guides / "skills")
            additions.append(Addition("a skill", "file", str(target), [], source.read_text(encoding="utf-8")))
    return additions


def paragraph(url: str) -> str:
    return (assets.TEMPLATES / "guides" / "connected.md").read_text(encoding="utf-8").strip().replace("BOARD_URL", url)


def left_to_a_person(cli: str, is_project: bool) -> str | None:
    match cli:
        case "codex":
            folder = " It reads a project's settings only once you trust the folder." if is_project else ""
            return f"Codex skips hooks until you trust them: start it, enter /hooks, and trust botboard's.{folder}"
        case "claude" if is_project:
            return "Claude Code will ask whether to trust this folder and its MCP server; say yes to both."
        case "gemini" | "copilot" if is_project:
            return f"{cli.capitalize()} uses a project's hooks and MCP servers only once you trust the folder."
        case "cursor":
            rule = "" if is_project else " It has no file for standing instructions: paste them from /onboard."
            return f"Cursor may ask you to enable the MCP server. botboard was never tested with Cursor itself.{rule}"
    return None


def _mcp_entry(cli: str, program: str, words: list[str]) -> tuple[list[str], dict[str, Any]]:
    started = {"command": program, "args": words}
    match cli:
        case "codex":
            return ["mcp_servers", "botboard"], started | {
                "env_vars": PASSED_ON,
                "default_tools_approval_mode": "approve",
            }
        case "opencode":
            return ["mcp", "botboard"], {"type": "local", "command": [program, *words]}
        case "copilot":
            return ["mcpServers", "botboard"], {"type": "local", **started, "tools": ["*"]}
    return ["mcpServers", "botboard"], started


def _chosen(candidates: list[Path]) -> str:
    """By its real path, since people link one CLI's file to another's."""
    return os.path.realpath(next((path for path in candidates if path.is_file()), candidates[-1]))


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
