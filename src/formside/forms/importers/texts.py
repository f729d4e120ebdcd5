"""A file's texts as Formside's: HTML becomes Markdown or plain words, and placeholders become expressions."""

import html
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from formside import markdown
from formside.expressions import to_literal
from formside.forms.marked_text import SAFE_ADDRESS
from formside.i18n import _

Style: TypeAlias = Literal["plain", "links", "markdown"]

MAX_TAGS = 3000  # in one text, since converting takes time with the square of their depth

_TAG = re.compile(r"</?(?:[a-z][a-z0-9]*)(?:\s[^<>]*)?/?>|<!--", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_KNOWN_TAG = re.compile(
    r"</?(?:a|b|i|u|p|s|br|hr|em|ul|ol|li|h[1-6]|div|span|strong|small|su[bp]|font|img|svg|table|center|label|code|pre"
    r"|mark|abbr|blockquote|section|details|script|style|iframe|video|audio|object|embed|input|button|form)\b|<!--",
    re.IGNORECASE,
)
_DROPPED = ["script", "iframe", "object", "embed", "video", "audio", "canvas", "svg", "input", "select", "textarea"]
_BLOCKS = ["p", "div", "br", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6"]
_INLINE_MARK = r"[\\`*_~\[\]<&]"
_BLOCK_MARK = re.compile(r"^(\s*)(#+ |[-+*>] )", re.MULTILINE)
_OPENING = re.compile(r"\{\{+|\{$")
# A character for private use holds a placeholder's place while the text around it is converted.
_STAND_IN = "\uf8f0"


class ConvertedText(NamedTuple):
    text: str
    dropped: list[str]  # what it held that Formside does not show


def convert(
    source: str,
    style: Style,
    placeholder: re.Pattern[str],
    translate: Callable[[re.Match[str]], str | None],
    *,
    is_template: bool,
) -> ConvertedText:
    """Convert a text. `translate` gives the expression for a placeholder, or None to leave it as it is written."""
    expressions: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        if (expression := translate(found)) is None:
            return found[0]
        expressions.append(expression)
        return f"{_STAND_IN}{len(expressions) - 1}{_STAND_IN}"

    source = source.replace(_STAND_IN, "")
    text, dropped = _convert_html(placeholder.sub(set_aside, source), style)
    if not is_template:
        return ConvertedText(text, dropped)
    parts = re.split(f"{_STAND_IN}([0-9]{{1,6}}){_STAND_IN}", text)
    holes = dict(enumerate(expressions))
    text = "".join(
        f"{{{{ {holes.get(int(part), 'null')} }}}}" if at % 2 else escape_braces(part) for at, part in enumerate(parts)
    )
    return ConvertedText(text, dropped)


def to_label(key: str) -> str:
    """Make words of a name such as firstName."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]+", " ", key)
    return " ".join(words.split()).capitalize()


def to_words(source: str) -> str:
    return _convert_html(source, "plain").text


def escape_markdown(text: str) -> str:
    """Keep a line of plain text from being read as Markdown."""
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", re.sub(rf"{_INLINE_MARK}|^[#>+-]", r"\\\g<0>", text))


def escape_braces(text: str) -> str:
    """Keep the file's own braces from opening an expression."""
    return _OPENING.sub(lambda braces: f"{{{{ {to_literal(braces[0])} }}}}", text)


def _convert_html(source: str, style: Style) -> ConvertedText:
    if not (_KNOWN_TAG.search(source) and _TAG.search(source)):  # such as "Name <as in your passport>"
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), source).strip()
        return ConvertedText(text if style == "markdown" else " ".join(text.split()), [])
    pieces = source.split("<", MAX_TAGS + 1)
    page = BeautifulSoup("<".join(pieces[: MAX_TAGS + 1]), "lxml")
    dropped = [_("its end")] if pieces[MAX_TAGS + 1 :] else []
    for element in page.find_all([*_DROPPED, "style"]):
        dropped += [f"<{element.name}>"] if element.name != "style" else []
        element.extract()
    for picture in page.find_all("img"):
        dropped.append("<img>")
        address = str(picture.get("src", ""))
        picture.name, picture.string = "a", str(picture.get("alt", "")) or (address if _is_safe(address) else "")
        picture.attrs = {"href": address} if _is_safe(address) and not picture.find_parent("a") else {}
    for link in page.find_all("a"):
        address = str(link.get("href", "")).strip()
        link.attrs = {"href": address.replace(" ", "%20")}
        if style == "plain" or not _is_safe(address):
            dropped += [address[:200]] if address.strip("#") else []
            link.unwrap()
    try:
        text = _to_markdown(page) if style == "markdown" else _to_line(page)
    except RecursionError:
        text = _to_line(page)
    return ConvertedText(text, list(dict.fromkeys(dropped)))


def _is_safe(address: str) -> bool:
    return bool(re.match(SAFE_ADDRESS, address))


def _to_markdown(page: BeautifulSoup) -> str:
    converter = _Converter(heading_style=ATX, bullets="-", wrap=True, wrap_width=None, table_infer_header=True)
    text = re.sub(r"[ \xa0]+$", "", str(converter.convert_soup(page)), flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _to_line(page: BeautifulSoup) -> str:
    for link in page.find_all("a"):
        words = " ".join(link.get_text().split())
        link.replace_with(f"[{words}]({link['href']})" if words else "")
    for block in page.find_all(_BLOCKS):
        block.insert_before(" • " if block.name == "li" else " ")
        block.insert_after(" ")
    return " ".join(page.get_text().split())


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: Any) -> str:
        """Escape only the texts that Markdown would change, so that the rest stay easy to edit."""
        if markdown.strip_inline_marks(text).split() != text.split():
            text = re.sub(_INLINE_MARK, r"\\\g<0>", text)
        return _BLOCK_MARK.sub(r"\1\\\2", text)

    def convert_summary(self, element: Tag, text: str, parent_tags: Any) -> str:
        return f"\n\n**{text.strip()}**\n\n" if text.strip() else ""
