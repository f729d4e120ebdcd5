"""What one visitor can store, and the server's peak memory meanwhile, under a cap.

Each case has a new server on SQLite. `python benchmarks/limits.py [CAP_IN_MB]`
"""

import io
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from httpx2 import Response, TransportError
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.server import Client, Server
from support.tabs import Tab

CAP = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
TEXTS = [f"text{number}" for number in range(75)]
LONGEST = "x" * 100_000


class Site:
    def __init__(self, server: Server) -> None:
        self.server, self.admin = server, server.client("admin")
        self.form = self.admin.publish(*({"kind": "longText", "name": name} for name in TEXTS), access="public")
        self.submissions = f"/api/forms/{self.form}/submissions"

    def visit(self) -> Client:
        visitor: Client = self.server.anonymous(
            self.admin.ok("POST", "/api/visitor-tokens", {"form": self.form})["token"]
        )
        return visitor


def make_photo() -> bytes:
    """A JPEG of 12 megapixels and about 4 MB, as a phone takes."""
    grain = Image.frombytes("RGB", (1000, 750), random.Random(0).randbytes(1000 * 750 * 3))
    grain.resize((4000, 3000)).save(file := io.BytesIO(), "JPEG", quality=75)
    return file.getvalue()


def upload(client: Client, content: bytes) -> Response:
    return client.post("/api/documents", files={"file": ("photo.jpg", content)})


def count_until_refused(responses: Iterable[Response]) -> str:
    taken = 0
    for response in responses:
        if not response.is_success:
            return f"{taken} taken, then {response.status_code} in {response.elapsed.total_seconds() * 1000:.0f} ms"
        taken += 1
    return f"all {taken} taken"


def upload_large_files(site: Site) -> str:
    """One visitor sends 23 files of 48 MB"""
    visitor, content = site.visit(), make_photo().ljust(48_000_000, b"\0")
    return count_until_refused(upload(visitor, content) for _ in range(23))


def upload_as_new_visitors(site: Site) -> str:
    """70 such files, each with a new session"""
    content = make_photo().ljust(48_000_000, b"\0")
    return count_until_refused(upload(site.visit(), content) for _ in range(70))


def submit_often(site: Site) -> str:
    """One visitor submits 500 times"""
    visitor = site.visit()
    return count_until_refused(visitor.post(site.submissions, json={}) for _ in range(500))


def upload_as_a_class(site: Site) -> str:
    """60 visitors at one address each send three photos and submit, all at once"""
    photo = make_photo()

    def take_part(pupil: Client) -> list[Response]:
        return [*(upload(pupil, photo) for _ in range(3)), pupil.post(site.submissions, json={})]

    with ThreadPoolExecutor(60) as pool:
        responses = [each for own in pool.map(take_part, [site.visit() for _ in range(60)]) for each in own]
    return f"{count_until_refused(responses)}, with photos of {len(photo) / 1e6:.1f} MB"


def grow_a_draft(site: Site) -> str:
    """Ten posts of a 7.9 MB text into a draft, and then an edit"""
    tab = Tab(site.server.anonymous(), site.form)
    outcome = count_until_refused(tab.post(**{f"typed.{name}": LONGEST * 79}) for name in TEXTS[:10])
    return f"{outcome}; the edit got {tab.post(**{'typed.text10': 'x'}).status_code}"


def fill_a_draft(site: Site) -> str:
    """75 posts of the longest text into a draft"""
    tab = Tab(site.server.anonymous(), site.form)
    return count_until_refused(tab.post(**{f"typed.{name}": LONGEST}) for name in TEXTS)


def export_large_submissions(site: Site) -> str:
    """Thirty submissions of 7.5 MB are listed, and exported as CSV and JSON"""
    for _ in range(30):
        site.admin.ok("POST", site.submissions, {"values": {"controls": dict.fromkeys(TEXTS, LONGEST)}})
    paths = [f"/submissions/{site.form}", site.submissions, f"{site.submissions}.csv", f"{site.submissions}.json"]
    return count_until_refused(map(site.admin.get, paths))


def run(case: Callable[[Site], str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        capped = ("prlimit", f"--data={CAP * 10**6}", sys.executable, "-m", "formside")
        server = Server(Path(folder)).start(program=capped)
        try:
            started = time.perf_counter()
            try:
                outcome = case(Site(server))
            except TransportError:
                outcome = "the connection broke"
            peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
            memory = f"{int(peak[0]) * 1024 / 1e6:.0f} MB" if peak else "it died"
            print(f"| {case.__doc__} | {outcome} | {time.perf_counter() - started:.0f} s | {memory} |", flush=True)
        finally:
            server.stop()


if __name__ == "__main__":
    print("| Case | Requests | Time | Peak memory |\n|---|---|---|---|")
    uploads = (upload_large_files, upload_as_new_visitors, upload_as_a_class)
    for each in (*uploads, submit_often, grow_a_draft, fill_a_draft, export_large_submissions):
        run(each)
