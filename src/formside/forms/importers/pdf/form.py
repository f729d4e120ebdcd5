"""Writes the definition of a PDF's form, with the report of what did not carry over."""

import re
import textwrap
from pathlib import Path
from typing import Any

import pypdfium2
from msgspec import structs
from pypdfium2 import raw

from formside import serialization, storable
from formside.documents import file_type
from formside.documents.converting.convert import limit_memory
from formside.documents.formats import file_error
from formside.forms.controls import AnyControl
from formside.forms.design import edits
from formside.forms.design.definition import Definition
from formside.forms.design.losses import Loss, limit_losses
from formside.forms.design.validation import MAX_CONTROLS
from formside.forms.importers.pdf.controls import ControlWriter
from formside.forms.importers.pdf.labels import FieldLabel
from formside.forms.importers.pdf.pages import FormPage, PrintedHeading, read_pages
from formside.forms.importers.pdf.printed_text import Paragraph
from formside.forms.importers.pdf.questions import Question
from formside.forms.importers.report import quote
from formside.forms.importers.texts import escape_braces, escape_markdown
from formside.i18n import _

_FILE_NAME = re.compile(r"\.\w{2,4}$|^untitled|^microsoft word|^\S*$", re.IGNORECASE)
_COPIED_KINDS = ("text", "longText", "number", "date", "checkbox")
_LONGEST_CONTENT = 10_000
_LONGEST_MESSAGE = 2000

_Settings = dict[str, Any]


def import_pdf(path: Path) -> str:
    """Give the definition of a fillable PDF, as JSON."""
    file_type.identify(path)  # which refuses one that is damaged, protected or too long
    with limit_memory(), pypdfium2.PdfDocument(path) as pdf:
        has_xfa = pdf.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND)
        pdf.init_forms()
        pages = read_pages(pdf) if pdf.formenv else []
        if not any(isinstance(part, Question) for page in pages for part in page.parts):
            raise file_error("no_fields", _describe_lack_of_fields(has_xfa=has_xfa))
        writer = _FormWriter(_choose_title(storable.clean_text(pdf.get_metadata_value("Title")), pages[0]))
        if has_xfa or raw.FPDFDoc_GetJavaScriptActionCount(pdf) > 0:
            writer.report("scripts", _("The scripts of the whole document were left out."))
    return serialization.encode(writer.write(pages))


def _describe_lack_of_fields(*, has_xfa: bool) -> str:
    if has_xfa:
        return _("This PDF is an XFA form, which cannot be imported, so choose a PDF with ordinary fields.")
    return _("This PDF has no fields to fill in, but the designer’s Copilot can read it and draft a form.")


