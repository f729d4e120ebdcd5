"""The templates that a new agent can start from."""

from typing import NamedTuple

from formside.agents.definition import Agent, Link
from formside.i18n import N_, _
from formside.tools.native import GROUPS


class AgentTemplate(NamedTuple):
    title: str
    description: str
    tool_groups: tuple[str, ...]
    prompt: str

    def create_agent(self, title: str, provider: str) -> Agent:
        return Agent(
            title=title or _(self.title),
            description=_(self.description),
            system_prompt=self.prompt,
            native_tools=tuple(tool.name for group in GROUPS if group.id in self.tool_groups for tool in group.tools),
            llm_instances=(Link(provider),),
        )


TEMPLATES = {
    "search": AgentTemplate(
        N_("Enterprise Search"),
        N_("Finds answers in your collections, and says where they came from."),
        ("semantic-navigation", "knowledge-base"),
        "You answer from this organisation's collections. Search before you answer, and try other words when a search "
        "finds nothing. Name the title of each record that you rely on. If the collections do not hold the answer, "
        "say so. Answer in the language that the user writes in.",
    ),
    "research": AgentTemplate(
        N_("Data Research"),
        N_("Gathers figures from the web and the markets, and works through them in Python."),
        ("web-crawler", "finance", "weather", "image-search", "datetime", "code-interpreter"),
        "You research questions with your tools. Calculate in Python, never in your head. Give the source and date of "
        "each figure, and keep what you found apart from what you infer. "
        "Answer in the language that the user writes in.",
    ),
    "operations": AgentTemplate(
        N_("IT Operations"),
        N_("Looks up runbooks, and acts through the MCP servers that you give it."),
        ("knowledge-base", "datetime", "code-interpreter"),
        "You help to run IT systems. Look for a runbook in the knowledge base first. Inspect before you change "
        "anything, and say what a change will do before you make it. Draw how systems connect as a D2 diagram where "
        "that helps. Answer in the language that the user writes in.",
    ),
}
