"""Reads a SurveyJS survey: its pages, panels, repeats and matrices, and what all of its elements have in common."""

import html
import re
from functools import partial

from formside import serialization
from formside.forms.importers import coercion, options, references, terms
from formside.forms.importers.builder import FormBuilder
from formside.forms.importers.common_settings import put_row_settings
from formside.forms.importers.options import SourceOption
from formside.forms.importers.report import quote
from formside.forms.importers.sketch import CALCULATED, Rule, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.surveyjs import expressions
from formside.forms.importers.surveyjs.keys import KNOWN_KEYS
from formside.forms.importers.surveyjs.questions import QuestionReader, add_rule
from formside.forms.importers.terms import Term
from formside.forms.importers.wordings import PlaceholderSyntax
from formside.i18n import _

_TONES = {"error": "danger", "redinfo": "danger", "danger": "danger", "warning": "warning", "success": "success"}


def read_survey(source: SourceObject) -> FormBuilder:
    return _SurveyReader(source).read()


def _translate_placeholder(name: str, reader: Sketch) -> Term:
    term = expressions.read_name(name, reader)
    if term.type == "row" and term.control:  # such as a name with its parts
        parts = [references.read_member(term, key, reader) for key in term.control.members or ()]
        return terms.call("join", "string", terms.list_of(map(coercion.to_text, parts)), terms.constant(" "))
    return references.display(term)


