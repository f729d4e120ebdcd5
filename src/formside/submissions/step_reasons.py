"""Says why a step of a review is needed, in the words of the pickers that its condition is built from."""

from formside import expressions
from formside.forms.controls import Input
from formside.forms.design import conditions
from formside.forms.design.definition import Definition, label_of
from formside.forms.design.review_steps import ReviewStep
from formside.forms.property_schema import Expr
from formside.i18n import _


def explain_step(definition: Definition, step: ReviewStep) -> str:
    """Write a step's title with the reason for it. Of a longer condition, only the controls that it reads are named."""
    if not isinstance(step.when, Expr):
        return step.label
    references = {each for use in definition.uses if use.owner is step for each in use.reads}
    read = [control for each in sorted(references) if (control := definition.find_referenced(each))]
    simple = conditions.from_tree(expressions.parse(step.when.expr))
    match read:
        case []:
            return step.label
        case [Input() as control] if simple:
            words = label_of(control), _(conditions.OPERATORS[simple.test].label), _display(control, simple.operand)
            return _("%(step)s, since %(condition)s", step=step.label, condition=" ".join(filter(None, words)))
    return _("%(step)s, because of %(controls)s", step=step.label, controls=", ".join(map(label_of, read)))


def _display(control: Input, operand: str) -> str:
    try:
        return operand and control.display(control.parse([operand]))
    except expressions.ExpressionError:
        return operand
