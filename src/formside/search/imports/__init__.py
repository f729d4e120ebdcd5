"""Records from a workbook, CSV or JSON Lines. The whole file is checked first, so a refused one stores nothing."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta

from formside import serialization, storable
from formside.documents.file_type import is_office_file
from formside.documents.formats import Sheets
from formside.i18n import _, format_number
from formside.problems import MAX_ERRORS, FieldError, Invalid, TooLarge, raise_if_errors
from formside.search import records
from formside.search.imports import column_types, csv_table
from formside.search.imports.csv_table import CsvTable, NumberedLine, file_error, line_error
from formside.search.imports.report import ParsedFile
from formside.search.records import Record
from formside.search.words import fold
from formside.serialization import JsonStruct, Key

MAX_BYTES = 50_000_000
MAX_RECORDS = 200_000

_FENCE = re.compile(r"\A\s*```\w*(\n.*)```\s*\Z", re.DOTALL)  # as a chat puts around what it writes
_JSON_START = re.compile(r"\s*(//|\{|\[\s*[{\]])")
_NEXT_VALUE = re.compile(r"[^\s,]")
_USUAL_NAMES = {
    "id": ("id",),
    "title": ("title", "question", "name", "subject", "heading"),
    "text": ("text", "answer", "content", "body", "description"),
}


class ImportOptions(JsonStruct, frozen=True):
    """What a file cannot say about itself. Each is needed only if a refusal or a preview calls for it."""

    sheet: str | None = None
    header_line: Annotated[int, Meta(ge=1)] | None = None
    id_column: str | None = None
    title_column: str | None = None
    text_column: str | None = None
    encoding: Literal["cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030"] | None = None
    decimals: Literal["point", "comma"] | None = None
    dates: Literal["dayFirst", "monthFirst"] | None = None

    @property
    def columns(self) -> dict[str, str | None]:
        return {"id": self.id_column, "title": self.title_column, "text": self.text_column}

    @property
    def known_names(self) -> set[str]:
        """The folded names that a header is likely to have."""
        return {fold(name) for names in (self.columns.values(), *_USUAL_NAMES.values()) for name in names if name}


def read(content: bytes, options: ImportOptions) -> ParsedFile:
    """Parse and check a whole file. Each row gives a record, is left out with a reason, or has the file refused."""
    if is_office_file(content):
        raise file_error(_("Import a workbook (.xlsx, .xls or .ods), or a CSV, JSON or JSON Lines file."))
    text = _FENCE.sub(r"\1", decode(content, options.encoding))
    if _JSON_START.match(text):
        return _collect_records(_read_json_lines(text, options), ParsedFile({}, {}, [], None))
    return _collect_table(csv_table.read(text, options.known_names, options.header_line), options)


def read_workbook(sheets: Sheets, options: ImportOptions) -> ParsedFile:
    """Parse and check one sheet, as `read` does a CSV file. A line is a row's number in the sheet."""
    chosen = [rows for name, rows in sheets.items() if not options.sheet or fold(name) == fold(options.sheet)]
    if sheets and len(chosen) != 1:
        message = _("Say which sheet to import. The workbook has: %(sheets)s.", sheets=", ".join(sheets))
        raise Invalid(FieldError("sheet", message))
    lines = [NumberedLine(number, row) for rows in chosen for number, row in rows.items()]
    return _collect_table(csv_table.find_table(lines, "", options.known_names, options.header_line), options)


def _collect_table(table: CsvTable, options: ImportOptions) -> ParsedFile:
    parts = _find_part_columns(table.header.content, options)
    table = column_types.leave_out_total(table, [name for part, name in parts.items() if part != "id"])
    return _collect_records(_read_table(table, parts, options), ParsedFile({}, {}, table.left_out, table.header))


def _collect_records(rows: Iterable[NumberedLine[dict[str, Any]]], parsed: ParsedFile) -> ParsedFile:
    copies: Counter[str] = Counter()
    errors: list[FieldError] = []
    for number, given in rows:
        try:
            key, record = _parse_record(given, copies)
            if key not in parsed.records:
                parsed.records[key], parsed.lines[key] = record, number
            elif parsed.records[key] == record:
                reason = _("It repeats line %(number)d, with the same id.", number=parsed.lines[key])
                parsed.left_out.append(NumberedLine(number, reason))
            else:
                raise Invalid(FieldError("id", _("Line %(number)d has this id too.", number=parsed.lines[key])))
        except Invalid as invalid:
            errors += (line_error(number, str(error)) for error in invalid.errors)
        if len(errors) >= MAX_ERRORS:
            break
        if len(parsed.records) > MAX_RECORDS:
            raise TooLarge(_("A file can have up to %(limit)s records.", limit=format_number(MAX_RECORDS)))
    raise_if_errors(errors)
    if not parsed.records:
        raise file_error(_("The file has no records."))
    return parsed


