"""A scripted stand-in for the Anthropic Messages API. Standard library only.

A script is a list of turns, or an object:

    {"routes": [{"match": "regex", "turns": [TURN, ...]}, ...],
     "side":   [{"match": "regex", "turn": TURN}, ...],
     "default": "Done."}

    TURN = "text"
         | {"tool": "Bash", "input": {...}}         one tool call ("text" optional)
         | {"tools": [{"tool": ..., "input": ...}]} several calls in one message
         | {"status": 400, "error": "message"}      an API error
         | a function from the request's body to a TURN

The server keeps no conversation state, so subagents, --resume and parallel runs
can share it. For each request it finds the newest user text (tool results are not
searched) that a route matches, and plays the turn numbered by how many assistant
messages follow that text. A route without "match" is the fallback and counts from
the start. Past the last turn it answers with "default".

"side" is tried first, on requests that offer no tools (titles, judges, prompt
hooks); its regex is searched in the whole request body.
"""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


def text_of(message):
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(b["text"] for b in content if b.get("type") == "text")


def pick_turn(script, body):
    default = script.get("default", "Done.")
    if not body.get("tools"):
        raw = json.dumps(body)
        for side in script.get("side", []):
            if re.search(side["match"], raw):
                return side["turn"]
        return default

    def nth(route, n):
        return route["turns"][n] if n < len(route["turns"]) else default

    routes = script.get("routes", [])
    replies = 0
    for message in reversed(body["messages"]):
        if message["role"] == "assistant":
            replies += 1
        elif message["role"] == "user":
            for route in routes:
                if "match" in route and re.search(route["match"], text_of(message)):
                    return nth(route, replies)
    return next((nth(r, replies) for r in routes if "match" not in r), default)


def build_message(turn, model):
    if isinstance(turn, str):
        turn = {"text": turn}
    calls = turn.get("tools") or ([turn] if "tool" in turn else [])
    content = [{"type": "text", "text": turn["text"]}] if "text" in turn else []
    for call in calls:
        content.append(
            {
                "type": "tool_use",
                "id": "toolu_" + uuid.uuid4().hex[:24],
                "name": call["tool"],
                "input": call.get("input", {}),
            }
        )
    return {
        "id": "msg_" + uuid.uuid4().hex[:24],
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_sequence": None,
        "stop_reason": turn.get("stop_reason", "tool_use" if calls else "end_turn"),
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def sse_events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "usage": {"output_tokens": OUTPUT_TOKENS},
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
    }
    yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def reply(self, status, data, content_type="application/json"):
        raw = (data if isinstance(data, str) else json.dumps(data)).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(raw)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(raw)

    def error(self, status, message):
        self.reply(status, {"type": "error", "error": {"type": "api_error", "message": message}})

    def handle_any(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        try:
            body = json.loads(raw) if raw else {}
        except ValueError:
            return self.error(400, "body is not JSON")
        self.server.requests.append(body)
        path = self.path.split("?")[0]
        if path == "/v1/messages/count_tokens":
            return self.reply(200, {"input_tokens": len(raw) // 4})
        if path != "/v1/messages":
            return self.error(404, "not mocked")
        turn = pick_turn(self.server.script, body)
        turn = turn(body) if callable(turn) else turn
        if isinstance(turn, dict) and "status" in turn:
            return self.error(turn["status"], turn.get("error", "scripted error"))
        message = build_message(turn, body.get("model"))
        if not body.get("stream"):
            return self.reply(200, message)
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in sse_events(message))
        return self.reply(200, stream, "text/event-stream")

    do_GET = do_HEAD = do_POST = handle_any


class ScriptedModel(ThreadingHTTPServer):
    """Serves on loopback while it is open as a context manager. `requests` holds the bodies that it was sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.play([])

    def play(self, script):
        self.script = {"routes": [{"turns": script}]} if isinstance(script, list) else script

    def heard(self):
        """All that the model was sent, as one string to search."""
        return json.dumps(self.requests, ensure_ascii=False)

    def handle_error(self, request, client_address):
        """A host that exits or is killed drops its connection."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}
