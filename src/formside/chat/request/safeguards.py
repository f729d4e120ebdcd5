"""What a form's latest version decides for conversations that keep an older one: auditing, masking, tools. No I/O."""

from collections.abc import Iterable

from msgspec import Struct, structs

from formside.chat.request.plan import Plan
from formside.expressions import as_text
from formside.forms.controls import Input
from formside.forms.design.definition import Definition
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.tools.access import NativeToolSource, Toolset


class Safeguards(Struct, frozen=True):
    """They only restrict: an older conversation gains no tool, and does not stop being audited or masked."""

    is_audited: bool
    mask_outgoing: bool
    toolsets: tuple[Toolset, ...]
    latest: Definition

    def apply(self, plan: Plan, evaluated: EvaluatedForm) -> Plan:
        return structs.replace(
            plan,
            is_audited=plan.is_audited or self.is_audited,
            mask_outgoing=plan.mask_outgoing or self.mask_outgoing,
            personal=(*plan.personal, *self._list_personal_values(evaluated)),
            toolsets=self.narrow(plan.toolsets),
        )

    def narrow(self, toolsets: Iterable[Toolset]) -> tuple[Toolset, ...]:
        """Take out the servers and the tools that the latest version does not offer."""
        narrowed = []
        for toolset in toolsets:
            offered = [_get_tool_names(each) for each in self.toolsets if each.server.key == toolset.server.key]
            if None in offered:
                narrowed.append(toolset)
            elif offered:
                kept = {name for names in offered for name in names or ()}
                only = kept if toolset.only is None else kept.intersection(toolset.only)
                narrowed.append(structs.replace(toolset, only=only))
        return tuple(narrowed)

    def _list_personal_values(self, evaluated: EvaluatedForm) -> list[str]:
        """List an older form's values that the latest version marks as personal, so that they are masked."""
        marked = [
            state.value
            for control, state in evaluated.visible_inputs()
            if isinstance(successor := self.latest.find(control.name), Input) and successor.personal
        ]
        marked += [
            evaluated.value_of(("variables", variable.name))
            for variable in self.latest.variables
            if variable.personal and variable.name in evaluated.definition.variable
        ]
        return [as_text(value) for value in marked if not isinstance(value, bool | None)]


def _get_tool_names(toolset: Toolset) -> Iterable[str] | None:
    """Give the names of a toolset's tools, or None for all that its server lists."""
    if isinstance(toolset.server, NativeToolSource):
        return [tool.name for tool in toolset.server.tools]
    return toolset.only