def decode(content: bytes, encoding: str | None = None) -> str:
    try:
        text = content.decode(encoding or json.detect_encoding(content)).encode().decode()  # no lone surrogates
    except UnicodeError as error:
        number = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        message = _(
            "This is not text in UTF-8. Save the file as UTF-8. In an import, you can choose its encoding instead."
        )
        raise Invalid(line_error(number, message)) from None
    return storable.clean_text(text).replace("\r\n", "\n").replace("\r", "\n")


def _parse_record(given: dict[str, Any], copies: Counter[str]) -> tuple[str, Record]:
    """Parse a row. Without an id it gets one from its content, and from how many `copies` of it came before."""
    key = given.pop("id", None)
    if isinstance(key, str) and key and (valid_key := records.make_key(key)) != key:  # such as “HR 7/2031”
        given["fields"]["id"], key = key, valid_key
    record = serialization.parse(given, Record)
    raise_if_errors(record.validate())
    if key in (None, ""):  # so that importing the same file again adds nothing
        copies[key := records.make_key(record.title, serialization.encode(record))] += 1
        return key if copies[key] == 1 else f"{key}-{copies[key]}", record
    return serialization.parse(key, Key, "id"), record


def _find_part_columns(names: Iterable[str], options: ImportOptions) -> dict[str, str]:
    """Find which of these names holds the id, the title and the text."""
    by_fold = {fold(name): name for name in names}
    parts = {
        part: by_fold[fold(chosen)] for part, chosen in options.columns.items() if chosen and fold(chosen) in by_fold
    }
    for part, usual in _USUAL_NAMES.items():
        free = (by_fold[name] for name in usual if name in by_fold and by_fold[name] not in parts.values())
        if not options.columns[part] and (name := next(free, None)):
            parts[part] = name
    return parts


def _arrange_as_record(given: Mapping[str, Any], parts: Mapping[str, str]) -> dict[str, Any]:
    fields = {name: value for name, value in given.items() if name not in parts.values() and value not in (None, "")}
    own = {part: given[name] for part, name in parts.items() if given[name] is not None}
    return {part: str(value) if type(value) is int else value for part, value in own.items()} | {"fields": fields}


def _read_table(
    table: CsvTable, parts: Mapping[str, str], options: ImportOptions
) -> Iterator[NumberedLine[dict[str, Any]]]:
    names = table.header.content
    columns = ", ".join(names)
    raise_if_errors(
        FieldError(f"{part}Column", _("The file has no such column. It has: %(columns)s.", columns=columns))
        for part, name in options.columns.items()
        if name and part not in parts
    )
    if not parts.keys() & {"title", "text"}:
        message = _("Say which column holds the title. The file has: %(columns)s.", columns=columns)
        raise Invalid(FieldError("titleColumn", message))
    typed = [name for name in names if name not in parts.values()]
    for number, row in column_types.convert_rows(table, typed, {"decimals": options.decimals, "dates": options.dates}):
        yield NumberedLine(number, _arrange_as_record(row, parts))


def _read_json_lines(text: str, options: ImportOptions) -> Iterator[NumberedLine[dict[str, Any]]]:
    for number, given in _split_json_values(text):
        if not isinstance(given, dict):
            raise Invalid(line_error(number, _("Expected %(expected)s.", expected=_("an object"))))
        nested = given.pop("fields") if isinstance(given.get("fields"), dict) else {}
        arranged = _arrange_as_record(flat := _flatten(given), _find_part_columns(flat, options))
        yield NumberedLine(number, arranged | {"fields": arranged["fields"] | nested})


def _flatten(given: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten an object by one level: `{"metadata": {"page": 7}}` gives `metadata.page`."""
    flat: dict[str, Any] = {}
    for name, value in given.items():
        flat |= {f"{name}.{inner}": held for inner, held in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _split_json_values(text: str) -> Iterator[NumberedLine[Any]]:
    """Yield JSON values that follow one another, however they are laid out, or the items of one array."""
    decoder = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _name: None)
    text = storable.clean_json(text.encode()).decode().rstrip()
    is_array = text.lstrip().startswith("[") and text.endswith("]")
    position, end = (text.index("[") + 1, len(text) - 1) if is_array else (0, len(text))
    number, counted = 1, 0
    while value := _NEXT_VALUE.search(text, position, end):
        number, counted = number + text.count("\n", counted, value.start()), value.start()
        try:
            given, position = decoder.raw_decode(text, value.start())
        except (ValueError, ArithmeticError, RecursionError) as error:
            cause = getattr(error, "msg", None) or type(error).__name__
            raise Invalid(line_error(number, _("This is not JSON: %(cause)s.", cause=cause))) from None
        yield NumberedLine(number, given)
