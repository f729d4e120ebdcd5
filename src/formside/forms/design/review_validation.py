"""Finds what is wrong with a form's review, its case, and the controls that only its reviewers see."""

from collections.abc import Container, Iterator

from formside.forms.design import notification_rules
from formside.forms.design.definition import Definition, label_of
from formside.forms.design.form_parts import FormPart
from formside.forms.design.review_steps import ReviewStep
from formside.i18n import _
from formside.problems import FieldError


def validate(definition: Definition) -> Iterator[FieldError]:
    for name in definition.office_controls:
        control, path, _ancestors, repeat = definition.placed[name]
        if repeat and repeat not in definition.office_controls:
            yield FieldError(f"{path}.audience", _("Only a whole repeat can be for reviewers."))
        elif control.holds_documents:
            yield FieldError(f"{path}.audience", _("A control that holds a file cannot be for reviewers."))
    if rule := definition.case:
        details = list_case_details(definition) if rule.details else {}
        named = [("details", name, details) for name in rule.details]
        named += [("updates", rule.updates, list_case_references(definition))] if rule.updates else []
        for key, name, allowed in named:
            if name not in allowed:
                yield FieldError(f"case.{key}", _("A case cannot use “%(name)s” for this.", name=name))


def list_case_details(definition: Definition) -> dict[str, str]:
    """List the controls that a case can show, each with its label. Its submitter reads it, so they are their own."""
    return {
        name: label_of(control)
        for name, control in definition.submitted_controls.items()
        if name not in definition.office_controls and not control.holds_documents
    }


def list_case_references(definition: Definition) -> dict[str, str]:
    """List the controls that can name the case to update, each with its label."""
    details = list_case_details(definition).items()
    return {name: label for name, label in details if definition.value_controls[name].value_type == "string"}


def find_warnings(definition: Definition, staffed_groups: Container[str], part: FormPart) -> Iterator[FieldError]:
    for index, step in enumerate(definition.review):
        if not any(group in staffed_groups for group in step.groups):
            message = _("Nobody can take the step “%(step)s”. Give it a group that has a member.", step=step.label)
            yield FieldError(f"review[{index}].groups", message)
    for use in part.uses:
        if isinstance(use.owner, ReviewStep) or getattr(use.owner, "name", None) in definition.office_controls:
            continue
        if notification_rules.is_for_staff(use):
            continue
        for name in {each[1] for each in use.reads if each[0] == "controls"}.intersection(definition.office_controls):
            label = label_of(definition.placed[name].control)
            yield FieldError(use.path, _("“%(control)s” is for reviewers, so it is empty here.", control=label))
