"""A receiver of webhooks on loopback, and servers that are killed while they take submissions."""

import random
import threading
import time
from base64 import b64encode
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx2
from sqlalchemy import select
from standardwebhooks import Webhook

from formside.submissions.store import submissions
from formside.submissions.webhooks.deliveries import deliveries
from support import eventually
from support.server import unique

SECRET = "whsec_" + b64encode(b"a secret for tests alone").decode()


class Received(NamedTuple):
    headers: dict
    body: bytes

    def verify(self, secret=SECRET):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses`, and then with `status`. While `is_answering` is clear, it holds requests."""

    request_queue_size = 64

    def __init__(self, delay=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/in"
        self.received, self.statuses, self.status, self.delay = [], deque(), 204, delay
        self.is_answering = threading.Event()
        self.is_answering.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_error):
        self.is_answering.set()
        self.shutdown()
        self.server_close()

    def subscribe(self, admin, **settings):
        """Add a webhook that leads here, and give its path."""
        path = f"/api/webhooks/{unique('hook')}"
        admin.ok("PUT", path, {"url": self.url, "secret": SECRET} | settings)
        return path

    def wait_for(self, count, secret=SECRET):
        eventually(lambda: len(self.received) >= count)
        return [each.verify(secret) for each in self.received]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, length = self.server, int(self.headers["content-length"])
        with suppress(ConnectionError):
            if len(body := self.rfile.read(length)) < length:
                return
            status = receiver.statuses.popleft() if receiver.statuses else receiver.status
            receiver.received.append(Received(dict(self.headers), body))
            receiver.is_answering.wait()
            time.sleep(receiver.delay)
            self.send_response(status)
            self.send_header("Location", receiver.url)
            self.end_headers()

    def log_message(self, *_arguments):
        pass


class KillOutcome(NamedTuple):
    stored: set
    delivered: set
    cut_off: int  # requests that got no reply, and were repeated with their `clientId`
    requests: int  # that the receiver got
    message_ids: int  # different ones among those


def submit_while_killing(servers, *, count, kills, seed):
    """Submit from four threads, while a random server is killed and started again at random moments."""
    chance, admin = random.Random(seed), servers[0].client("admin")
    path = f"/api/forms/{admin.publish({'kind': 'number', 'name': 'number'})}/submissions"
    running, answered, cut_off, verified = list(servers), [], [], []

    def submit(number):
        body = {"values": {"controls": {"number": number}}, "clientId": str(number)}
        while number not in answered:
            url = random.choice(eventually(running.copy, 120)).url
            try:
                admin.ok("POST", url + path, body)
                answered.append(number)
            except httpx2.TransportError:
                cut_off.append(number)

    def verify_new():  # as they come, since a signature is good for five minutes
        verified.extend(each.verify() for each in receiver.received[len(verified) :])

    def is_waiting():
        with servers[0].db.reading() as connection:
            return connection.scalar(select(deliveries.c.id).filter_by(state="waiting").limit(1))

    with Receiver(delay=0.02) as receiver, ThreadPoolExecutor(4) as submitters:
        receiver.subscribe(admin)
        results = submitters.map(submit, range(count))
        for after in sorted(chance.sample(range(count * 9 // 10), kills)):
            eventually(lambda after=after: len(answered) >= after, 120)
            time.sleep(chance.uniform(0, 0.05))
            running.remove(victim := chance.choice(servers))
            victim.kill()
            running.append(victim.start())
            verify_new()
        list(results)
        eventually(lambda: not is_waiting(), 120)
        verify_new()

    with servers[0].db.reading() as connection:
        stored = {(row.id, row.content["controls"]["number"]) for row in connection.execute(select(submissions))}
    delivered = {(each["data"]["id"], each["data"]["values"]["controls"]["number"]) for each in verified}
    message_ids = {each.headers["webhook-id"] for each in receiver.received}
    return KillOutcome(stored, delivered, len(cut_off), len(verified), len(message_ids))
