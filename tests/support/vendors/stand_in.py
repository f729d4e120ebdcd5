"""What all stand-ins share: the HTTP server, and replies and requests in no protocol's own terms."""

import json
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from support.vendors.sdk_types import find_fault

KEY = "sk-stand-in-0123456789"
# What each reply reports, in the vendor's own way.
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS, REASONING_TOKENS = 9000, 600, 50, 30


class Call(NamedTuple):
    name: str
    arguments: dict


@dataclass
class Reply:
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    ending: str | threading.Event = "stop"  # or "length", "filter", "error", "cut", or a gate to wait at


@dataclass
class Heard:
    """A request that the stand-in took."""

    turns: list = field(default_factory=list)  # (role, text), with the instructions first
    images: list = field(default_factory=list)  # in base64
    results: list = field(default_factory=list)  # (the call's tool, its result)
    tools: list = field(default_factory=list)
    schema: dict | None = None
    seed: int | None = None


class Refused(Exception):
    def __init__(self, message, status=400, **fields):
        super().__init__(message)
        self.status, self.fields = status, fields


class StandIn(ThreadingHTTPServer):
    """Answers with the next script: a `Reply`, or the name of one of `failures`."""

    preset: str
    base = "/v1"
    route: str
    key_header = "Authorization", f"Bearer {KEY}"
    takes_seed = takes_schema = True
    failures = {
        "busy": Refused("Rate limit reached.", 429),
        "down": Refused("The server had an error.", 500),
        "no model": Refused("The model does not exist.", 404),
        "too long": Refused("This model's maximum context length is 8192 tokens."),
        "bad key": Refused(f"Incorrect API key provided: {KEY}", 401),
    }

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.scripts = deque()
        self.bodies, self.heard, self.refusals = [], [], []
        self.issued = {}  # for each call's id, what must come back with it
        self.models = [{"id": "standard"}, {"id": "large"}]
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def settings(self):
        """The body of `/api/providers/{key}` that reaches it."""
        where = {"type": "openai", "url": self.origin + self.base, "apiKey": KEY}
        return where | {"preset": self.preset, "model": "standard", "visionModel": "vision"}

    def will(self, *scripts):
        self.scripts.extend(scripts)

    def close(self):
        self.shutdown()
        self.server_close()

    def check_headers(self, headers):
        if headers[self.key_header[0]] != self.key_header[1]:
            raise self.failures["bad key"]

    def read(self, body):
        """Give what a request says, or raise `Refused`."""
        raise NotImplementedError

    def write(self, reply, body):
        """Yield the events up to the reply's ending, then None, and then those of its ending."""
        raise NotImplementedError

    def write_error(self, refused):
        return {"error": {"message": str(refused), "type": "invalid_request_error", **refused.fields}}

    def issue_token(self, path, form):
        raise Refused("Not found.", 404)


def require(condition, message, status=400, **fields):
    if not condition:
        raise Refused(message, status, **fields)


def require_sdk_type(body, shape):
    require(not (fault := find_fault(body, shape)), f"The SDK's types do not allow this: {fault}")


def walk(value):
    """Yield every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(each)


def check_openai_limits(tools, schema):
    require(len(tools) <= 128, "Invalid 'tools': array too long. Expected an array with maximum length 128.")
    invalid = "Invalid schema for response_format 'answer': "
    for each in walk(schema):
        is_quoted = any('"' in value for value in each.get("enum", ()))
        require(not is_quoted, invalid + '" is not allowed in string literals for structured outputs (strict=true).')
        if each.get("type") == "object":
            is_closed = each.get("additionalProperties") is False and each["required"] == list(each["properties"])
            require(is_closed, invalid + "every object must be closed, and require all its properties.")


def in_pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            require(urlsplit(self.path).path == f"{self.server.base}/models", "Not found.", 404)
            self.server.check_headers(self.headers)
            self.send_json(200, {"data": self.server.models})
        except Refused as refused:
            self.send_json(refused.status, self.server.write_error(refused))

    def do_POST(self):
        vendor, sent = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        try:
            if self.path != vendor.base + vendor.route:
                self.send_json(*vendor.issue_token(self.path, dict(parse_qsl(sent.decode()))))
                return
            vendor.check_headers(self.headers)
            vendor.bodies.append(body := json.loads(sent))
            vendor.heard.append(vendor.read(json.loads(sent)))
        except Refused as refused:
            vendor.refusals.append(str(refused))
            self.send_json(refused.status, vendor.write_error(refused))
            return
        script = vendor.scripts.popleft() if vendor.scripts else Reply("Fine.")
        if isinstance(script, str):
            self.send_json(vendor.failures[script].status, vendor.write_error(vendor.failures[script]))
        else:
            self.send_stream(script, body)

    def send_stream(self, reply, body):
        self.begin(200, "text/event-stream")
        for event in self.server.write(reply, body):
            if event is not None:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
            elif reply.ending == "cut":
                return
            while event is None and isinstance(reply.ending, threading.Event) and not reply.ending.wait(0.01):
                if select.select([self.connection], [], [], 0)[0]:
                    self.server.hung_up.set()
                    return

    def send_json(self, status, body):
        self.begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *arguments):
        pass
