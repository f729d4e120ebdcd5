"""Workspaces whose forms are alike share one definition, and so the place that keeps its chat's plan."""

from formside import serialization
from formside.chat.request.plan import resolve_control
from formside.forms.design.definition import Definition
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.context import ExpressionContext
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.providers.store import StoredProvider
from formside.providers.types import Builtin


def test_a_plan_never_has_the_provider_of_a_message_that_is_planned_at_the_same_moment():
    form = {"title": "A form", "controls": [{"kind": "chat", "name": "copilot", "provider": "main"}]}
    definition = serialization.load(serialization.encode(form), Definition)
    evaluated = EvaluatedForm(definition, Values({}), ExpressionContext({}, {}, {}))
    ours, theirs = ({"main": StoredProvider("main", Builtin(), api_key)} for api_key in ("ours", "theirs"))

    def plan_with(providers):
        return resolve_control(definition.controls[0], evaluated, WorkspaceResources(providers, {}, {}))

    class Interrupted(dict):
        """Lets the other message in while it is compared, as a switch of threads would."""

        def __eq__(self, other):
            plan_with(theirs)
            return super().__eq__(other)

    plan_with(ours)
    assert plan_with(Interrupted(ours)).provider.sealed_api_key == "ours"
