"""How much of a labelled set of sentences the audit log masks, and how long masking takes on hostile text.

Give it files of `{"text", "spans": [[label, start, end]]}` lines, labelled as microsoft/presidio-research does.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from formside.audit.masking import mask

LABELS = ("CREDIT_CARD", "IBAN_CODE", "EMAIL_ADDRESS", "IP_ADDRESS", "US_SSN", "PHONE_NUMBER")
KNOWN = {"Grace Hopper": "NAME", "grace@example.com": "NAME", "a" * 500 + "b": "PERSONAL"}
REPEATED = {
    "prose": "The invoice of 3 March lists 12 lines, with a net amount of 810.00. ",
    "one letter": "a",
    "one digit": "1",
    "groups of digits": "4111 ",
    "short numbers": "1234567, ",
    "dots": "1.",
    "colons": "a:",
    "at signs": "a@a.",
    "IBAN starts": "DE12 ",
}


def measure(file: Path) -> None:
    found, masked, clean, changed = Counter(), Counter(), 0, 0
    for record in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        text, result = record["text"], mask(record["text"], {})
        spans = [span for span in record["spans"] if span[0] in LABELS]
        for label, start, end in spans:
            found[label] += 1
            parts = (text[at : at + 6] for at in range(start, max(end - 5, start + 1)))
            masked[label] += all(result.count(part) < text.count(part) for part in parts)  # no six characters are left
        clean += not spans
        changed += not spans and result != text
    for label in LABELS:
        print(f"{label}: {masked[label]} of {found[label]}")
    print(f"Sentences without any of these that were changed: {changed} of {clean}")


def milliseconds(unit: str, size: int) -> float:
    text = unit * (size // len(unit))
    began = time.process_time()
    mask(text, KNOWN)
    return (time.process_time() - began) * 1000


if __name__ == "__main__":
    for name in sys.argv[1:]:
        measure(Path(name))
    for name, unit in REPEATED.items():
        print(
            f"{name}: {milliseconds(unit, 100_000):.0f} ms for 100 kB, {milliseconds(unit, 1_000_000):.0f} ms for 1 MB"
        )
