"""Reads a Form.io form: its pages, layout, containers and grids, and what all of its components have in common."""

import html
import re
from decimal import Decimal

from formside.forms.importers.builder import FormBuilder
from formside.forms.importers.common_settings import put_row_settings
from formside.forms.importers.formio import conditions, inputs, javascript
from formside.forms.importers.formio.inputs import read_wording
from formside.forms.importers.formio.keys import KNOWN_KEYS
from formside.forms.importers.report import quote
from formside.forms.importers.sketch import CALCULATED, VARIABLE, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.terms import Term
from formside.forms.importers.wordings import PlaceholderSyntax
from formside.i18n import _

_LAYOUTS = ("panel", "fieldset", "well", "tabs", "table", "columns")
_TEXTS = ("content", "htmlelement")
_TONES = {"success": "success|suksess", "warning": "warning|advarsel", "danger": "danger|error|feil"}
_VARIABLE_TYPES = {bool: "boolean", int: "number", Decimal: "number"}


def read_form(source: SourceObject) -> FormBuilder:
    return _FormReader(source).read()


def _translate_placeholder(expression: str, reader: Sketch) -> Term:
    term = javascript.translate_expression(html.unescape(expression), reader)
    return term.require("string") if term.type in (None, "row") else term


class _FormReader:
    def __init__(self, source: SourceObject) -> None:
        placeholders = PlaceholderSyntax(re.compile(r"\{\{([^{}]{1,500})\}\}"), _translate_placeholder)
        self._builder = FormBuilder(source, placeholders, KNOWN_KEYS)
        self._report = self._builder.report

    def read(self) -> FormBuilder:
        form = self._builder.form
        source = form.source
        form.put("title", read_wording(source, "title", "name"))
        form.put("description", read_wording(source, "description"))
        self._read_translations(source)
        self._read_components(form, source)
        if source.raw.get("display") == "wizard":
            for panel in (each for each in form.children if each.source.raw.get("type") == "panel"):
                panel.kind = "page"
        for key in ("access", "submissionAccess"):
            if any("roles" in each for each in source.list_parts(key)):
                self._report.add_for_all(
                    form, key, _("Its roles were left out. It is open to the members of this workspace.")
                )
            source.skip(key)
        return self._builder

    def _read_translations(self, source: SourceObject) -> None:
        """Read what a renderer would get as its option `i18n`: for each language, the texts with their translations."""
        self._builder.languages = [source.get_text("language")]
        for holder in (source, source.get_part("settings"), source.get_part("options")):
            for key in ("i18n", "translations"):
                languages = holder.get_part(key)
                for language in languages.raw:
                    for text, translation in (languages.take(language, dict) or {}).items():
                        if isinstance(translation, str) and translation.strip():
                            self._builder.shared_translations.setdefault(text.strip(), {})[language] = translation

    def _read_components(self, parent: Sketch, source: SourceObject) -> None:
        for component in source.list_parts("components"):
            self._read_component(parent, component)

    def _read_component(self, parent: Sketch, source: SourceObject) -> None:
        type_name = source.get_text("type") or "textfield"
        has_children = isinstance(source.raw.get("components"), list) and type_name != "address"
        is_repeat = type_name == "datamap" or (has_children and type_name.lower().endswith(("grid", "tree")))
        sketch = parent.add("repeat" if is_repeat else "section", source, source.get_text("key"))
        self._read_visibility(sketch)
        if is_repeat:
            self._read_repeat(sketch)
        elif type_name == "address" and source.list_parts("components"):
            self._read_address(sketch)
        elif type_name in _LAYOUTS or has_children:
            self._read_layout(sketch, type_name)
        elif type_name in ("button", "recaptcha", "captcha", "datasource", "form"):
            self._leave_out(sketch)
        elif not self._read_text(sketch, type_name):
            self._read_question(sketch)
            inputs.read_input(sketch, "textfield" if type_name == "hidden" else type_name, self._report)
            if type_name == "hidden":
                self._read_hidden(sketch)
        conditions.read_logic(sketch, self._report)
        self._read_clearing(sketch)

    def _read_visibility(self, sketch: Sketch) -> None:
        conditions.read_conditions(sketch)
        is_hidden = sketch.source.get_flag("hidden")
        if is_hidden and sketch.rules:
            sketch.caveats.append(_("It is marked as hidden, and has a condition too. Here the condition decides."))
        elif is_hidden:
            sketch.put("visible", False, "hidden")
        sketch.put("readOnly", sketch.source.get_flag("disabled") or None, "disabled")

    def _read_clearing(self, sketch: Sketch) -> None:
        """Note whether it keeps its value while hidden. Form.io clears it only under a condition and `clearOnHide`."""
        if not sketch.is_input:
            sketch.source.skip("persistent")
        is_cleared = sketch.source.get_flag("clearOnHide", True)
        has_condition = any(each.list_rules("visible") for each in sketch.lineage)
        sketch.keeps_value = not (is_cleared and has_condition)
        if has_condition and not is_cleared and sketch.is_input:
            message = _("It kept its answer while it was hidden. Here a hidden answer counts as empty.")
            self._report.add(sketch, sketch.source.path_of("clearOnHide"), message)

    def _read_question(self, sketch: Sketch) -> None:
        source = sketch.source
        self._place_value(sketch)
        sketch.put("label", read_wording(source, "label"))
        sketch.put("help", read_wording(source, "description"))
        sketch.put("moreHelp", read_wording(source, "tooltip", "additionalDescriptionText"))
        sketch.put("moreHelpTitle", read_wording(source, "additionalDescriptionLabel"))
        sketch.put("required", source.get_part("validate").get_flag("required") or None, "validate.required")
        if sketch.settings.get("required") and sketch.settings.get("readOnly") and "calculateValue" not in source:
            self._report.add(sketch, source.path_of("disabled"), _("It is read-only, so it is not required here."))

    def _place_value(self, sketch: Sketch) -> None:
        """Note where its value is in the data. A key with dots in it makes objects on the way."""
        holder, (*steps, key) = sketch.holder, sketch.key.split(".")
        for step in steps:
            if not (found := [each for each in (holder.members or {}).get(step, ()) if each.members is not None]):
                holder.add_member(step, Sketch("section", sketch.source, step, holder, members={}))
            holder = found[0] if found else (holder.members or {})[step][-1]
        for twin in (holder.members or {}).get(key, ())[:1]:
            if twin.members is not None and sketch.members is not None and "repeat" not in (twin.kind, sketch.kind):
                sketch.members = twin.members
            else:
                self._report.add(
                    sketch,
                    sketch.source.path_of("key"),
                    _("It shared its answer with another question. Here each has its own."),
                )
        holder.add_member(key, sketch)

    def _read_hidden(self, sketch: Sketch) -> None:
        """Read a `hidden` component. One that no rule sets becomes a variable."""
        if sketch.rules or sketch.repeat:
            sketch.put("visible", False, "type")
            sketch.kind = CALCULATED if sketch.list_rules("value") else sketch.kind
            return
        default = sketch.source.raw.get("defaultValue")
        sketch.kind = VARIABLE
        sketch.settings = {"type": _VARIABLE_TYPES.get(type(default), "string"), "default": default}

    def _read_repeat(self, sketch: Sketch) -> None:
        source, validate = sketch.source, sketch.source.get_part("validate")
        self._place_value(sketch)
        sketch.put("label", read_wording(source, "label"))
        sketch.put("help", read_wording(source, "description", "tooltip"))
        least = max(validate.get_count("minLength") or 0, int(validate.get_flag("required")))
        most, add_label = validate.get_count("maxLength"), read_wording(source, "addAnother")
        put_row_settings(sketch, least, most, add_label, self._report)
        if "valueComponent" in source:  # a data map
            key = sketch.add("text", SourceObject({}, source.path), "key")
            key.put("label", read_wording(source, "keyLabel") or Wording(_("Key"), ""))
            self._read_component(sketch, source.get_part("valueComponent"))
        self._read_components(sketch, source)

    def _read_address(self, sketch: Sketch) -> None:
        """Read the fields that Form.io shows to those whose address its search does not find."""
        source, sketch.members = sketch.source, {}
        self._place_value(sketch)
        sketch.put("label", read_wording(source, "label"))
        sketch.put("help", read_wording(source, "description", "tooltip"))
        self._read_components(sketch, source)
        for field in sketch.children:
            field.rules = [rule for rule in field.rules if "manualMode" not in rule.text]
        if source.get_part("validate").get_flag("required") and sketch.children[0].is_input:
            sketch.children[0].put("required", True)
        source.skip("provider", "providerOptions", "enableManualMode", "switchToManualModeLabel", "disableClearIcon")
        self._report.add(sketch, source.path, _("It searched for an address. Here the user types its parts."))

    def _read_layout(self, sketch: Sketch, type_name: str) -> None:
        source = sketch.source
        holds_values = type_name not in _LAYOUTS and (type_name == "container" or source.raw.get("tree") is True)
        if holds_values:
            sketch.members = {}
            self._place_value(sketch)
        shows_label = (holds_values and not source.get_flag("hideLabel", True)) or "type" not in source
        sketch.put("label", read_wording(source, "title", "legend", *(["label"] if shows_label else [])))
        sketch.put("help", read_wording(source, "description", "tooltip"))
        source.skip("label", "title", "legend")
        if type_name == "columns":
            cells = source.list_parts("columns")
            self._read_cells(sketch, cells, len(cells))
        elif type_name == "table":
            sketch.put("label", read_wording(source, "caption"))
            cells = source.list_parts("rows")
            self._read_cells(sketch, cells, sum(each.path.startswith(source.path_of("rows[0]")) for each in cells))
        else:
            self._read_components(sketch, source)

    def _read_cells(self, sketch: Sketch, cells: list[SourceObject], count: int) -> None:
        if count > 1:
            sketch.kind = "columns"
            sketch.put("count", min(count, 4))
        for cell in cells:
            if len({str(each.raw.get("width")) for each in cells[:12]}) == 1:
                cell.skip("width")
            column = sketch.add("section", cell)
            column.is_left_out = "components" not in cell
            self._read_components(column, cell)

    def _read_text(self, sketch: Sketch, type_name: str) -> bool:
        """Read a component that only shows something, if this is one."""
        source = sketch.source
        text = read_wording(source, "html", "content") or self._read_folds(source)
        is_text = type_name in _TEXTS or (source.raw.get("input") is False and "values" not in source)
        if not (is_text or (text and "values" not in source and "required" not in source.get_part("validate"))):
            return False
        if not text and type_name not in _TEXTS:
            self._leave_out(sketch)
            return True
        look = " ".join(str(source.raw.get(key, "")) for key in ("type", "className", "alerttype", "alertType"))
        sketch.kind = "callout" if text and "alert" in look.lower() else "content"
        if sketch.kind == "callout":
            sketch.put("tone", next((tone for tone, words in _TONES.items() if re.search(words, look)), None))
            source.skip("alerttype", "alertType")
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", tag := source.get_text("tag")):
            attributes = "".join(
                f' {name}="{html.escape(each.get_text("value"))}"'
                for each in source.list_parts("attrs")
                if (name := each.get_text("attr")) in ("href", "src", "alt")
            )
            text = Wording(
                f"<{tag}{attributes}>{text.text if text else ''}</{tag}>",
                source.path_of("content"),
                self._builder.shared_translations.get(text.text if text else "", {}),
            )
        sketch.put("text", text)
        source.skip("label")
        return True

    def _read_folds(self, source: SourceObject) -> Wording | None:
        """Read a list of titles with their texts, such as an accordion has."""
        for key, items in source.raw.items():
            if (
                items
                and isinstance(items, list)
                and all(isinstance(each, dict) and "content" in each for each in items)
            ):
                folds = source.list_parts(key)
                source.skip(key)
                return Wording(
                    "".join(f"<h3>{each.get_text('title')}</h3>{each.get_text('content')}" for each in folds),
                    source.path_of(key),
                )
        return None

    def _leave_out(self, sketch: Sketch) -> None:
        source = sketch.source
        sketch.is_left_out, sketch.rules = True, []
        source.skip(*source.raw)
        if source.raw.get("type") != "button" or source.raw.get("action", "submit") != "submit":
            message = _(
                "It was left out, since Formside has nothing like this “%(type)s”.", type=quote(source.raw.get("type"))
            )
            self._report.add(sketch, source.path, message)
