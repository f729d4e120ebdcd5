"""Enters the `values` that a host site's page gives to its embedded form."""

from formside import serialization
from formside.expressions import ExpressionError
from formside.forms.runtime.evaluation import Values
from formside.forms.runtime.interaction import FormRuntime


def enter_site_values(runtime: FormRuntime, values: Values) -> None:
    """Set the writable variables, and the controls that the user has not changed.

    The page gives its values each time that it loads, so they must never replace what was typed.
    """
    form_state, had_begun = runtime.form_state, runtime.form_state.begun
    for name, raw in values.variables.items():
        variable = runtime.definition.variable.get(name)
        if variable and variable.writable:
            try:
                runtime.set_value(f"variables.{name}", raw)
            except ExpressionError as error:
                runtime.failures.append(f"{name}: {error}")

    before = runtime.values_for_chats()["controls"]
    unchanged = {
        name: raw
        for name, raw in values.controls.items()
        if name in runtime.definition.submitted_controls
        and (
            name not in before
            or (name in runtime.definition.repeats and not before[name] and name not in form_state.site_values)
            or form_state.site_values.get(name) == serialization.etag(before[name])
        )
    }
    runtime.enter_values(unchanged)
    after = runtime.values_for_chats()["controls"]
    form_state.site_values |= {name: serialization.etag(after[name]) for name in unchanged if name in after}
    form_state.begun = had_begun
