"""How Fill from document does with no key: how many values are right, how many start ticked, and how long it takes.

It needs a folder of documents with a `truth.json`, which has `forms`, the controls of each form by its name, and
`documents`, each with its `file`, its `form` and its right `values`. A text's right value is a list of wordings, and
a value that the document lacks is null.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import Counter
from decimal import Decimal
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.models import MODELS
from support.server import Client, Server

NEARLY = 0.85  # how alike a text with no digits must be, since OCR and the labellers both misspell names


def is_right(value: Any, truth: Any) -> bool:
    def simplify(text: str) -> str:
        return re.sub(r"\W", "", text).casefold()

    if not isinstance(truth, list):
        return bool(value == truth)
    return any(
        SequenceMatcher(None, simplify(value), simplify(each)).ratio() >= (1 if re.search(r"\d{3}", each) else NEARLY)
        for each in truth
    )


def publish(admin: Client, controls: list[dict[str, Any]]) -> str:
    chat = {"kind": "chat", "name": "copilot", "fill": [each["name"] for each in controls]}
    chat["source"] = {"kind": "text", "document": {"expr": "controls.scan"}}
    return str(admin.publish({"kind": "capture", "name": "scan"}, *controls, chat))


def upload_and_read(admin: Client, file: Path) -> str:
    scan = admin.ok("POST", "/api/documents", files={"file": (f"scan{file.suffix}", file.read_bytes())})["id"]
    admin.ok("GET", f"/api/documents/{scan}/pages/1/words")
    return str(scan)


def score(admin: Client, truth: dict[str, Any], scans: list[str], *, teaches: bool) -> None:
    forms = {name: publish(admin, controls) for name, controls in truth["forms"].items()}
    count, seconds = Counter[str](), []
    for document, scan in zip(truth["documents"], scans, strict=True):
        form, values = forms[document["form"]], document["values"]
        chat, began = admin.converse(form, values={"controls": {"scan": scan}}), time.monotonic()
        chat.ask("Fill in the form", fill=True)
        seconds.append(time.monotonic() - began)
        count["present"] += sum(value is not None for value in values.values())
        for each in chat.answer["proposals"]:
            right = is_right(each["value"], values[each["control"]])
            count.update(right=right, ticked=each["confirmed"], both=right and each["confirmed"])
            count["invented"] += values[each["control"]] is None
        if teaches:
            controls = {name: value[0] if isinstance(value, list) else value for name, value in values.items()}
            controls = {name: float(value) if isinstance(value, Decimal) else value for name, value in controls.items()}
            submitted = {"controls": controls | {"scan": scan}, "conversations": {"copilot": chat.opening["id"]}}
            admin.ok("POST", f"/api/forms/{form}/submissions", {"values": submitted})
    print(
        f"{'Taught' if teaches else 'Untaught'}: right {count['right']} of {count['present']}; "
        f"ticked {count['ticked']}, of which right {count['both']}; "
        f"proposed though absent {count['invented']}; median {median(seconds):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, nargs="+", help="each is scored apart")
    parser.add_argument("--language", default="en-GB", help="the browser's, by which an open date is read")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), FORMSIDE_EMBEDDING_MODEL="auto", FORMSIDE_MODELS=str(MODELS)).start()
        try:
            admin = server.client("admin")
            admin.headers["Accept-Language"] = options.language
            for path in options.truth:
                truth = json.loads(path.read_text(), parse_float=Decimal)
                scans = [upload_and_read(admin, path.parent / each["file"]) for each in truth["documents"]]
                print(path.name)
                for teaches in (False, True):
                    score(admin, truth, scans, teaches=teaches)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
