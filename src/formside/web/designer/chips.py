"""Expressions at a glance: each is a chip that holds its short form."""

import re

from markupsafe import Markup, escape

from formside import markdown
from formside.forms.marked_text import MarkedText, Marks
from formside.forms.property_schema import Expr

_PLACEHOLDER = re.compile(r"\{\{(.{0,2000}?)\}\}", re.DOTALL)
_STAND_IN = re.compile(r"(?P<tag><[^>]*>)|\ue000(?P<position>\d+)\ue000")  # in a tag, as in a link's address, it stays


def shorten(source: str) -> str:
    return re.sub(r"\b(?:controls|variables|globals)\.", "", source.strip()).replace(" * ", " × ")


def render_chip(source: str) -> Markup:
    return Markup('<span class="chip">%s</span>') % shorten(source)


def markdown_with_chips(value: str | Expr) -> Markup:
    if isinstance(value, Expr):
        return Markup("<p>%s</p>") % render_chip(value.expr)
    parts = _PLACEHOLDER.split(value.replace("\ue000", ""))
    source = "".join(f"\ue000{index}\ue000" if index % 2 else part for index, part in enumerate(parts))
    return Markup(
        _STAND_IN.sub(
            lambda found: found["tag"] or render_chip(parts[int(found["position"])]), markdown.to_html(source)
        )
    )


def marked_with_chips(value: str | Expr | None, marks: Marks) -> Markup:
    parts = ["", value.expr] if isinstance(value, Expr) else _PLACEHOLDER.split(value or "")
    return Markup(
        MarkedText.join((render_chip(each) if at % 2 else each for at, each in enumerate(parts)), marks).to_html()
    )


def with_chips(value: object) -> Markup:
    if isinstance(value, Expr):
        return render_chip(value.expr)
    parts = _PLACEHOLDER.split(value) if isinstance(value, str) else []
    return Markup("").join(render_chip(part) if index % 2 else escape(part) for index, part in enumerate(parts))
