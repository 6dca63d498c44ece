import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from botboard.core import private_files
from keeper.harnesses.interface import Call, Event, Harness, Login, StateFolder, ask_status, at, each, number
from keeper.harnesses.result import Result

_RESET = re.compile(r"try again at (?:(\w{3}) (\d+)\w*, (\d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)


class Codex(Harness):
    name, kind, npm_package = "codex", "codex", "@openai/codex"
    default_flags = "-s workspace-write -c sandbox_workspace_write.network_access=true"
    # Its own sandbox is bubblewrap too, which not every system lets run inside another.
    confined_flags = "-s danger-full-access"
    state = (StateFolder(".codex", "CODEX_HOME", ("config.toml", "AGENTS.md"), "auth.json"),)
    early_failures = {"no rollout found": "session_lost"}

    def command(self, call: Call) -> list[str]:
        # The sandbox keeps .git read-only unless it is named, and a resume forgets these flags.
        writable = [word for path in call.writable for word in ("--add-dir", str(path))]
        anywhere = [flag for flag in ["--skip-git-repo-check"] if flag not in self.flags]
        resume = ["resume", call.session] if call.session else []
        # A login shell would set a PATH of its own, with no `botboard` on it.
        settings = ["allow_login_shell=false", *([f'model_reasoning_effort="{call.effort}"'] if call.effort else [])]
        own = [word for setting in settings for word in ("-c", setting)]
        return ["codex", "exec", *self.flags_for(call), *own, *writable, *anywhere, "--json", *resume, "-"]

    def read(self, event: Event, result: Result) -> None:
        match event.get("type"):
            case "thread.started":
                result.session = event.get("thread_id")
            case "item.started" | "item.completed" if isinstance(event.get("item"), dict):
                self._read_item(event["item"], event["type"] == "item.completed", result)
            case "error":
                result.note(event.get("message"))
            case "turn.completed":
                result.succeed()
                cached = number(event, "usage", "cached_input_tokens")
                result.totals = {
                    "input_tokens": max(number(event, "usage", "input_tokens") - cached, 0),
                    "cached_tokens": cached,
                    "output_tokens": number(event, "usage", "output_tokens"),
                }
            # An `error` event may be a retry that then succeeds.
            case "turn.failed":
                result.fail(at(event, "error", "message"))
                result.resets_at = reset_time(result.detail, time.time())
                result.is_final = True

    def _read_item(self, item: Event, is_done: bool, result: Result) -> None:
        kind, call_id = item.get("type"), str(item.get("id"))
        if kind == "agent_message" and is_done:
            result.say(item.get("text"))
        elif kind == "error":
            result.note(item.get("message"))
        elif kind not in ("agent_message", "reasoning", "todo_list"):
            if call_id not in result.open_calls:
                files = [str(at(change, "path")) for change in each(item, "changes")]
                tool = item.get("tool") or {"file_change": "edit", "command_execution": "shell"}.get(str(kind), kind)
                result.call(call_id, tool, item.get("arguments", item), files)
            if is_done:
                output = item.get("aggregated_output") or item.get("error") or item.get("result")
                status = item.get("status")
                result.answer(call_id, output, is_error=status == "failed", is_denied=status == "declined")

    def read_error_line(self, line: str, result: Result) -> None:
        """What its sandbox refuses is in no event."""
        if "rejected by user approval settings" in line:
            result.denied_tools.add("a write")
            result.note(line.partition("error=")[2] or line)

    def variable_names(self, environment: Mapping[str, str]) -> str:
        """A provider of the user's own names the variable that has its key."""
        keys = re.findall(r"""^\s*env_key\s*=\s*["'](\w+)""", _config(environment), re.MULTILINE)
        return "|".join([r"(CODEX|OPENAI)_\w+", *keys])

    def login(self, environment: Mapping[str, str]) -> Login:
        status = ask_status(["codex", "login", "status"], environment)
        if status is None or not status.returncode:
            return "ok" if status else "unknown"
        # It says "Not logged in" also where a key in the environment, or a provider of the user's own, works.
        has_another_way = (
            re.search(r"^\s*(model|oss)_provider\s*=", _config(environment), re.MULTILINE)
            or any(re.search(r"provider|^--oss|^-p$|^--profile", flag) for flag in self.flags)
            or any(environment.get(name) for name in ("CODEX_API_KEY", "OPENAI_API_KEY"))
        )
        return "missing" if "Not logged in" in status.stderr + status.stdout and not has_another_way else "unknown"


def _config(environment: Mapping[str, str]) -> str:
    return private_files.read(Path(environment.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml")


def reset_time(message: str, now: float) -> float | None:
    """Codex gives it only in words, to the minute and in local time, and without the date if it is today."""
    if match := _RESET.search(message):
        month, day, year, clock = match.groups()
        date = f"{month} {day} {year}" if month else datetime.fromtimestamp(now).strftime("%b %d %Y")
        with suppress(ValueError):
            return (datetime.strptime(f"{date} {clock}", "%b %d %Y %I:%M %p") + timedelta(minutes=1)).timestamp()
    return None
