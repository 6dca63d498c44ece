"""A scripted stand-in for the four model APIs that the CLIs speak. It makes its calls, then says a word."""

import json
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
# Codex tells the model of an MCP server's tools only when asked. To the others this is a shell command that passes.
LIST_TOOLS = ": list the tools"
LAST_WORDS = "All done. Unauthorized: you have hit your usage limit, or so a message said."


_REFUSALS = {
    "failed": (400, "invalid_request_error", "That was not a request."),
    "logged_out": (401, "authentication_error", "That key is unknown."),
    "revoked": (403, "permission_error", "OAuth token has been revoked"),
    "limited": (429, "usage_limit_reached", "You have exhausted your daily quota."),
    "no_credit": (400, "invalid_request_error", "Your credit balance is too low to access the API."),
    "context_full": (400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
    "server_error": (500, "api_error", "Internal server error"),
    "at_capacity": (503, "server_is_overloaded", "Selected model is at capacity."),
}


class OwnTool(NamedTuple):
    """A call of one of the CLI's own tools, other than its shell."""

    name: str
    arguments: dict


def writing(cli, path):
    return {
        "claude": OwnTool("Write", {"file_path": str(path), "content": "x"}),
        "codex": f"apply_patch <<'E'\n*** Begin Patch\n*** Add File: {path.name}\n+x\n*** End Patch\nE",
        "opencode": OwnTool("write", {"filePath": str(path), "content": "x"}),
        "copilot": OwnTool("create", {"path": str(path), "file_text": "x"}),
        "gemini": OwnTool("write_file", {"file_path": str(path), "content": "x"}),
    }[cli]


class FakeModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # One for each request: a shell command, or a botboard tool's name and arguments, or a function of the request.
        self.calls = []
        # A function of each request that `calls` has nothing for.
        self.otherwise = None
        self.input_tokens = INPUT_TOKENS
        self.thinking_tokens = 0
        self.last_words = LAST_WORDS
        # A name in _REFUSALS, or "outage" to drop the connection; for the requests that have that text.
        self.failure, self.fails_only_with = None, ""
        self.resets_at = int(time.time()) // 60 * 60 + 7200
        self.requests, self.paths = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "{}")

    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        path = self.path.partition("?")[0]
        api = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self._send(404, "{}")
        if self.server.failure == "outage":
            return self.connection.shutdown(socket.SHUT_RDWR)
        if self.server.failure and self.server.fails_only_with in request:
            return self._refuse(api)
        self.server.requests.append(request)
        self.server.paths.append(path)
        call = self.server.calls.pop(0) if self.server.calls else self.server.otherwise
        call = call(request) if callable(call) else call
        if isinstance(call, tuple) and not isinstance(call, OwnTool):
            named = re.search(rf'"(\w*botboard[_-]+{call[0]})"', request)
            call = (named[1] if named else f"mcp__botboard__{call[0]}" if api is _messages else call[0], call[1])
        events = api(call, f"id{len(self.server.requests)}", self.server)
        named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events)
        done = "data: [DONE]\n\n" if api is _chat else ""
        return self._send(200, "".join(f"{name}data: {data}\n\n" for name, data in named) + done, "text/event-stream")

    def _refuse(self, api):
        failure, headers = self.server.failure, {"retry-after": "0", "retry-after-ms": "1"}
        status, kind, message = _REFUSALS[failure]
        error = {"type": kind, "message": message}
        if failure == "no_credit" and api is not _messages:
            status, error = 402, {"type": "billing_error", "message": "You are out of credits."}
        elif failure == "context_full" and api is not _messages:
            error |= {"code": "context_length_exceeded", "message": "That exceeds the model's maximum context length."}
        elif failure == "limited":
            error["resets_at"] = self.server.resets_at
            limit = {"status": "rejected", "reset": self.server.resets_at, "representative-claim": "five_hour"}
            headers |= {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
            if api is _gemini:
                violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
                error["details"] = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
        body = {"type": "error", "error": error | ({"code": status} if api is _gemini else {})}
        self._send(status, json.dumps(body), headers=headers)

    def _send(self, status, body, media="application/json", headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": media, "Content-Length": len(body.encode()), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def _messages(call, name, model):
    usage = {"input_tokens": model.input_tokens, "output_tokens": OUTPUT_TOKENS}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": model.last_words}
    if call:
        tool, arguments = call if isinstance(call, tuple) else ("Bash", {"command": call})
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": name, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(call, name, model):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": model.last_words}]}
    if call == LIST_TOOLS:
        script = "text(ALL_TOOLS.map(tool => tool.name).join(' '))"
        item = {"type": "custom_tool_call", "call_id": name, "name": "exec", "input": script}
    elif call:
        shell = ("exec_command", {"cmd": call, "yield_time_ms": 30_000})
        tool, arguments = call if isinstance(call, tuple) else shell
        item = {"type": "function_call", "call_id": name, "name": tool, "arguments": json.dumps(arguments)}
        item |= {"namespace": "mcp__botboard"} if isinstance(call, tuple) else {}
    usage = {
        "input_tokens": model.input_tokens,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": model.input_tokens + OUTPUT_TOKENS,
    }
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def _chat(call, name, model):
    delta = {"role": "assistant", "content": model.last_words}
    if call:
        tool, arguments = call if isinstance(call, tuple) else ("bash", {"command": call, "description": "Answer"})
        function = {"name": tool, "arguments": json.dumps(arguments)}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}],
        }
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": model.input_tokens, "completion_tokens": OUTPUT_TOKENS}
    return [{"id": name, "object": "chat.completion.chunk", "model": "m", "choices": [choice], "usage": usage}]


def _gemini(call, name, model):
    tool, arguments = call if isinstance(call, tuple) else ("run_shell_command", {"command": call})
    part = {"functionCall": {"name": tool, "args": arguments}} if call else {"text": model.last_words}
    content = {"role": "model", "parts": [part]}
    usage = {"promptTokenCount": model.input_tokens, "candidatesTokenCount": OUTPUT_TOKENS}
    usage |= {
        "thoughtsTokenCount": model.thinking_tokens,
        "totalTokenCount": sum(usage.values()) + model.thinking_tokens,
    }
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


_APIS = {"/v1/messages": _messages, "/responses": _responses, "/chat/completions": _chat, "GenerateContent": _gemini}
