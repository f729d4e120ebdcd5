import json
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DONE = "data: [DONE]\n\n"


def delta(**fields):
    return {"model": "real-model-1", "choices": [{"index": 0, "delta": fields}]}


def finish(reason="stop"):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def says(*texts):
    return [*(delta(content=text) for text in texts), finish(), DONE]


def call(name, arguments=None, index=0, **fields):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    piece = {"index": index, "id": f"call_{index}", "function": {"name": name, "arguments": written}} | fields
    return delta(tool_calls=[{key: value for key, value in piece.items() if value is not None}])


def calls(name, /, **arguments):
    return [call(name, arguments), finish("tool_calls"), DONE]


@dataclass
class Refusal:
    status: int
    error: object = None
    headers: dict = field(default_factory=dict)


class ScriptedProvider(ThreadingHTTPServer):
    """Answers each request with the next script: a `Refusal`, JSON, or a list of chunks, text, pauses and gates."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.scripts = deque()
        self.headers = {}
        self.requests = []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *scripts):
        self.scripts.extend(scripts)

    def will_pause(self, before="Half", after=" and the rest"):
        """Gives the event that lets it go on."""
        self.will([delta(content=before), gate := threading.Event(), *says(after)])
        return gate

    @property
    def body(self):
        return self.requests[-1].body

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def offered(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", [])}

    @property
    def results(self):
        return [message["content"] for message in self.body["messages"] if message["role"] == "tool"]

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self)
        script = self.server.scripts.popleft() if self.server.scripts else says("Fine.")
        if isinstance(script, dict):
            self.begin(200, {"Content-Type": "application/json"})
            self.wfile.write(json.dumps(script).encode())
            return
        if isinstance(script, Refusal):
            self.begin(script.status, {"Content-Type": "application/json", **script.headers})
            self.wfile.write(json.dumps({"error": script.error}).encode())
            return
        self.begin(200, {"Content-Type": "text/event-stream", **self.server.headers})
        for step in script:
            if isinstance(step, threading.Event):
                while not step.wait(0.01):
                    if select.select([self.connection], [], [], 0)[0]:
                        self.server.hung_up.set()
                        return
            elif isinstance(step, float):
                time.sleep(step)
            else:
                self.wfile.write((step if isinstance(step, str) else f"data: {json.dumps(step)}\n\n").encode())

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass
