"""Tells which builder a file comes from, and finds the form in it."""

from collections.abc import Iterator
from typing import Any

from formside import serialization
from formside.forms.design.definition import Definition
from formside.forms.importers.builder import FormBuilder
from formside.forms.importers.formio.form import read_form
from formside.forms.importers.report import quote
from formside.forms.importers.source import SourceObject
from formside.forms.importers.surveyjs.survey import read_survey
from formside.i18n import _
from formside.problems import Invalid

# The keys under which services and libraries keep a definition, beside what they know about it.
_WRAPPERS = ("form", "schema", "definition", "survey", "json", "Json", "surveyJson", "data", "content")
_SIGN_IN_FORMS = ("user", "admin", "userLogin", "userRegister", "adminLogin")  # each Form.io project has them
_MAX_WRAPPERS = 3


def import_definition(file: object, key: str | None = None) -> Definition | None:
    """Make a definition of a Form.io or SurveyJS file, or give None for any other."""
    builder = read_file(file, key)
    return builder.build(default_title=key or _("Imported form")) if builder else None


def read_file(file: object, key: str | None = None) -> FormBuilder | None:
    """Read the form in a file. Of several, take the one named `key`, or else the first."""
    if not (found := list(_find_forms(file, "", 0))):
        return None
    own = [each for each in found if each.raw.get("name") not in _SIGN_IN_FORMS] or found
    named = (each for each in found if key and key in (each.raw.get("name"), each.raw.get("path")))
    source = next(named, own[0])
    builder = read_form(source) if "components" in source.raw else read_survey(source)
    for other in own:
        if other is not source:
            message = _(
                "The file also holds the form “%(title)s”, which was not imported.",
                title=quote(other.raw.get("title") or other.path),
            )
            builder.report.add(builder.form, other.path, message)
    if isinstance(file, dict) and source.raw is not file and file.get("actions"):
        builder.report.add(builder.form, "actions", _("The project’s actions, such as its e-mails, were left out."))
    return builder


def _find_forms(value: Any, path: str, depth: int) -> Iterator[SourceObject]:
    if depth > _MAX_WRAPPERS:
        return
    match value:
        case {"components": list(components)} if _are_objects(components, "type"):
            yield SourceObject(value, path)
        case {"pages": list(parts)} | {"elements": list(parts)} | {"questions": list(parts)} if _is_survey(
            value, parts
        ):
            yield SourceObject(value, path)
        case [{"type": str(), "key": str()}, *_rest] if not any(
            "display" in each for each in value if isinstance(each, dict)
        ):
            yield SourceObject({"components": value}, path)
        case list():
            for index, item in enumerate(value):
                yield from _find_forms(item, f"{path}[{index}]", depth + 1)
        case dict():
            for key in ("forms", "resources"):  # a Form.io project
                forms = value.get(key)
                for name, form in forms.items() if isinstance(forms, dict) else ():
                    yield from _find_forms(form, serialization.join_path(path, f"{key}.{name}"), depth + 1)
                if isinstance(forms, list):
                    yield from _find_forms(forms, serialization.join_path(path, key), depth + 1)
            for key in _WRAPPERS:
                yield from _find_forms(value.get(key), serialization.join_path(path, key), depth + 1)
        case str() if value.lstrip().startswith("{"):
            try:
                yield from _find_forms(serialization.read_json(value.encode()), path, depth + 1)
            except Invalid:
                return


def _are_objects(items: list[Any], key: str) -> bool:
    return not items or any(isinstance(each, dict) and key in each for each in items)


def _is_survey(survey: dict[str, Any], parts: list[Any]) -> bool:
    keys = ("elements", "questions", "name") if "pages" in survey else ("type",)
    return any(_are_objects(parts, key) for key in keys)
