"""`botboard hook`: what a coding CLI runs at the moments of a session. It never fails, and never keeps one waiting."""

import _thread
import fcntl
import json
import os
import re
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from botboard.cli import connections
from botboard.client import Board, BoardError, Json, seconds
from botboard.core import private_files

# Until the board's first answer, and then for the rest. Python's own start comes on top.
FIRST_ANSWER_SECONDS = 0.18
LATER_SECONDS = 3
LATE_START_SECONDS = 10
KEPT_SECONDS = 30 * 24 * 3600
TRANSCRIPT_TAIL_BYTES = 256 * 1024

MOMENTS = ("start", "prompt", "tool", "compact", "stop")
_BY_EVENT = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "compact", "Stop": "stop"}


def run(words: list[str]) -> int:
    try:
        event = {} if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read().strip() or "{}")
        cli = next((word for word in words if word in connections.CLIS), "claude")
        implied = _BY_EVENT.get(event.get("hook_event_name", ""), "tool")
        moment = next((word for word in words if word in MOMENTS), implied)
        named = re.search(r"--url[ =](\S+)", " ".join(words))
        if not _is_anothers(cli, named is not None, event) and (found := connections.board_of(cli, named and named[1])):
            _Hook(cli, moment, event, *found).run()
    except Exception as error:
        if not (isinstance(error, BoardError) and error.is_temporary):
            print(f"botboard hook: {error}; `botboard doctor` may say why", file=sys.stderr)
    return 0


def run_parsed(options: Any) -> int:
    """For `botboard --url URL hook`, which takes the long way here."""
    return run([*options.words, *(["--url", options.url] if hasattr(options, "url") else [])])


def _is_anothers(cli: str, is_installed: bool, event: Json) -> bool:
    """A launcher brings hooks of its own, and Cursor and Copilot also run those that are meant for Claude Code."""
    is_borrowed = cli == "claude" and ("cursor_version" in event or "timestamp" in event)
    return is_borrowed or (is_installed and bool(os.environ.get("BOT_HAS_HOOKS")))


def patience() -> float:
    typed = os.environ.get("BOT_BOARD_HOOK_TIMEOUT", "").strip()
    with suppress(ValueError):
        if (found := seconds(typed) if typed else FIRST_ANSWER_SECONDS) < 100:
            return found
    raise BoardError(f"BOT_BOARD_HOOK_TIMEOUT must be a number of seconds under 100, or such as 500ms, not {typed!r}")


