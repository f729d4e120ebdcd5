"""Gives a definition in another language, and finds the translations that cannot be used. No I/O."""

from collections.abc import Iterator

from formside import expressions
from formside.expressions import Constant, ExpressionError, Node, Reference, Type
from formside.forms.controls import Control
from formside.forms.design.definition import Definition
from formside.forms.design.scope import Scope
from formside.forms.translations.texts import DesignedText, list_texts, replace_texts
from formside.i18n import _, ngettext
from formside.problems import FieldError

MAX_ADDED_EXPRESSIONS = 5  # beyond its original's, in one translation

_MAX_WARNED = 5  # translations of one language that cannot be used
_LONGEST_QUOTE = 60


def translate_definition(definition: Definition, language: str | None) -> Definition:
    """Give the definition in one of its languages. A text with no usable translation stays as it was designed."""
    if not (language and (translations := definition.translations.get(language))):
        return definition
    if language not in definition.translated:
        scope = Scope(definition, {})

        def translate(designed: DesignedText) -> str:
            translation = translations.get(designed.text, "")
            return (
                translation if translation.strip() and not find_fault(designed, translation, scope) else designed.text
            )

        definition.translated[language] = replace_texts(definition, translate)
    return definition.translated[language]


def find_fault(designed: DesignedText, translation: str, scope: Scope) -> str | None:
    """Say why a translation cannot be used. Its expressions may read only what those of its original read."""
    if "{{" not in translation or not designed.field.setting.template:
        return None
    if translation.count("{{") > designed.text.count("{{") + MAX_ADDED_EXPRESSIONS:
        return _("It has more than %(limit)d expressions beyond those of the original.", limit=MAX_ADDED_EXPRESSIONS)
    try:
        original = list_expressions(designed.text)
        for tree in list_expressions(translation):
            if tree not in original:
                _check_expression(tree, original, designed, scope)
    except ExpressionError as error:
        return str(error)
    return None


def list_expressions(text: str) -> list[Node]:
    """List what stands between each `{{` and `}}`. Raises `ExpressionError`."""
    return [part for part in expressions.parse_template(text).operands if not isinstance(part, Constant)]


def find_warnings(definition: Definition) -> Iterator[FieldError]:
    if not any(definition.translations.values()):
        return
    has_expressions = any("{{" in text for each in definition.translations.values() for text in each.values())
    texts, scope = list(list_texts(definition)) if has_expressions else [], Scope(definition, {})
    for language, translations in definition.translations.items():
        faults = {each.text: why for each in texts if (why := find_fault(each, translations.get(each.text, ""), scope))}
        for text, cause in list(faults.items())[:_MAX_WARNED]:
            names = {"text": text[:_LONGEST_QUOTE], "language": language, "cause": cause}
            message = _("The translation of “%(text)s” (%(language)s) is not used. %(cause)s", **names)
            yield FieldError("translations", message)
        marks = definition.get_marks(language)
        if count := sum(mark.needs_checking and not mark.removed_from for mark in marks.values()):
            message = ngettext(
                "%(num)s translation (%(language)s) is out of date or unchecked. See the Translations tab.",
                "%(num)s translations (%(language)s) are out of date or unchecked. See the Translations tab.",
                count,
                language=language,
            )
            yield FieldError("translations", message)


def _check_expression(tree: Node, original: list[Node], designed: DesignedText, scope: Scope) -> None:
    readable = {name.reference for each in original for name in expressions.find_names(each)}
    owner = designed.owner
    repeat = scope.definition.placed[owner.name].repeat if isinstance(owner, Control) else None

    def get_type(reference: Reference) -> Type:
        if reference not in readable:
            name = expressions.format_reference(reference)
            raise ExpressionError(_("It reads %(name)s, which the original does not.", name=name))
        source = scope.for_owner(owner).find_source(reference)
        return source.type_within(repeat) if source else "any"  # a global's type is not known here

    expressions.infer_type(tree, get_type)
