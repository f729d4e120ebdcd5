"""A dropdown, a radio or a checklist as its template sees it."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Self

from markupsafe import Markup

from formside import serialization
from formside.expressions import ExpressionError
from formside.forms.controls import Choice, Option
from formside.forms.controls.choices import OTHER, OTHER_BOX, SEARCH_BOX, ChoiceEntry, Dropdown
from formside.forms.controls.options import OptionIndex
from formside.forms.runtime.control_state import RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.web.fragments import Fragment

MOST_IN_EACH_ROW = 30  # options of a dropdown in a repeat. With more it is searched, so that its rows share one list


class ChoiceView:
    other_value, other_box, search_box = OTHER, OTHER_BOX, SEARCH_BOX

    def __init__(self, control: Choice, offered: OptionIndex, typed: Sequence[str]) -> None:
        self.offered = offered
        self.entry = ChoiceEntry.read(typed)
        self.list_id: str | None = None  # of the element that holds the options, if they are searched
        self._control = control

    @classmethod
    def build(cls, evaluated: EvaluatedForm, control: Choice, row: RepeatRow | None, typed: Sequence[str]) -> Self:
        """Build the view of a choice in a form that is being filled in."""
        try:
            offered = control.list_offered(partial(evaluated.resolve, control, row=row))
        except ExpressionError:
            offered = control.index.narrow_to(None)
        view = cls(control, offered, typed)
        is_long = row is not None and len(control.labels) > MOST_IN_EACH_ROW
        if isinstance(control, Dropdown) and (control.searchable or is_long):
            view.list_id = draw_option_list(offered).id
        return view

    @property
    def listed(self) -> list[Option]:
        """The options to draw. One that was picked and is not offered any more stays, until the user changes it."""
        gone = [each for each in dict.fromkeys(self.entry.picked) if each not in self.offered.labels]
        return [*self.offered.options, *(Option(each, self._control.get_label(each)) for each in gone)]

    @property
    def awaits_text(self) -> bool:
        """Whether "Other" has been picked, and its box is still empty."""
        return self.entry.is_other and not self.entry.text.strip()

    @property
    def search_text(self) -> str:
        return self._control.get_label(self.entry.picked[-1]) if self.entry.picked else self.entry.text

    @property
    def description(self) -> str:
        """The description of the option that a dropdown holds."""
        held = self.entry.picked if isinstance(self._control, Dropdown) else []
        return next((each.description for each in self.offered.options if each.value in held), "") if held else ""


@lru_cache(maxsize=256)
def draw_option_list(offered: OptionIndex) -> Fragment:
    """Draw a list for the script that searches it. Its id follows from its options, so dropdowns can share it."""
    options = serialization.encode([(each.value, each.label, each.description) for each in offered.options])
    digest = hashlib.sha256(options.encode()).hexdigest()[:16]
    return Fragment.parse(Markup('<div id="options-%s" data-list="%s" hidden></div>') % (digest, options))