class _Hook:
    def __init__(self, cli: str, moment: str, event: Json, board: Board, has_sessions: bool) -> None:
        self._cli, self._moment, self._event = cli, moment, event
        self._board, self._has_sessions = board, has_sessions
        self._session = str(event.get("session_id") or event.get("sessionId") or event.get("conversation_id") or "")
        self._deadline = float("inf")
        self._state: Json = {}

    def run(self) -> None:
        owner = zlib.crc32(f"{self._board.url} {self._board.token}".encode())
        path = connections.folder() / "sessions" / f"{owner:08x}-{re.sub(r'[^A-Za-z0-9_-]', '', self._session)[:100]}"
        private_files.make_folder(path.parent)
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        os.utime(path)
        _thread.start_new_thread(self._watch, ())
        try:
            # The hooks of tool calls that ran side by side would each print the same message.
            fcntl.flock(self._file, fcntl.LOCK_EX | (fcntl.LOCK_NB if self._moment == "tool" else 0))
        except BlockingIOError:
            return
        saved = os.pread(self._file, 4096, 0)
        self._state = json.loads(saved) if saved.endswith(b"}") else {"owes_brief": True}
        # Copilot runs its prompt hook before its start hook.
        is_late = self._cli == "copilot" and time.time() - self._state.get("briefed_at", 0) < LATE_START_SECONDS
        if self._moment == "compact" or (self._moment == "start" and not is_late) or self._has_shrunk():
            self._save(owes_brief=True)
        if self._moment != "compact":
            self._speak()
        if self._moment == "start":
            _forget_old_sessions(path.parent)

    def _watch(self) -> None:
        """A thread, since no signal would interrupt the look-up of a host name."""
        while time.monotonic() < self._deadline:
            time.sleep(0.01)
        os._exit(0)

    def _call(self, method: str, path: str, fields: Json) -> Json:
        if self._deadline == float("inf"):
            self._deadline = time.monotonic() + patience()
        query, body = (fields, None) if method == "GET" else (None, fields)
        try:
            answer = self._board.attempt(method, path, query, body)
        except BoardError as error:
            if error.code == "bad_token":
                self._save(key=None, owes_brief=True)
            raise
        self._deadline = time.monotonic() + max(LATER_SECONDS, patience())
        return answer

    def _save(self, **changes: object) -> None:
        self._state |= changes
        os.ftruncate(self._file, 0)
        os.pwrite(self._file, json.dumps(self._state).encode(), 0)

    def _speak(self) -> None:
        event, is_stopping = self._event, self._moment == "stop"
        # What a subagent is told never reaches the agent that it is for. Its work still keeps the leases.
        is_subagent = bool(event.get("agent_id") or event.get("agentId"))
        if is_subagent and self._moment != "tool":
            return
        wants_brief = self._state.get("owes_brief") and not is_stopping and not is_subagent
        place = self._place() if wants_brief or (self._has_sessions and not self._state.get("key")) else {}
        if self._has_sessions:
            self._become_session(place)
        texts = [self._call("GET", "/api/me/brief", {"as_text": True, **place})["text"]] if wants_brief else []
        was_held = event.get("stop_hook_active") or event.get("loop_count")
        moment = "aside" if is_subagent else ("end" if was_held else "stop") if is_stopping else "work"
        news = self._call("POST", "/api/me/news", {"moment": moment})
        if not (text := "\n\n".join(filter(None, (*texts, news["text"])))):
            return
        print(json.dumps(self._output(text)), flush=True)
        if wants_brief:
            self._save(owes_brief=False, briefed_at=time.time())
        if news["ids"]:
            self._call("POST", "/api/me/news/shown", {"ids": news["ids"], "held": is_stopping})

    def _place(self) -> Json:
        from botboard.cli import checkout

        folder = Path(self._event.get("cwd") or next(iter(self._event.get("workspace_roots") or ()), "") or Path.cwd())
        name = folder.name.encode(errors="replace").decode()
        return {"folder": name, "repo": checkout.repository(folder) or ""}

    def _become_session(self, place: Json) -> None:
        if not self._state.get("key"):
            self._save(**self._call("POST", "/api/me/sessions", {"session_id": self._session or "-", **place}))
        self._board.enter_session(self._state["key"], save=bool(place))
        if self._moment == "start" and (script := os.environ.get("CLAUDE_ENV_FILE")):
            import shlex

            with Path(script).open("a") as file:
                print("\nunset BOT_BOARD_TOKEN AGENTBOARD_TOKEN", file=file)
                file.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in self._variables().items())

    def _variables(self) -> dict[str, str]:
        """What makes the session's shell commands its own."""
        if not self._has_sessions:
            return {}
        url, key = self._board.url, self._state["key"]
        return {"BOT_BOARD_URL": url, "BOT_BOARD_HANDLE": key, "AGENTBOARD_URL": url, "AGENT_ID": key}

    def _output(self, text: str) -> Json:
        match self._cli, self._moment:
            case "opencode", _:
                return {"text": text, "env": self._variables()}
            case "cursor", "stop":
                return {"followup_message": text}
            case "cursor", moment:
                return {"additional_context": text} | ({"env": self._variables()} if moment == "start" else {})
            case cli, "stop":
                return {"decision": "deny" if cli == "gemini" else "block", "reason": text}
            case "copilot", _:
                return {"additionalContext": text}
        name = self._event.get("hook_event_name", "PostToolUse")
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def _has_shrunk(self) -> bool:
        """Gemini's compaction hook fires before every request, so the size of its prompts has to tell instead."""
        transcript = Path(self._event.get("transcript_path") or "")
        if self._cli != "gemini" or not transcript.is_file():
            return False
        with transcript.open("rb") as file:
            file.seek(max(transcript.stat().st_size - TRANSCRIPT_TAIL_BYTES, 0))
            sizes = re.findall(rb'"tokens":\s*\{\s*"input":\s*(\d+)', file.read())
        before = self._state.get("prompt_tokens", 0)
        self._save(prompt_tokens=int(sizes[-1]) if sizes else before)
        return bool(self._state["prompt_tokens"] < before * 0.7)


def _forget_old_sessions(folder: Path) -> None:
    """One that is resumed later gets the same key from the board again."""
    for path in folder.iterdir():
        if time.time() - path.stat().st_mtime > KEPT_SECONDS:
            key = re.search(r'"key": "([\w.-]+)"', private_files.read(path))
            for token in folder.parent.glob(f"boards/*/{key[1].lower()}.token") if key else ():
                token.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
