import json
import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Asked(NamedTuple):
    path: str
    query: dict
    headers: Message


class Site:
    """A web server on loopback, with a fixed reply for each path."""

    def __init__(self, host="127.0.0.1"):
        self.replies, self.asked, self.stopped = {}, [], threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                site.asked.append(Asked(address.path, dict(parse_qsl(address.query)), self.headers))
                status, headers, body = site.replies.get(address.path, (404, {}, b""))
                if body is None:
                    site.stopped.wait()
                    return
                with suppress(ConnectionError):
                    self.send_response(status)
                    for header in headers.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_arguments):
                pass

        self.server = ThreadingHTTPServer((host, 0), Handler)
        self.port = self.server.server_port
        self.url = f"http://{host}:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, body=b"", status=200, type="text/html", **headers):
        """A dict is sent as JSON, and for None nothing is ever sent. Gives the address."""
        if isinstance(body, dict):
            body, type = json.dumps(body), "application/json"
        headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"Content-Type": type}
        self.replies[path] = status, headers, body.encode() if isinstance(body, str) else body
        return self.url + path

    def stop(self):
        self.stopped.set()
        self.server.shutdown()
        self.server.server_close()
