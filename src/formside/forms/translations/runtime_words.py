"""Lists Formside's own words on a published form and in its chat, by reading the source files that draw them."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from babel.messages.extract import extract_from_file

import formside
from formside import language_tags
from formside.i18n import FormLanguage
from formside.settings import ASSETS_ROOT

_PACKAGE = Path(formside.__file__).parent
_FORM_SOURCES = (
    (ASSETS_ROOT, "templates/published_form/*.html"),
    (ASSETS_ROOT, "templates/controls/*.html"),
    (ASSETS_ROOT, "templates/base.html"),
    (ASSETS_ROOT, "templates/documents.html"),
    (ASSETS_ROOT, "templates/language.html"),
    (ASSETS_ROOT, "templates/forms/closure.html"),
    (_PACKAGE, "forms/controls/*.py"),
    (_PACKAGE, "forms/locale_input.py"),
    (_PACKAGE, "forms/runtime/*.py"),
    (_PACKAGE, "web/pages/published_form/*.py"),
    (_PACKAGE, "submissions/pdf_copy.py"),
    (_PACKAGE, "submissions/states.py"),
    (_PACKAGE, "submissions/proof_of_work.py"),
    (_PACKAGE, "chat/start.py"),
)
_WINDOW_SOURCES = ((ASSETS_ROOT, "widget/*.js"),)
_CHAT_SOURCES = (*_WINDOW_SOURCES, (ASSETS_ROOT, "widget/extras/*.js"))
# These are shown without a form, so a designer's translations cannot reach them.
_OUTER_SOURCES = ((ASSETS_ROOT, "widget/form/*.js"), (ASSETS_ROOT, "templates/error.html"))
# Files and functions whose words are for staff or programs, or are written before a form's language is known.
_LEFT_OUT = {
    *("chat.py", "receipt_access.py", "designing.js", "save-check.js", "properties.js", "context-meter.js"),
    *("code-view.js", "diagram.js", "html-preview.js", "send-mode-menu.js"),
    *("initial_settings", "validate_settings", "validate_options", "find_unfinished", "start_with_agent"),
    *("_get_session", "_get_correction_session", "_read_rows", "_read_variables", "_refuse_unknown_names"),
    "_build_designer_opening",
}
_SHOWN_CONSTANTS = {"STATE_NAMES", "EVENT_NAMES", "_TONES"}
_KEYWORDS = {"_": None, "t": None, "ngettext": (1, 2)}
_EXAMPLES = 4

_Message = str | tuple[str, str]  # the second is a singular with its plural


class RuntimeWord(NamedTuple):
    key: str  # under which it is translated
    text: str  # in English
    counts: tuple[int, ...] = ()  # some of those for which this form of a plural is used


def list_words(language: str) -> list[RuntimeWord]:
    """List all that a language needs. A text that depends on a count comes once for each of its forms there."""
    found: dict[str, RuntimeWord] = {}
    for message in (*_read_sources(_FORM_SOURCES), *_read_sources(_CHAT_SOURCES)):
        if isinstance(message, str):
            found.setdefault(message, RuntimeWord(message, message))
            continue
        for counts in language_tags.group_counts(language):
            key = language_tags.make_plural_key(*message, counts[0], language)
            found[key] = RuntimeWord(key, message[key != message[0]], counts[:_EXAMPLES])
    return list(found.values())


def list_shipped_words(language: str) -> list[RuntimeWord]:
    """List what a file of `locales/runtime` holds: a form's words, and those around it or in its stead."""
    outer = (RuntimeWord(each, each) for each in _read_sources(_OUTER_SOURCES) if isinstance(each, str))
    return list(dict.fromkeys([*list_words(language), *outer]))


def gather_chat_words(language: FormLanguage) -> dict[str, str]:
    """Gather what a chat's window needs at once, and all that the designer wrote. The rest is loaded when needed."""
    own = (each for each in _read_sources(_CHAT_SOURCES) if each in language.translations)
    texts = (each for each in (*_read_sources(_WINDOW_SOURCES), *own) if isinstance(each, str))
    return {text: word for text in texts if (word := language.translate(text)) != text}


@cache
def _read_sources(sources: tuple[tuple[Path, str], ...]) -> tuple[_Message, ...]:
    paths = (path for root, pattern in sources for path in sorted(root.glob(pattern)) if path.name not in _LEFT_OUT)
    return tuple(dict.fromkeys(message for path in paths for message in _read_file(path)))


def _read_file(path: Path) -> Iterator[_Message]:
    if path.suffix == ".py":
        yield from _find_messages(ast.parse(path.read_bytes()))
        return
    method = "javascript" if path.suffix == ".js" else "jinja2"
    for _line, message, *_more in extract_from_file(method, path, _KEYWORDS):
        yield message if isinstance(message, str) else (message[0], message[1])


def _find_messages(node: ast.AST, *, is_shown: bool = False) -> Iterator[_Message]:
    """Find the marked texts. Of those under `N_`, most are the labels of settings, but not one with a placeholder."""
    match node:
        case ast.FunctionDef(name=name) if name in _LEFT_OUT:
            return
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if name in _SHOWN_CONSTANTS:
            is_shown = True
        case ast.Call(ast.Name("ngettext"), [ast.Constant(str(singular)), ast.Constant(str(plural)), *_rest]):
            yield singular, plural
        case ast.Call(ast.Name("_"), [ast.Constant(str(text))]):
            yield text
        case ast.Call(ast.Name("N_"), [ast.Constant(str(text))]) if is_shown or "%(" in text:
            yield text
    for child in ast.iter_child_nodes(node):
        yield from _find_messages(child, is_shown=is_shown)
