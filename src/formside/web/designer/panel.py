"""The property panel, made from the annotations of whatever is selected."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from markupsafe import Markup

from formside import expressions
from formside.documents.store import Document
from formside.forms import locale_input
from formside.forms.controls import Chat, Choice
from formside.forms.design import conditions
from formside.forms.option_lines import format_options
from formside.forms.property_schema import Expr, Setting, SettingField, setting_fields
from formside.i18n import _
from formside.serialization import join_path
from formside.web.designer.chips import with_chips
from formside.web.designer.distinct_labels import tell_apart
from formside.web.designer.draft import Draft, Owner
from formside.web.designer.panel_input import PanelInput, subject_types
from formside.web.designer.panel_rules import list_entries, setting_for
from formside.web.designer.sample import SampleValues
from formside.web.form_fields import FormFields

_LAST = ("personal", "name")


@dataclass
class ConditionPickers:
    """The state of a simple condition."""

    simple: conditions.SimpleCondition
    subjects: dict[str, str]
    tests: dict[str, conditions.ConditionOperator]
    operand_type: str  # of its field
    placeholder: str
    operands: dict[str, str]  # where the subject has options


@dataclass
class PanelRow:
    """One setting, as its widget shows it."""

    path: str
    setting: Setting
    texts: list[str] = field(default_factory=list)
    expr: str | None = None  # when it holds an expression
    seed: str = ""  # what the expression starts as, if the designer asks for one
    is_on: bool = True
    mode: str = ""
    pickers: ConditionPickers | None = None
    chips: Markup | None = None
    result: str | None = None  # for the sample values
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    is_unsaved: bool = False
    rows: list["PanelRow"] = field(default_factory=list)  # of its entries

    @property
    def name(self) -> str:
        return f"set.{self.path}"

    @property
    def id(self) -> str:
        return setting_id(self.path)

    @property
    def text(self) -> str:
        return self.texts[-1] if self.texts else ""


def setting_id(path: str) -> str:
    return "set-" + path.replace("[", "").replace("]", "").replace(".", "-")


class PropertyPanel:
    def __init__(
        self, draft: Draft, typed: PanelInput, sample: SampleValues, documents: Mapping[str, Document]
    ) -> None:
        self._draft = draft
        self._typed = typed
        self._sample = sample
        self._documents = documents
        self._problems = {
            join_path(*draft.locate(error.path)): error.message for error in reversed(draft.publishing_errors)
        }

    def rows(self, path: str, tab: str | None = None) -> Iterator[PanelRow]:
        owner = self._draft.owners[path]
        fields = list(setting_fields(type(owner)).values())
        if tab:
            fields = sorted(
                (each for each in fields if each.setting.tab == tab), key=lambda each: each.attribute in _LAST
            )
        for each in fields:
            if each.setting.widget == "entries" and isinstance(owner, Chat):
                inside = (
                    owner.keyed_field(f"{each.key}.{name}") for name in list_entries(self._draft, owner, each.key)
                )
                if rows := [self.keyed_row(path, field) for field in inside if field]:
                    yield PanelRow(join_path(path, each.key), each.setting, rows=rows)
            elif setting := setting_for(self._draft, owner, each):
                yield self._fill_row(owner, each, PanelRow(join_path(path, each.key), setting))

    def keyed_row(self, path: str, field: SettingField) -> PanelRow:
        owner = self._draft.owners[path]
        setting = setting_for(self._draft, owner, field) or field.setting
        return self._fill_row(owner, field, PanelRow(join_path(path, field.key), setting))

    def _fill_row(self, owner: Owner, found: SettingField, row: PanelRow) -> PanelRow:
        value = found.get_value(owner)
        parts = self._typed.parts.get(row.path, FormFields())  # echoed as typed, so that the caret stays put
        row.is_unsaved = row.path in self._typed.unsaved
        row.error = self._typed.unsaved.get(row.path) or self._problems.get(row.path)
        row.warnings = [each.message for each in self._draft.warnings if each.path == row.path]
        row.is_on = parts.get_bool("on") if "on" in parts else value is not None or not row.setting.switch
        row.texts = parts.get("", []) if "" in parts else _format_value(value, row.setting)
        row.seed = expressions.to_literal(_to_expression_value(value))
        if parts.get_text("expr"):
            row.expr = parts.get_raw("expr")
        elif isinstance(value, Expr) and not (row.is_unsaved and "" in parts):
            row.expr = parts.get_raw("expr") if row.is_unsaved and "expr" in parts else value.expr
        if row.setting.widget == "condition":
            self._fill_condition(owner, found, row, parts)
        if not row.is_unsaved and (tree := found.parse_expression(owner)):
            row.chips = with_chips(value)
            row.result = self._sample.show(tree, self._draft.repeat_of(owner)) if row.expr else None
            if document := self._documents.get(row.result or ""):
                row.result = document.name or _("File")
        return row

    def _fill_condition(self, owner: Owner, found: SettingField, row: PanelRow, parts: FormFields) -> None:
        value = found.get_value(owner)
        simple = conditions.from_tree(tree) if (tree := found.parse_expression(owner)) else None
        types = subject_types(self._draft, owner) if simple or parts.get_text("mode") == "simple" else {}
        if simple and simple.test not in conditions.operators_for(types.get(simple.subject)):
            simple = None
        stored_mode = "simple" if simple else "expression" if tree else "always" if value else "never"
        row.mode = parts.get_text("mode") or stored_mode
        if row.mode != "simple":
            return
        if "subject" in parts:
            simple = conditions.SimpleCondition(
                parts.get_text("subject"), parts.get_text("test"), parts.get_raw("operand")
            )
        kind = types.get(simple.subject) if simple else None
        simple = conditions.with_valid_operator(simple or conditions.SimpleCondition(), kind)
        own = ("controls", getattr(owner, "name", None))
        scope = self._draft.scope.for_owner(owner)
        sources = {expressions.format_reference(key): each for key, each in scope.sources.items() if key != own}
        subjects = {name: each.label for name, each in sources.items() if conditions.operators_for(types[name])}
        source = sources.get(simple.subject)
        subject = self._draft.definition.find_referenced(source.reference) if source else None
        labels = self._draft.resources.fill_options(subject).labels if isinstance(subject, Choice) else {}
        operands = {"": _("Choose…")} | labels if labels else {}
        if operands and simple.operand:  # it may be an answer under "Other"
            operands.setdefault(simple.operand, simple.operand)
        row.pickers = ConditionPickers(
            simple,
            tell_apart(self._draft.definition, subjects),
            conditions.operators_for(kind),
            *conditions.describe_operand(kind),
            operands,
        )


def _to_expression_value(value: Any) -> expressions.Value:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(str(value))
    return value if isinstance(value, str | bool | Decimal | date) else None


def _format_value(value: object, setting: Setting) -> list[str]:
    if setting.widget == "servers":
        return ["" if value is None else "true"]
    if setting.widget == "documents" and isinstance(value, tuple):
        return [each.expr if isinstance(each, Expr) else each for each in value]
    if setting.part:
        return [str(getattr(value, "kind", "true")).removeprefix("none") if value else ""]
    if not isinstance(value, tuple | list):
        return [locale_input.format_value(_to_expression_value(value))]
    if setting.widget == "options":
        return [format_options(value)]
    lines = list(map(str, value))
    return ["\n".join(lines)] if setting.widget == "lines" else lines