def _choose_title(stated: str, first: FormPage) -> str:
    headings = [each for each in first.parts[: len(first.parts) // 2 + 1] if isinstance(each, PrintedHeading)]
    largest = max(headings, key=lambda each: (round(each.size), len(each.text)), default=None)
    if not _FILE_NAME.search(stated.strip()):
        return stated.strip()[:200]
    return largest.text if largest else _("Imported form")


class _FormWriter:
    def __init__(self, title: str) -> None:
        self._title = title
        self._losses: list[Loss] = []
        self._names: set[str] = set()
        self._first_places: dict[str, _Settings] = {}  # the first control of each field, by the field's name
        self._room = MAX_CONTROLS  # for texts and sections

    def write(self, pages: list[FormPage]) -> Definition:
        self._room -= sum(
            1 + len(page.unseen) + sum(isinstance(each, Question) for each in page.parts) for page in pages
        )
        steps: list[list[_Settings]] = []
        for page in pages:
            controls = self._write_page(page)
            if steps and not (_has_question(controls) and _has_question(steps[-1])):
                steps[-1] += controls
            else:
                steps.append(controls)
        controls = steps[0] if len(steps) == 1 else [self._make_page(each, at) for at, each in enumerate(steps, 1)]
        definition = serialization.parse({"title": self._title, "controls": controls}, Definition)
        return structs.replace(definition, losses=limit_losses(self._losses))

    def report(self, path: str, message: str, control: str | None = None) -> None:
        self._losses.append(Loss(path[:_LONGEST_MESSAGE], message[:_LONGEST_MESSAGE], control))

    def _write_page(self, page: FormPage) -> list[_Settings]:
        """Write a page's controls. A heading opens a section if a question follows it, and is a text otherwise."""
        controls: list[_Settings] = []
        current, left_out = controls, list(page.left_out)
        for at, part in enumerate(page.parts):
            if isinstance(part, Question):
                current.append(self._write_question(part, page))
            elif part.text.casefold() == self._title.casefold():
                continue
            elif self._room <= 0:
                left_out.append(part.text)
            elif isinstance(part, Paragraph):
                self._add_text(current, escape_markdown(part.text))
            elif isinstance(
                next((each for each in page.parts[at + 1 :] if not isinstance(each, Paragraph)), 0), Question
            ):
                current = []
                controls.append(self._make("section", label=escape_braces(part.text), controls=current))
            else:
                current = controls
                self._add_text(current, f"**{escape_markdown(part.text)}**")
        controls += (self._write_question(Question([each], FieldLabel()), page, is_seen=False) for each in page.unseen)
        self._report_page(page, left_out)
        return controls

    def _write_question(self, question: Question, page: FormPage, *, is_seen: bool = True) -> _Settings:
        writer, field = ControlWriter(question, page.text), question.first.name
        settings = writer.write()
        naming = {"kind": settings["kind"], "name": "new", "label": re.sub("['’]", "", settings["label"])}
        name = self._take_name(edits.suggest_name(serialization.parse(naming, AnyControl)))
        settings |= {"name": name, "visible": is_seen}
        first = self._first_places.setdefault(field, settings) if field and is_seen else settings
        if first is not settings and first["kind"] == settings["kind"] and first["kind"] in _COPIED_KINDS:
            source = f"controls.{first['name']}"  # the PDF shows one value in both places
            settings["default"] = f"{{{{ {source} }}}}" if first["kind"] in ("text", "longText") else {"expr": source}
        unseen = _("It is hidden, since the PDF hides it or has it in a page’s footer.")
        for message in writer.losses if is_seen else [unseen]:
            self.report(field, message, name)
        return settings

    def _report_page(self, page: FormPage, left_out: list[str]) -> None:
        path = f"page {page.number}"
        if not page.text:
            self.report(path, _("This page has no text that can be read, as with a scan."))
        elif page.has_pictures:
            self.report(path, _("This page’s pictures were left out."))
        if page.has_drawings:
            self.report(path, _("This page’s drawings or comments were left out."))
        if page.printed_fields:
            message = _("These boxes and lines are only printed, so they were left out: %(text)s", text="")
            self._report_texts(path, message, page.printed_fields)
        if left_out:
            self._report_texts(path, _("This printed text was left out: %(text)s", text=""), left_out)
        for button in page.buttons:
            self.report(
                button.name, _("The button “%(text)s” was left out.", text=quote(button.tooltip or button.name))
            )

    def _report_texts(self, path: str, start: str, texts: list[str]) -> None:
        for piece in textwrap.wrap(" | ".join(texts), _LONGEST_MESSAGE - len(start)):
            self.report(path, start + piece)

    def _add_text(self, controls: list[_Settings], markdown: str) -> None:
        text = escape_braces(markdown)
        if controls and controls[-1]["kind"] == "content" and len(controls[-1]["text"] + text) < _LONGEST_CONTENT:
            controls[-1]["text"] += f"\n\n{text}"
        else:
            controls.append(self._make("content", text=text))

    def _make_page(self, controls: list[_Settings], number: int) -> _Settings:
        """Make a page, which takes the place of a section that is all of it."""
        if len(controls) == 1 and controls[0]["kind"] == "section":
            return self._make("page", label=controls[0]["label"], controls=controls[0]["controls"])
        return self._make("page", label=_("Page %(number)d", number=number), controls=controls)

    def _make(self, kind: str, **settings: object) -> _Settings:
        self._room -= 1
        return {"kind": kind, "name": self._take_name(f"{kind}1"), **settings}

    def _take_name(self, wanted: str) -> str:
        self._names.add(name := edits.make_unique_name(wanted, self._names))
        return name


def _has_question(controls: list[_Settings]) -> bool:
    return any(each.get("visible") or _has_question(each.get("controls", [])) for each in controls)
