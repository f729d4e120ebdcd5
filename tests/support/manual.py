"""The manual's pages, and the examples in them."""

import re

from formside.settings import ASSETS_ROOT

PAGES = {path.stem: path for path in (*sorted(ASSETS_ROOT.glob("*.md")), *sorted((ASSETS_ROOT / "docs").rglob("*.md")))}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def example(page, language, holding=""):
    [found] = [each for each in examples(page, language) if holding in each]
    return found
