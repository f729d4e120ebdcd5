"""A provider of embeddings on loopback, whose model knows a few topics by their words."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import eventually
from support.provider import delta, finish

TOPICS = (
    "water pipe burst sink leak leaking flooded plumbing",
    "theft burglar stolen stole thief robbed",
    "fire smoke flames burned",
    "deadline limit late days",
    "printer toner cartridge",
)


def embed(text, alike=0):
    """A dimension for each topic, one for texts that have none, and one that makes all texts `alike`."""
    words = re.findall(r"\w+", text.lower())
    counts = [sum(word in topic.split() for word in words) for topic in TOPICS]
    length = sum(count * count for count in counts) ** 0.5 or 1
    return [*(count / length for count in counts), float(not any(counts)), alike]


class EmbeddingProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.chats = []  # it answers those too
        self.reply = None  # a status and a body, in place of the embeddings
        self.usage = None
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *failure):
        self.gate.set()
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        return [text for request in self.requests for text in request.body["input"]]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/chat/completions"):
            self.server.chats.append(self.body)
            self.answer(
                200,
                "text/event-stream",
                "".join(f"data: {json.dumps(each)}\n\n" for each in (delta(content="Fine."), finish())),
            )
            return
        self.server.requests.append(self)
        self.server.gate.wait()
        alike = 2 if self.body["model"] == "finds-all-alike" else 0
        items = [{"index": index, "embedding": embed(text, alike)} for index, text in enumerate(self.body["input"])]
        status, body = self.server.reply or (200, {"data": items[::-1], "usage": self.server.usage})
        self.answer(status, "application/json", json.dumps(body))

    def answer(self, status, media_type, body):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def wait_until_indexed(client, key, timeout=30):
    eventually(lambda: not client.ok("GET", f"/api/collections/{key}")["pending"], timeout)
    return key
