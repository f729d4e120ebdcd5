"""The report of an import: all that has an effect in the file, and did not carry over."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from formside import serialization
from formside.forms.design.losses import Loss, limit_losses
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.source import has_content
from formside.i18n import _

_MAX_REPEATED = 3  # lines about one unknown key. More become one line
_MAX_NAMED = 20
_LONGEST_QUOTE = 160
_SETS_THE_LOOK = re.compile(r"[a-z](Class(es)?|Widths?|Height|Size|Margins?|Position|Colou?r|Border|Icon)$")


class KnownKeys(NamedTuple):
    """What a format says of the keys that its importer does not read. Any other such key is taken to be custom."""

    without_effect: Collection[str]  # bookkeeping, and what Formside does in any case
    defaults: Mapping[str, Collection[Any]]  # the values at which a key does nothing
    appearance: Collection[str]
    behaviour: Collection[str]  # each use of these gets a line of its own

    def is_appearance(self, key: str) -> bool:
        """Whether a key only sets the look. A custom one is judged by the last word of its name."""
        is_listed = key in self.appearance or key.rpartition(".")[2] in self.appearance
        return is_listed or (key not in self.behaviour and bool(_SETS_THE_LOOK.search(key)))


class _Line(NamedTuple):
    sketch: Sketch
    path: str
    message: str
    is_minor: bool = False  # about the look, or a custom key, which may well have no effect


class Report:
    def __init__(self) -> None:
        self._lines: dict[_Line, None] = {}
        self._alike: dict[str, list[_Line]] = defaultdict(list)

    def add(self, sketch: Sketch, path: str, message: str) -> None:
        self._lines[_Line(sketch, path, message)] = None

    def add_for_all(self, sketch: Sketch, path: str, message: str) -> None:
        """Add a loss that makes one line with all others that have its message."""
        self._alike[message].append(_Line(sketch, path, message))

    def add_unread_keys(self, form: Sketch, known: KnownKeys) -> None:
        appearance: dict[str, str] = {}
        of_form: dict[str, str] = {}
        custom: dict[str, list[_Line]] = defaultdict(list)
        for sketch, key, path, value in _list_unread(form, known):
            line = _Line(sketch, path, _("“%(key)s” was left out: %(value)s", key=quote(key), value=quote(value)))
            if known.is_appearance(key):
                appearance.setdefault(key, path)
            elif sketch is form and key not in known.behaviour:
                of_form[key] = path
            elif key in known.behaviour or (isinstance(value, str) and " " in value.strip()):
                self._lines[line] = None
            else:
                custom[key].append(line._replace(is_minor=True))
        for key, lines in custom.items():
            if len(lines) <= _MAX_REPEATED:
                self._lines |= dict.fromkeys(lines)
            else:
                message = _("“%(key)s” was left out.", key=quote(key))
                self._alike[message] += [line._replace(message=message) for line in lines]
        if of_form:
            message = _("These settings of the form were left out: %(keys)s.", keys=", ".join(of_form))
            self._lines[_Line(form, next(iter(of_form.values())), message, is_minor=True)] = None
        if appearance:
            message = _("Formside has its own look, so these were left out: %(keys)s.", keys=", ".join(appearance))
            self._lines[_Line(form, next(iter(appearance.values())), message, is_minor=True)] = None

    def list_losses(self, form: Sketch, names: Collection[str]) -> tuple[Loss, ...]:
        """List the losses in the form's order, the minor ones last. Each is tied to its control, or the nearest."""
        order = {sketch: position for position, sketch in enumerate(form.walk())}
        lines = [*self._lines, *map(_merge, self._alike.values())]
        losses = [
            Loss(
                path[-2000:],
                (f"{quote(sketch.key)}: {message}" if sketch.key else message)[:2000],
                next((each.name for each in sketch.lineage if each.name in names), None),
            )
            for sketch, path, message, _is_minor in sorted(
                lines, key=lambda line: (line.is_minor, order.get(line.sketch, 0))
            )
        ]
        return limit_losses(losses)


def quote(value: object) -> str:
    """Write the start of a piece of the file, on one line."""
    text = " ".join((value if isinstance(value, str) else serialization.encode(value))[:1000].split())
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _list_unread(form: Sketch, known: KnownKeys) -> Iterator[tuple[Sketch, str, str, Any]]:
    owners = {sketch.source: sketch for sketch in reversed(list(form.walk()))}
    for source, sketch in reversed(owners.items()):
        for key, path, value in source.list_unread():
            names = (key, key.rpartition(".")[2])
            defaults = next((known.defaults[name] for name in names if name in known.defaults), ())
            has_effect = has_content(value) or (value is False and True in defaults)
            if has_effect and value not in defaults and not any(name in known.without_effect for name in names):
                yield sketch, key, path, value


def _merge(lines: list[_Line]) -> _Line:
    first = lines[0]
    others = list(dict.fromkeys(quote(each.sketch.key) for each in lines if each.sketch is not first.sketch))
    message = first.message
    if others:
        named = ", ".join(others[:_MAX_NAMED]) + ("…" if others[_MAX_NAMED:] else ".")
        message += " " + _("The same goes for: %(names)s", names=named)
    return first._replace(message=message)
