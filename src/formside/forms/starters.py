"""The forms that Formside ships. The demo has them all, and a new form can start from those that need nothing else."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from msgspec import structs
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.forms import import_export
from formside.forms.design.definition import Definition
from formside.settings import ASSETS_ROOT

STARTERS = ("expense-claim", "help-desk", "supplier-invoice")

_FIXTURES = ASSETS_ROOT / "fixtures"
_SAMPLE = "sampleInvoice"  # a variable of this name is given the sample document
# The keys of what a form's users read. What is written for the model stays in English.
_TEXT_KEYS = {"title", "description", "confirmation", "label", "placeholder", "unit", "options", "text"}
_TEXT_KEYS |= {"header", "welcome", "inputHelp"}


def load_shipped_forms() -> dict[str, Definition]:
    return {
        path.stem: import_export.read(_read_fixture(path.stem)) for path in sorted((_FIXTURES / "forms").glob("*.json"))
    }


def load_translated() -> dict[str, Definition]:
    return {key: import_export.read(_map_texts(_read_fixture(key), i18n.translate)) for key in STARTERS}


def add_sample_document(
    connection: Connection, workspace: str, owner: str | None, definition: Definition
) -> Definition:
    if _SAMPLE not in definition.variable:
        return definition
    file = _FIXTURES / "sample-invoice.png"
    sample = documents.add(connection, workspace, owner, file.name, FileType("image/png", 1), file.read_bytes())
    variables = (
        structs.replace(each, default=sample.id) if each.name == _SAMPLE else each for each in definition.variables
    )
    return structs.replace(definition, variables=tuple(variables))


def extract(file: IO[bytes], *_keywords: object, **_options: object) -> Iterator[tuple[int, None, str, list[str]]]:
    """List a starter's translatable texts. Babel calls this, as an extractor."""
    words: list[str] = []
    _map_texts(serialization.read_json(file.read()), words.append)
    return ((1, None, text, []) for text in words)


def _read_fixture(key: str) -> Any:
    return serialization.read_json((_FIXTURES / "forms" / f"{key}.json").read_bytes())


def _map_texts(value: Any, change: Callable[[str], object], key: str = "") -> Any:
    match value:
        case str() if key in _TEXT_KEYS:
            return change(value)
        case list() if key != "checks":
            return [_map_texts(each, change, key) for each in value]
        case dict():
            return {name: _map_texts(each, change, name) for name, each in value.items()}
    return value
