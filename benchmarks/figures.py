"""How often the check of an answer's figures marks a right one, and how often it misses a wrong one.

Give it files of `{"text"}` lines. Each sentence with a number stands for an answer, and its sources are its own text
and four others. It is checked as written, with its numbers in another format, and with one number changed.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path

from babel.numbers import format_decimal

from formside.chat.support.citations import split_sentences
from formside.chat.support.figures import find_unsupported

SEED = 1
OTHER_SOURCES = 4
# Simpler than the check's own reading on purpose: any digits that are not part of a word, a code or an address.
NUMBER = re.compile(r"(?<![\w.,])(?<![^\W\d]-)\d+(?:[.,]\d+)*(?!\w)")
ADDRESS = re.compile(r"(?:https?://|www\.)\S+")


def measure(texts: list[str], *, shows_errors: bool) -> Counter[str]:
    chance, counts = random.Random(SEED), Counter[str]()

    def count(name: str, is_wrong: bool, answer: str) -> None:
        counts[f"{name}: all"] += 1
        counts[f"{name}: wrong"] += is_wrong
        if is_wrong and shows_errors:
            print(f"{name}: {answer}")

    for text in texts:
        sources = [text, *chance.sample(texts, OTHER_SOURCES)]
        for sentence in split_sentences(ADDRESS.sub("", text)):
            if not (numbers := list(NUMBER.finditer(sentence))):
                continue
            count("marked as written", bool(find_unsupported(sentence, sources)), sentence)
            if (rewritten := NUMBER.sub(reformat, sentence)) != sentence:
                count("marked when reformatted", bool(find_unsupported(rewritten, sources)), rewritten)
            for number in numbers:
                last = str((int(number[0][-1]) + chance.randint(1, 9)) % 10)
                changed = sentence[: number.end() - 1] + last + sentence[number.end() :]
                marks = find_unsupported(changed, sources)
                is_marked = any(each.start < number.end() <= each.start + len(each.text) for each in marks)
                count("missed when changed", not is_marked, f"({number[0]} to {number[0][:-1]}{last}) {changed}")
    return counts


def reformat(number: re.Match[str]) -> str:
    """Write a grouped or a decimal number as French does."""
    if re.fullmatch(r"[1-9]\d{0,2}(?:[.,]\d{3})+", number[0]):
        return format_decimal(int(re.sub(r"\D", "", number[0])), locale="fr")
    if re.fullmatch(r"\d+[.,]\d", number[0]):
        return format_decimal(Decimal(number[0].replace(",", ".")), locale="fr" if "." in number[0] else "en")
    return number[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--errors", action="store_true", help="print each sentence that it gets wrong")
    options = parser.parse_args()
    for file in options.files:
        texts = [json.loads(line)["text"] for line in file.read_text(encoding="utf-8").splitlines()]
        print(file.name, dict(measure(texts, shows_errors=options.errors)))
        whole, started = "\n".join(texts), time.process_time()
        find_unsupported("It is 987,654.", [whole])
        print(f"{(time.process_time() - started) * 1000 / len(whole) * 100_000:.0f} ms of CPU for 100 kB of sources")


if __name__ == "__main__":
    main()
