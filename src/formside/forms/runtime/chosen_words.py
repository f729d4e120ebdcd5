"""Fills a field with words that the user has chosen on a document's page."""

import re
from datetime import date

from formside import serialization
from formside.expressions import ExpressionError, Value
from formside.forms.controls import Choice, EditableInput
from formside.forms.design.definition import label_of
from formside.forms.free_text.dates import find_dates
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _, current_locale

_LONGEST_ECHO = 60  # characters of the words, in a message


def enter_chosen_words(runtime: FormRuntime, field: str, words: str, around: str) -> None:
    """Enter the value that the words stand for. `around` adds their neighbours, since a click takes part of a date."""
    control = runtime.definition.find(field.partition("@")[0])
    if not (isinstance(control, EditableInput) and runtime.is_input(field)):
        runtime.failures.append(_("That field is no longer in the form."))
    elif (value := _read_value(control, words, around)) is None:
        names = {"words": words[:_LONGEST_ECHO], "label": label_of(control)}
        runtime.failures.append(_("“%(words)s” is not a value for %(label)s.", **names))
    else:
        runtime.enter_values({field: serialization.to_plain(value)})
        runtime.form_state.left.add(field)


def _read_value(control: EditableInput, words: str, around: str) -> Value:
    if control.value_type == "date":
        return _read_date(words) or _read_date(around)
    try:
        value = control.parse_proposal(words)
    except ExpressionError:
        return None
    is_no_option = isinstance(control, Choice) and control.other is None and not control.is_listed(value)
    return None if is_no_option else value


def _read_date(text: str) -> date | None:
    """Read the only date in a text. One such as 04/03/2026 is read in the order of the user's locale."""
    if len(matches := list(find_dates(text))) != 1:
        return None
    start, end, readings = matches[0]
    pattern = current_locale.get().date_formats["short"].pattern
    first_part = "day" if pattern.index("d") < pattern.index("M") else "month"
    numbers = [int(each) for each in re.findall(r"\b\d\d?\b", text[start:end])]
    return max(sorted(readings), key=lambda day: numbers[:1] == [getattr(day, first_part)], default=None)
