"""The filters, order and columns in the address of a form's results, which every link between its pages carries on."""

from collections.abc import Iterator, Sequence
from typing import Self
from urllib.parse import urlencode

from formside.i18n import _
from formside.submissions.results.columns import ResultColumn
from formside.submissions.results.query import TESTS, is_value_test
from formside.submissions.store import SubmissionFilter
from formside.web.form_fields import FormFields

_PLAIN_FILTERS = ("q", "from", "to", "state", "changedSince")
_ARRANGEMENT = ("sort", "column")


class ResultsAddress(FormFields):
    @classmethod
    def from_fields(cls, fields: FormFields) -> Self:
        names = (name for name in fields if name in (*_PLAIN_FILTERS, *_ARRANGEMENT) or is_value_test(name))
        return cls({name: texts for name in names if (texts := [each for each in fields[name] if each.strip()])})

    @property
    def plain_filters(self) -> dict[str, str]:
        return self.get_texts(*_PLAIN_FILTERS)

    @property
    def is_filtered(self) -> bool:
        return any(name not in _ARRANGEMENT for name in self)

    @property
    def has_value_filters(self) -> bool:
        return any(map(is_value_test, self))

    def parse_filter(self) -> SubmissionFilter:
        return SubmissionFilter.parse(*self.plain_filters.values())

    def to_query(self, **changes: str | int | Sequence[str] | None) -> str:
        """Write the query of a link. A change of None leaves that parameter out."""
        return "?" + urlencode({name: value for name, value in (self | changes).items() if value}, doseq=True)

    def without_filters(self) -> "ResultsAddress":
        return ResultsAddress({name: texts for name, texts in self.items() if name in _ARRANGEMENT})

    def without_filter_on(self, column: ResultColumn) -> "ResultsAddress":
        own = {f"{test}.{column.key}" for test in TESTS}
        return ResultsAddress({name: texts for name, texts in self.items() if name not in own})

    def describe_filter_on(self, column: ResultColumn) -> Iterator[str]:
        if values := self.get(f"is.{column.key}"):
            options = column.options
            yield " / ".join(options.get(each, each) for each in values)
        if part := self.get_text(f"has.{column.key}"):
            yield _("contains “%(text)s”", text=part)
        yield from (f"≥ {each}" for each in self.get(f"min.{column.key}", ()))
        yield from (f"≤ {each}" for each in self.get(f"max.{column.key}", ()))
        if answered := self.get_text(f"answered.{column.key}"):
            yield _("Answered") if answered == "true" else _("Not answered")
