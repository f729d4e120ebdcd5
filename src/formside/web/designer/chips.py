"""Expressions at a glance: each is a chip that holds its short form."""

import re

from markupsafe import Markup, escape

from formside.forms.settings import Expr

_HOLE = re.compile(r"\{\{(.{0,2000}?)\}\}", re.DOTALL)


def short(source: str) -> str:
    return re.sub(r"\b(?:controls|variables|globals)\.", "", source.strip()).replace(" * ", " × ")


def chip(source: str) -> Markup:
    return Markup('<span class="chip">%s</span>') % short(source)


def with_chips(value: object) -> Markup:
    if isinstance(value, Expr):
        return chip(value.expr)
    parts = _HOLE.split(value) if isinstance(value, str) else []
    return Markup("").join(chip(part) if index % 2 else escape(part) for index, part in enumerate(parts))
