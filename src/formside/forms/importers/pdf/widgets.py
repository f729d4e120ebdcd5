"""Reads the widgets of a page: the places where its fields are filled in. A script is only ever read as text."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pypdfium2
from pypdfium2 import raw

from formside import storable
from formside.forms.importers.pdf.boxes import Rectangle

_KINDS = {
    raw.FPDF_FORMFIELD_TEXTFIELD: "text",
    raw.FPDF_FORMFIELD_CHECKBOX: "checkbox",
    raw.FPDF_FORMFIELD_RADIOBUTTON: "radio",
    raw.FPDF_FORMFIELD_COMBOBOX: "dropdown",
    raw.FPDF_FORMFIELD_LISTBOX: "list",
    raw.FPDF_FORMFIELD_SIGNATURE: "signature",
}
_EVENTS = {
    "keystroke": raw.FPDF_ANNOT_AACTION_KEY_STROKE,
    "format": raw.FPDF_ANNOT_AACTION_FORMAT,
    "validate": raw.FPDF_ANNOT_AACTION_VALIDATE,
    "calculate": raw.FPDF_ANNOT_AACTION_CALCULATE,
}
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_STEPS = 100  # to a point, since PDFium gives positions as whole numbers


@dataclass(eq=False, frozen=True)
class Widget:
    kind: str  # one of `_KINDS`, or "button"
    name: str  # of its field, which can have several widgets
    box: Rectangle
    position: int  # in the page's own order, which the Tab key follows
    tooltip: str
    flags: int
    is_hidden: bool
    value: str
    default: str
    export_value: str  # what ticking it stores
    is_ticked: bool
    options: dict[str, bool]  # whether each is selected
    max_length: int
    scripts: dict[str, str]  # by their events

    @property
    def is_tick_box(self) -> bool:
        return self.kind in ("checkbox", "radio")


def read_widgets(page: pypdfium2.PdfPage, quarter_turns: int) -> Iterator[Widget]:
    """Read a page's widgets, placed as they are once the page has been turned clockwise."""
    for position in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, position)
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET:
            yield _read_widget(page.formenv, annotation, _read_box(page, annotation, quarter_turns), position)
        raw.FPDFPage_CloseAnnot(annotation)


def _read_widget(form: Any, annotation: Any, box: Rectangle, position: int) -> Widget:
    def read(function: Callable[..., int], *args: int) -> str:
        return _read_text(partial(function, form, annotation, *args))

    max_length = ctypes.c_float()
    raw.FPDFAnnot_GetNumberValue(annotation, b"MaxLen", max_length)
    scripts = {event: read(raw.FPDFAnnot_GetFormAdditionalActionJavaScript, code) for event, code in _EVENTS.items()}
    return Widget(
        kind=_KINDS.get(raw.FPDFAnnot_GetFormFieldType(form, annotation), "button"),
        name=read(raw.FPDFAnnot_GetFormFieldName),
        box=box,
        position=position,
        tooltip=read(raw.FPDFAnnot_GetFormFieldAlternateName),
        flags=raw.FPDFAnnot_GetFormFieldFlags(form, annotation),
        is_hidden=bool(raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN) or not (box.width and box.height),
        value=read(raw.FPDFAnnot_GetFormFieldValue),
        default=_read_text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"DV")),
        export_value=read(raw.FPDFAnnot_GetFormFieldExportValue),
        is_ticked=bool(raw.FPDFAnnot_IsChecked(form, annotation)),
        options={
            read(raw.FPDFAnnot_GetOptionLabel, index): bool(raw.FPDFAnnot_IsOptionSelected(form, annotation, index))
            for index in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        },
        max_length=int(max_length.value),
        scripts={event: script for event, script in scripts.items() if script}
        | ({"action": ""} if raw.FPDFAnnot_HasKey(annotation, b"A") else {}),
    )


def _read_box(page: pypdfium2.PdfPage, annotation: Any, quarter_turns: int) -> Rectangle:
    rectangle = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rectangle)
    width, height = (round(side * _STEPS) for side in page.get_size()[:: -1 if quarter_turns % 2 else 1])
    convert = pypdfium2.PdfPosConv(page, (0, 0, width, height, quarter_turns)).to_bitmap
    xs, ys = zip(convert(rectangle.left, rectangle.top), convert(rectangle.right, rectangle.bottom), strict=True)
    return Rectangle(min(xs) / _STEPS, min(ys) / _STEPS, max(xs) / _STEPS, max(ys) / _STEPS)


def _read_text(fill: Callable[[Any, int], int]) -> str:
    """Call one of PDFium's functions that fill a buffer, first for the size and then for the text."""
    buffer = (ctypes.c_ushort * (fill(None, 0) // 2))()
    fill(buffer, ctypes.sizeof(buffer))
    return storable.clean_text(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")).strip()
