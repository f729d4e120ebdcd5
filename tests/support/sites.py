"""A site that hosts the widget, and what can stand between it and Formside."""

import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import eventually, manual, missing

HOSTILE_CSS = """
html { font-size: 62.5%; --accent: red; --text: red; --surface: red; }
body { transform: translateX(0); overflow-x: hidden; background: #fff; }
* { color: #600 !important; font: italic 30px/3 serif !important; letter-spacing: 4px !important; }
* { text-transform: uppercase !important; text-align: right !important; padding: 3px !important; }
button, textarea, p, svg, dialog, section { display: none !important; }
"""


class HostSite(ThreadingHTTPServer):
    """A second origin, whose policy allows only itself and Formside."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://localhost:{self.server_port}"
        self.files = {"/hostile.css": ("text/css", HOSTILE_CSS)}
        self.policy, self.asked = "", []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def page(self, formside, body, script="", is_hostile=False, element="formside-chat"):
        """Gives its address."""
        sockets = formside.replace("http", "ws")
        self.policy = f"default-src 'self'; script-src 'self' {formside}; connect-src 'self' {formside} {sockets}"
        self.policy += f"; frame-src {formside}"
        head = '<meta name="viewport" content="width=device-width"><title>Host</title>'
        head += f'<script type="module" src="{formside}/widget/{element}.js"></script>'
        head += '<script type="module" src="/host.js"></script>'
        head += '<link rel="stylesheet" href="/hostile.css">' if is_hostile else ""
        html = f'<!doctype html><html lang="en">{head}<main><h1>Host</h1>{body}</main>'
        self.files |= {"/": ("text/html", html), "/host.js": ("text/javascript", script)}
        return self.url


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        media_type, text = self.server.files.get(self.path, ("text/plain", ""))
        self.send_response(200)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Security-Policy", self.server.policy)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


class Nginx:
    """With nothing but `proxy_pass`, it buffers, speaks HTTP/1.0 upstream, and drops the upgrade to a WebSocket."""

    def __init__(self, folder, upstream, *, as_documented=False, site=None):
        """`site` is a whole `server` block, which listens on LISTEN."""
        if as_documented:  # but without TLS
            site = re.sub(r" *ssl_.*\n", "", manual.example("deploying", "nginx")).replace("443 ssl http2", "LISTEN")
            site = site.replace("http://127.0.0.1:8000", upstream)
        program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or missing("nginx")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        site = site or f"server {{ listen LISTEN; location / {{ proxy_pass {upstream}; }} }}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/pid; events {{}}
            http {{
                access_log off; gzip on; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
                {site.replace("LISTEN", f"127.0.0.1:{self.port}")}
            }}""")
        self.process = subprocess.Popen([program, "-e", folder / "errors", "-c", folder / "nginx.conf"])
        eventually((folder / "pid").exists)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()


class Cable:
    """Relays connections to a port on loopback, and cuts each stream of events after the next number of bytes."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.allowances = []
        threading.Thread(target=self._accept, args=[int(port)], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for source, target in (ends, ends[::-1]):
                    threading.Thread(target=self._relay, args=[source, target], daemon=True).start()

    def _relay(self, source, target):
        left = None
        with suppress(OSError), source:
            while left != 0 and (data := source.recv(65536)):
                if left is None and self.allowances and b'"type":"append"' in data:
                    left = self.allowances.pop() + data.find(b"\r\n\r\n") + 4  # after the handshake
                target.sendall(data := data[:left])
                left = left and left - len(data)
            source.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
