"""MCP servers that the tests start."""

import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import eventually
from support.npm import install_packages

DESK = str(Path(__file__).with_name("peers") / "desk.py")
DESK_COMMAND = {"type": "command", "command": sys.executable, "args": [DESK, "stdio"]}
TIME_COMMAND = {"type": "command", "command": sys.executable, "args": ["-m", "mcp_server_time"]}
FILESYSTEM = "@modelcontextprotocol/server-filesystem"
FILESYSTEM_VERSION = "2026.8.31"


def filesystem_command(folder):
    """The filesystem server, confined to a folder."""
    script = install_packages("filesystem", f"{FILESYSTEM}@{FILESYSTEM_VERSION}") / FILESYSTEM / "dist" / "index.js"
    return {"type": "command", "command": shutil.which("node"), "args": [str(script), str(folder)]}


class Desk:
    """`peers/desk.py` over HTTP."""

    def __init__(self, transport="streamable-http"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.process = subprocess.Popen([sys.executable, DESK, transport, str(self.port)])
        self.settings = {
            "type": "http",
            "url": f"http://127.0.0.1:{self.port}/{'sse' if transport == 'sse' else 'mcp'}",
        }
        eventually(self._is_listening, timeout=60)

    def _is_listening(self):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()


class OddServer(ThreadingHTTPServer):
    """Speaks the protocol by hand, with sessions, so that it can do what the SDK's server will not."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.settings = {"type": "http", "url": f"http://127.0.0.1:{self.server_port}/mcp", "approval": "never"}
        self.pages = {None: {"tools": [listed("search")]}}  # by cursor
        self.session = "first"
        self.stale_status = 404  # for a session that it does not know
        self.call_status = 200
        self.cursors = []
        self.calls = []
        self.fetched = []
        self.nonsense = None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()


def listed(name, **schema):
    return {"name": name, "inputSchema": {"type": "object", **schema}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetched.append(self.path)
        self.reply(405)

    def do_DELETE(self):
        self.reply(200)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, params = message["method"], message.get("params") or {}
        if self.headers.get("Mcp-Session-Id") not in (None, self.server.session):
            return self.reply(self.server.stale_status)
        if "id" not in message:
            return self.reply(202)
        match method:
            case "initialize":
                about = {"name": "Odd", "version": "1"}
                answer = {
                    "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
                }
            case "tools/list":
                self.server.cursors.append(params.get("cursor"))
                answer = {"result": self.server.pages[params.get("cursor")]}
            case "tools/call":
                self.server.calls.append(params["name"])
                answer = {"result": self.server.nonsense or {"content": [{"type": "text", "text": params["name"]}]}}
            case _:
                answer = {"error": {"code": -32601, "message": "No such method"}}
        status = self.server.call_status if method == "tools/call" else 200
        return self.reply(status, json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}))

    def reply(self, status, body=""):
        self.send_response(status)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "Mcp-Session-Id": self.server.session,
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
