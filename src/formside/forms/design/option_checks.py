"""What is wrong with a form's options: what blocks publishing, and what only deserves a warning."""

from collections.abc import Iterator

from formside import expressions
from formside.accounts.groups import EMBEDDED, VISITORS
from formside.expressions import Chain, Constant, Name
from formside.forms.controls import Choice, Control
from formside.forms.controls.choices import Checklist
from formside.forms.controls.options import MAX_SHARED_OPTIONS
from formside.forms.design import actions
from formside.forms.design.definition import Definition, label_of
from formside.forms.design.form_parts import FormPart
from formside.forms.resources import WorkspaceResources
from formside.i18n import N_, _, format_number
from formside.problems import FieldError

_NOT_READERS = {
    "member": N_("Not all members may read the collection “%(title)s”, so some get no options."),
    VISITORS: N_("Visitors may not read the collection “%(title)s”, so they get no options."),
    EMBEDDED: N_("Embedded users may not read the collection “%(title)s”, so they get no options."),
}


def find_unfinished(definition: Definition, resources: WorkspaceResources, part: FormPart) -> Iterator[FieldError]:
    yield from _find_missing_options(definition, resources, part)
    for control, path in _list_choices(part):
        source = control.options_from
        if not (source or control.options):
            yield FieldError(f"{path}.options", _("Add at least one option."))
        elif source and source.kind == "list" and source.key not in resources.option_lists:
            yield FieldError(f"{path}.optionsFrom.key", _("Choose a list."))
        elif source and source.kind == "collection" and source.key not in resources.collections:
            yield FieldError(f"{path}.optionsFrom.key", _("Choose a collection."))


def find_warnings(definition: Definition, resources: WorkspaceResources, part: FormPart) -> Iterator[FieldError]:
    for control, path in _list_choices(part):
        source = control.options_from
        if source and source.kind == "collection":
            is_grouped = bool(source.filter_field)
            messages = _warn_of_collection(definition, control, source.key or "", resources)
            yield from (FieldError(f"{path}.optionsFrom.key", message) for message in messages)
        else:
            is_grouped = any(each.show_for for each in resources.fill_options(control).index.options)
        if control.depends_on and not is_grouped:
            message = _("No option says which answers it is for, so all are always offered.")
            yield FieldError(f"{path}.dependsOn", message)


def _list_choices(part: FormPart) -> Iterator[tuple[Choice, str]]:
    return ((each.control, each.path) for each in part.outline if isinstance(each.control, Choice))


def _warn_of_collection(
    definition: Definition, control: Choice, key: str, resources: WorkspaceResources
) -> Iterator[str]:
    if not (collection := resources.collections.get(key)):
        return
    for group in () if control.name in definition.office_controls else definition.user_groups:
        if group not in collection.readers:
            yield _(_NOT_READERS[group], title=collection.title)
    if key in resources.large_collections:
        names = {"title": collection.title, "limit": format_number(MAX_SHARED_OPTIONS)}
        yield _("Only the first %(limit)s records of the collection “%(title)s” are offered.", **names)


def _find_missing_options(
    definition: Definition, resources: WorkspaceResources, part: FormPart
) -> Iterator[FieldError]:
    """Find each default, action or rule that names an option which is gone, as after renaming it."""
    for path, control, value in _list_named_options(definition, part):
        if not isinstance(control, Choice) or control.other is not None:
            continue
        labels = resources.fill_options(control).labels
        if control.options_from and not labels:  # a collection's, which depend on who reads it
            continue
        for text in value if isinstance(value, tuple) else [value]:
            if isinstance(text, str) and text and "{{" not in text and text not in labels:
                message = _("“%(text)s” is not an option of %(control)s.", text=text, control=label_of(control))
                yield FieldError(path, message)


def _list_named_options(definition: Definition, part: FormPart) -> Iterator[tuple[str, Control | None, object]]:
    for control, path, _ancestors, _repeat in part.outline:
        if isinstance(control, Choice):
            yield f"{path}.default", control, control.default
    for index, action in enumerate(definition.actions):
        yield f"actions[{index}].value", actions.find_target(definition, action), action.value
    for use in part.uses:
        for node in (
            expressions.walk_nodes(tree) if use.reads and (tree := use.field.parse_expression(use.owner)) else ()
        ):
            match node:
                case Chain(("==" | "!=",), (Name(reference), Constant(value))):
                    yield use.path, definition.find_referenced(reference), value
                case Chain(("in",), (Constant(value), Name(("controls", name)))):
                    if isinstance(checklist := definition.find(name), Checklist):
                        yield use.path, checklist, value
