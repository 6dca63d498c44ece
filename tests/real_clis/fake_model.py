"""A scripted stand-in for the four model APIs that the CLIs speak. It asks for one shell command, then says a word."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
LAST_WORDS = "All done. Unauthorized: you have hit your usage limit, or so a message said."


class FakeModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.command = None
        self.failure = None
        self.resets_at = int(time.time()) // 60 * 60 + 7200
        self.requests = []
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
        if self.server.failure:
            return self._refuse(api)
        self.server.requests.append(request)
        command, self.server.command = self.server.command, None
        events = api(command, f"id{len(self.server.requests)}")
        named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events)
        done = "data: [DONE]\n\n" if api is _chat else ""
        return self._send(200, "".join(f"{name}data: {data}\n\n" for name, data in named) + done, "text/event-stream")

    def _refuse(self, api):
        failure, headers = self.server.failure, {"retry-after": "0", "retry-after-ms": "1"}
        status, error = 400, {"type": "invalid_request_error", "message": "That was not a request."}
        if failure == "logged_out":
            status, error = 401, {"type": "authentication_error", "message": "That key is unknown."}
        elif failure == "limited":
            status, error = 429, {"type": "usage_limit_reached", "message": "You have exhausted your daily quota."}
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


def _messages(command, name):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    if command:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    message = {"id": name, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(command, name):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    if command:
        arguments = json.dumps({"cmd": command, "login": False, "yield_time_ms": 30_000})
        item = {"type": "function_call", "call_id": name, "name": "exec_command", "arguments": arguments}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def _chat(command, name):
    delta = {"role": "assistant", "content": LAST_WORDS}
    if command:
        function = {"name": "bash", "arguments": json.dumps({"command": command, "description": "Answer"})}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}],
        }
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if command else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [{"id": name, "object": "chat.completion.chunk", "model": "m", "choices": [choice], "usage": usage}]


def _gemini(command, name):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": LAST_WORDS}]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


_APIS = {"/v1/messages": _messages, "/responses": _responses, "/chat/completions": _chat, "GenerateContent": _gemini}