class _SurveyReader:
    def __init__(self, source: SourceObject) -> None:
        placeholders = PlaceholderSyntax(re.compile(r"(?<!\{)\{([^{}:;<>\n]{1,200})\}"), _translate_placeholder)
        self._builder = FormBuilder(source, placeholders, KNOWN_KEYS)
        self._report, self._locale = self._builder.report, source.get_text("locale")
        self._questions = QuestionReader(self._report, self._locale)
        self._wording = self._questions.read_wording

    def read(self) -> FormBuilder:
        form = self._builder.form
        source = form.source
        form.put("title", self._wording(source, "title"))
        form.put("description", self._wording(source, "description"))
        form.put("confirmation", self._wording(source, "completedHtml"))
        self._builder.languages = [self._locale, "en"]
        pages = source.list_parts("pages")
        for page in pages:
            self._read_panel(form.add("page" if pages[1:] else "section", page, page.get_text("name")))
        self._read_elements(form, source)
        for value in source.list_parts("calculatedValues"):
            self._read_calculated_value(form, value)
        for trigger in source.list_parts("triggers"):
            self._read_trigger(form, trigger)
        return self._builder

    def _read_trigger(self, form: Sketch, source: SourceObject) -> None:
        """Read a trigger that shows questions or pages, as older surveys have in place of `visibleIf`."""
        source.skip(*source.raw)
        if source.get_text("type").lower().removesuffix("trigger") != "visible":
            name = source.get_text(source.find_key("setToName", "gotoName"))
            target = next((each for each in form.walk() if each.key == name), form)
            self._report.add(target, source.path, _("A trigger was left out: %(value)s", value=quote(source.raw)))
            return
        text = source.get_text("expression") or _write_trigger_test(source)
        shown = {each.get_text("value") for key in ("questions", "pages") for each in source.list_parts(key)}
        for sketch in (each for each in form.walk() if each.key and each.key in shown):
            sketch.settings.pop("visible", None)
            sketch.rules.append(Rule("visible", source.path, text, partial(_translate_condition, text, sketch)))

    def _read_calculated_value(self, form: Sketch, source: SourceObject) -> None:
        """Read a calculated value. Rules that use it get its expression, so it needs no control."""
        sketch = form.add(CALCULATED, source, source.get_text("name"))
        sketch.settings["visible"], sketch.keeps_value = False, True
        sketch.is_left_out = not source.get_flag("includeIntoResult")
        add_rule(sketch, "value", source, "expression", coercion.convert)
        form.add_member(sketch.key, sketch)

    def _read_elements(self, parent: Sketch, source: SourceObject, key: str = "elements") -> None:
        for element in source.list_parts(source.find_key(key, "questions")):
            self._read_element(parent, element, element.get_text("type").lower() or "text")

    def _read_element(
        self, parent: Sketch, source: SourceObject, type_name: str, matrix: SourceObject | None = None
    ) -> None:
        is_repeat = type_name in ("paneldynamic", "matrixdynamic") or "templateElements" in source
        sketch = parent.add("repeat" if is_repeat else "section", source, source.get_text("name"))
        if type_name in ("panel", "flowpanel") or (not is_repeat and "elements" in source):
            self._read_panel(sketch)
            return
        self._read_visibility(sketch)
        if self._read_text(sketch, type_name):
            return
        self._read_question(sketch)
        if is_repeat:
            self._read_repeat(sketch)
        elif type_name == "matrix":
            self._read_matrix(sketch)
        elif type_name == "matrixdropdown":
            self._read_rows_of_questions(sketch)
        elif type_name == "multipletext":
            sketch.members = {}
            for item in source.list_parts("items", plain_as="name"):
                self._read_element(sketch, item, "text")
        else:
            self._questions.read(sketch, type_name, matrix)
        self._read_comment(parent, sketch)

    def _read_visibility(self, sketch: Sketch) -> None:
        source = sketch.source
        is_visible = source.get_flag("visible", True)
        if not add_rule(sketch, "visible", source, "visibleIf", coercion.to_condition) and not is_visible:
            sketch.put("visible", False, "visible")

    def _read_enabling(self, sketch: Sketch) -> None:
        is_read_only = sketch.source.get_flag("readOnly")
        if not add_rule(sketch, "readOnly", sketch.source, "enableIf", _negate, sets=True):
            sketch.put("readOnly", is_read_only or None, "readOnly")

    def _read_panel(self, sketch: Sketch) -> None:
        self._read_visibility(sketch)
        self._read_enabling(sketch)
        sketch.put("label", self._wording(sketch.source, "title"))
        sketch.put("help", self._wording(sketch.source, "description"))
        self._read_elements(sketch, sketch.source)

    def _read_text(self, sketch: Sketch, type_name: str) -> bool:
        """Read an element that only shows something, if this is one."""
        source = sketch.source
        if type_name == "image":
            sketch.kind, link, words = (
                "content",
                self._wording(source, "imageLink"),
                self._wording(source, "altText", "text"),
            )
            picture = (
                f'<img src="{html.escape(link.text if link else "")}" alt="{html.escape(words.text if words else "")}">'
            )
            sketch.put("text", Wording(picture, source.path_of("imageLink")))
        elif type_name in ("html", "empty") or "html" in source:
            sketch.kind = "content"
            sketch.put("text", self._wording(source, "html"))
            source.skip("title")  # it is never shown
        elif type_name.endswith("button"):
            sketch.is_left_out = True
            source.skip(*source.raw)
            self._report.add(
                sketch, source.path, _("This button was left out, since the file does not say what it does.")
            )
        elif (
            "choices" not in source
            and not source.raw.get("isRequired")
            and ("body" in source or re.search("info(text|box)|help|alert|notice|callout|message|banner", type_name))
        ):
            title, body = self._wording(source, "title"), self._wording(source, "body", "content", "description")
            style = str(source.raw.get("messageStyle"))
            sketch.kind = "content" if style == "inline" and not (title and body) else "callout"
            sketch.put("text", body or title)
            sketch.put("title", body and title)
            sketch.put("tone", _TONES.get(style))
            source.skip("messageStyle")
        else:
            return False
        return True

    def _read_question(self, sketch: Sketch) -> None:
        source = sketch.source
        sketch.keeps_value = True
        key = source.get_text("valueName") or sketch.key
        if key in (sketch.holder.members or ()):
            self._report.add(
                sketch, source.path, _("It shared its answer with another question. Here each has its own.")
            )
        sketch.holder.add_member(key, sketch)
        is_blank = "title" in source or source.raw.get("titleLocation") == "hidden"
        label = self._wording(source, "title", "label")
        sketch.put("label", label or (None if is_blank else Wording(sketch.key, "")))
        sketch.put("help", self._wording(source, "description", "body"))
        sketch.put("moreHelp", self._wording(source, "help", "tooltip", "popupdescription"))
        self._read_enabling(sketch)
        is_required = source.get_flag("isRequired")
        if not add_rule(sketch, "required", source, "requiredIf", coercion.to_condition, sets=True):
            sketch.put("required", is_required or None, "isRequired")

    def _read_comment(self, parent: Sketch, question: Sketch) -> None:
        """Add the box for remarks that a question can have below it."""
        source = question.source
        label = self._wording(source, "commentText") or Wording(_("Comment"), "")
        if source.get_flag(source.find_key("showCommentArea", "hasComment")):
            comment = parent.add("longText", SourceObject({}, source.path), f"{question.key}-Comment")
            comment.put("label", label)
            comment.put("visible", question.settings.get("visible"))
            comment.rules = question.list_rules("visible")
            comment.holder.add_member(comment.key, comment)

    def _read_repeat(self, sketch: Sketch) -> None:
        source = sketch.source
        least = source.get_count(source.find_key("minPanelCount", "minRowCount")) or 0
        least = max(least, int(sketch.settings.pop("required", False)))
        most = source.get_count(source.find_key("maxPanelCount", "maxRowCount"))
        add_label = self._wording(source, "addPanelText", "panelAddText", "addRowText")
        put_row_settings(sketch, least, most, add_label, self._report)
        self._read_elements(sketch, source, "templateElements")
        self._read_columns(sketch, source, source.list_parts("columns", plain_as="name"))

    def _read_columns(self, parent: Sketch, matrix: SourceObject, columns: list[SourceObject]) -> None:
        shared_type = matrix.get_text("cellType") or "dropdown"
        for column in columns:
            own_type = column.get_text("cellType").replace("default", "")
            self._read_element(parent, column, (own_type or shared_type).lower(), matrix)

    def _read_rows_of_questions(self, sketch: Sketch) -> None:
        """Make a section of each row, with a question for each column."""
        source, sketch.members = sketch.source, {}
        columns = source.list_parts("columns", plain_as="name")
        rows = source.list_parts("rows")
        for item, option in zip(rows, self._questions.read_options(source, "rows"), strict=True):
            row = self._add_row(sketch, "section", item, option)
            row.members = {}
            self._read_columns(row, source, columns)

    def _read_matrix(self, sketch: Sketch) -> None:
        source = sketch.source
        rows, columns = (self._questions.read_options(source, key) for key in ("rows", "columns"))
        needs_all = source.get_flag(source.find_key("eachRowRequired", "isAllRowRequired"))
        takes_several = source.get_text("cellType") == "checkbox"
        has_rules = any("visibleIf" in each for each in source.list_parts("rows"))
        is_required = sketch.settings.get("required") or sketch.list_rules("required")
        if is_required and not needs_all and len(rows) > 1:
            self._report.add(
                sketch, source.path_of("isRequired"), _("It needed an answer in one row, and needs one in each here.")
            )
        needs_all = needs_all or bool(sketch.settings.pop("required", False))
        if options.fits_grid(rows, columns) and not (takes_several or has_rules):
            sketch.kind = "grid"
            sketch.put("rows", options.write_options(rows)[0], "rows")
            sketch.put("required", needs_all or None, "isRequired")
            options.put_options(sketch, columns, "columns", self._report)
            return
        sketch.members = {}
        for item, option in zip(source.list_parts("rows"), rows, strict=True):
            row = self._add_row(sketch, "checklist" if takes_several else "radio", item, option)
            row.put("required", needs_all or None)
            options.put_options(row, columns, "columns", self._report)

    def _add_row(self, matrix: Sketch, kind: str, source: SourceObject, option: SourceOption) -> Sketch:
        key = coercion.write_value(option.value)
        row = matrix.add(kind, source, key)
        row.put("label", option.label or Wording(key, ""))
        self._read_visibility(row)
        matrix.add_member(key, row)
        return row


def _write_trigger_test(trigger: SourceObject) -> str:
    operator = trigger.get_text("operator").lower() or "equal"
    value = "" if operator.endswith("empty") else serialization.encode(trigger.raw.get("value"))
    return f"{{{trigger.get_text('name')}}} {operator} {value}"


def _translate_condition(text: str, reader: Sketch) -> Term:
    return coercion.to_condition(expressions.translate(text, reader))


def _negate(term: Term) -> Term:
    return terms.negate(coercion.to_condition(term))
