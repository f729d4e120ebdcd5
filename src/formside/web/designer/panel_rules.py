"""Adapts the settings whose widgets depend on the rest of the form, or on the workspace."""

from dataclasses import replace

from msgspec import structs

from formside import serialization
from formside.forms.controls import Chat, Choice, ValueControl, checked_numbers
from formside.forms.controls.inputs import Text
from formside.forms.controls.toolsets import Pin
from formside.forms.design import actions, copilot_access, edits, review_validation
from formside.forms.design.definition import Action, Definition, Variable, label_of
from formside.forms.design.notifications import Notification
from formside.forms.design.publishing import possible_providers
from formside.forms.design.review_steps import ReviewStep
from formside.forms.design.saved_checks import Check, Expectation
from formside.forms.property_schema import (
    OPTIONAL_WIDGET_BY_TYPE,
    WIDGET_BY_TYPE,
    Expr,
    KeyedField,
    Setting,
    SettingField,
    setting_fields,
)
from formside.i18n import N_, _
from formside.providers.builtin import CATALOGUE, VISION_MODEL
from formside.providers.types import DEFAULT_MODEL
from formside.tools import pins
from formside.web.designer import toolsets
from formside.web.designer.distinct_labels import tell_apart
from formside.web.designer.draft import Draft, Owner
from formside.web.designer.mail_wording import follow_event

_PICKERS_OF_CONTROLS = ("read", "fill", "source.documents", "case.details", "case.updates", "control", "target")


def setting_for(draft: Draft, owner: Owner, field: SettingField) -> Setting | None:
    """Adapt a setting to this owner's panel and translate its choices, or give None where it does not apply."""
    setting = _adapt_setting(draft, owner, field)
    if setting and field.attribute in _PICKERS_OF_CONTROLS:
        return replace(setting, choices=tell_apart(draft.definition, setting.choices))
    return setting


def _adapt_setting(draft: Draft, owner: Owner, field: SettingField) -> Setting | None:
    setting, value = field.setting, field.get_value(owner)
    if not field.applies(owner) and (setting.keeps or value == field.default):
        return None
    setting = replace(setting, choices={choice: _(label) for choice, label in setting.choices.items()})
    match owner, field.attribute:
        case Chat(), _ if isinstance(field, Pin):
            return _adapt_pin(draft, field)
        case Chat() as chat, _ if isinstance(field, KeyedField):
            return _adapt_entry(draft, chat, field)
        case Chat(), "knowledge.collection":
            titles = {key: each.title for key, each in draft.resources.collections.items()}
            return replace(setting, choices={"": _("Choose…")} | titles)
        case Chat() as chat, "read" | "fill":
            list_shared = copilot_access.readable_controls if field.key == "read" else copilot_access.fillable_controls
            shared = list_shared(draft.definition, chat)
            if chat.name in draft.definition.office_controls:
                setting = replace(setting, help=N_("With none ticked, a chat for reviewers reads all the values."))
            return replace(setting, choices={name: label_of(each) for name, each in shared.items()}) if shared else None
        case Chat(), "source.documents":
            choices = _list_file_controls(draft)
            has_several = len(choices) > bool(_find_default_source(draft))
            return replace(setting, choices=choices) if has_several or value else None
        case Chat(), "provider" | "allowed_providers":
            return replace(setting, choices=provider_choices(draft))
        case Chat() as chat, _ if not _provider_takes(draft, chat, field.key):
            return None
        case Chat(), "style":  # always there, so only its settings show
            return None
        case Chat() as chat, "model":
            return _adapt_model_setting(draft, chat, setting)
        case ReviewStep() | Notification(), "groups":
            return replace(setting, choices={key: each.title for key, each in draft.groups.items()})
        case Definition(), "brand.logo":
            return replace(setting, placeholder=draft.resources.brand.logo_id or "")
        case Definition(), "brand.color":
            return replace(setting, placeholder=draft.resources.brand.palette.fill)
        case Definition(), "brand.radius":
            return replace(setting, placeholder=str(draft.resources.brand.control_radius))
        case Definition(), "brand.footer":
            return replace(setting, starts_as=draft.resources.brand.footer or setting.starts_as)
        case Definition(), "case.process":
            titles = {key: each.title or key for key, each in draft.processes.items()}
            return replace(setting, choices={"": _("None")} | titles)
        case Definition(), "case.details":
            return replace(setting, choices=review_validation.list_case_details(draft.definition))
        case Definition(), "case.updates":
            choices = review_validation.list_case_references(draft.definition)
            return replace(setting, choices={"": _("Always open a new case")} | choices)
        case Check() as check, _:
            return _adapt_check_setting(draft, check, field, setting)
        case Expectation() as expectation, _:
            return _adapt_expectation_setting(draft, expectation, field, setting)
        case Choice() as choice, _:
            return _adapt_choice_setting(draft, choice, field, setting)
        case Text(), "number_type":
            return replace(setting, choices={"": _("Choose…")} | checked_numbers.list_national_kinds())
        case Variable() as variable, "default":
            return replace(setting, widget=WIDGET_BY_TYPE[variable.type])
        case Action() as action, "control":
            return replace(setting, choices={"": _("Choose…")} | actions.list_triggers(draft.definition, action.on))
        case Action() as action, "target":
            return replace(setting, choices={"": _("Choose…")} | actions.list_targets(draft.definition, action.do))
        case Action() as action, "value":
            wanted = draft.scope.expected_type(action, setting)
            if isinstance(target := actions.find_target(draft.definition, action), Choice) and (
                labels := draft.resources.fill_options(target).labels
            ):
                choices = labels if wanted != "string" else {"": _("None")} | labels
                return replace(
                    setting, widget="choice" if wanted == "string" else "keys", choices=choices, template=False
                )
            return replace(setting, widget=WIDGET_BY_TYPE.get(wanted, "expression"), template=wanted == "string")
    return setting


def reset_dependent_settings(draft: Draft, before: Owner, after: Owner) -> Owner:
    """Reset the settings that an edit has left without meaning, and fill in those that follow from it."""
    fields = setting_fields(type(after))
    stale = {name for name, each in fields.items() if each.applies(before) and not each.applies(after)}
    changed = {name for name, each in fields.items() if each.get_value(before) != each.get_value(after)}
    if isinstance(after, Chat) and "provider" in changed and not isinstance(after.provider, Expr):
        stale |= set() if isinstance(after.model, Expr) else {"model"}
    if "options_from" in changed and "options_from.filter_field" not in changed:  # another kind, or another one
        stale |= {"options_from.key", "options_from.filter_field"}
    if isinstance(after, Variable) and "type" in changed:
        stale.add("default")
    if isinstance(after, Expectation) and "control" in changed:
        stale.add("value")
    if isinstance(after, Action) and isinstance(before, Action):
        setting = fields["value"].setting
        stale |= set() if after.control in actions.list_triggers(draft.definition, after.on) else {"control"}
        stale |= {"target"} if "do" in changed else set()
        stale |= (
            {"value"}
            if draft.scope.expected_type(before, setting) != draft.scope.expected_type(after, setting)
            else set()
        )
    for name in stale - changed - {name for name, each in fields.items() if each.setting.keeps}:
        after = fields[name].with_value(after, fields[name].default)
    if isinstance(before, Notification) and isinstance(after, Notification) and "on" in changed:
        return follow_event(before, after)
    if isinstance(before, ValueControl) and isinstance(after, ValueControl) and "label" in changed:
        name = edits.derive_name(draft.definition, before, after, draft.published_names.controls)
        return structs.replace(after, name=name)
    if (document := fields.get("source.document")) and document.applies(after) and not document.applies(before):
        if default := _find_default_source(draft):
            return document.with_value(after, default)
        return fields["source.documents"].with_value(after, tuple(map(Expr, _list_file_controls(draft))))
    if isinstance(after, Chat) and after.source and after.source.document in after.source.documents:
        return fields["source.document"].with_value(after, None)
    return after


def _adapt_choice_setting(draft: Draft, choice: Choice, field: SettingField, setting: Setting) -> Setting:
    source, resources = choice.options_from, draft.resources
    match field.key:
        case "optionsFrom.key" if source and source.kind == "list":
            titles = {key: each.title for key, each in resources.option_lists.items()}
            where = N_("Lists are kept under Globals, in the tab Option lists.")
            return replace(setting, label=N_("List"), choices={"": _("Choose…")} | titles, help=where)
        case "optionsFrom.key":
            titles = {key: each.title for key, each in resources.collections.items()}
            what = N_("Each record is an option. Its title is shown, and its id is stored.")
            return replace(setting, label=N_("Collection"), choices={"": _("Choose…")} | titles, help=what)
        case "optionsFrom.filterField" if source:
            names = resources.fields.get(source.key or "", {})
            return replace(setting, choices={"": _("None")} | {name: name for name in names})
        case "default" if source and source.kind == "collection":
            return replace(setting, widget="line" if setting.widget == "choice" else "lines")
        case "default":
            labels = resources.fill_options(choice).labels
            return replace(setting, choices=({"": _("None")} if setting.widget == "choice" else {}) | labels)
    return setting


def _find_default_source(draft: Draft) -> Expr | None:
    """Find the form's only file control, unless it holds several files or is in a repeat."""
    found = [each for each in draft.definition.outline if each.control.is_default_source]
    is_one_file = (
        len(found) == 1 and draft.scope.sources["controls", found[0].control.name].type_within(None) == "string"
    )
    return Expr(f"controls.{found[0].control.name}") if is_one_file else None


def _list_file_controls(draft: Draft) -> dict[str, str]:
    """List the labels of the controls that a source can read, by the expression that names each."""
    return {
        f"controls.{each.control.name}": _("%(label)s, in every row", label=label_of(each.control))
        if each.repeat
        else label_of(each.control)
        for each in draft.definition.outline
        if each.control.is_default_source
    }


def list_entries(draft: Draft, chat: Chat, key: str) -> dict[str, str]:
    """List the names and types of a chat's inputs, outputs or filters: the possible ones, and any others it has."""
    if key == "knowledge.filters":
        known = draft.resources.fields.get(chat.knowledge.collection or "", {}) if chat.knowledge else {}
        return dict.fromkeys(chat.knowledge.filters if chat.knowledge else (), "string") | dict(known)
    declared = (
        each for agent in draft.resources.agents_of_providers(possible_providers(chat)) for each in getattr(agent, key)
    )
    return dict.fromkeys(getattr(chat, key), "string") | {each.name: each.type for each in declared}


def _adapt_entry(draft: Draft, chat: Chat, field: KeyedField) -> Setting:
    name = str(field.steps[-1])
    wanted = list_entries(draft, chat, field.key.removesuffix(f".{name}")).get(name, "string")
    if field.steps[0] == "knowledge":
        setting = replace(field.setting, placeholder=N_("Any"))
    else:
        declared = (
            each
            for agent in draft.resources.agents_of_providers(possible_providers(chat))
            for each in getattr(agent, str(field.steps[0]))
        )
        setting = replace(field.setting, help=next((each.description for each in declared if each.name == name), ""))
    if field.steps[0] != "outputs":
        return replace(setting, widget=OPTIONAL_WIDGET_BY_TYPE[wanted], template=wanted == "string")
    targets = actions.list_targets(draft.definition, "set").items()
    fitting = {key: label for key, label in targets if draft.scope.sources[tuple(key.split("."))].type == wanted}
    return replace(setting, choices={"": _("Sets nothing")} | fitting)


def _adapt_check_setting(draft: Draft, check: Check, field: SettingField, setting: Setting) -> Setting | None:
    definition, chat = draft.definition, draft.definition.find(check.chat)
    source = chat.source if isinstance(chat, Chat) else None
    match field.key.split("."):
        case ["chat"]:
            chats = {each.name: label_of(each) for each in definition.chats}
            return replace(setting, choices=chats) if len(chats) > 1 else None
        case ["controls", name] if control := definition.find(name):
            return control.value_setting(replace(setting, label=label_of(control)))
        case ["variables", name] if name in definition.variable:
            is_document = source and source.document == Expr(field.key)
            return replace(
                setting, widget="document" if is_document else OPTIONAL_WIDGET_BY_TYPE[definition.variable[name].type]
            )
    applies = {
        "fill": isinstance(chat, Chat) and chat.fill and source,
        "image": source and (source.kind == "inlineImage" or source.takes_files),
        "earlier": isinstance(chat, Chat) and chat.persist and not check.fill,
    }
    return setting if field.get_value(check) or applies.get(field.key, True) else None


def _adapt_expectation_setting(
    draft: Draft, expectation: Expectation, field: SettingField, setting: Setting
) -> Setting | None:
    match field.key, expectation.kind:
        case "text", "matches":
            return replace(setting, label=N_("Regular expression"))
        case "text", "calls" | "avoids":
            return replace(setting, label=N_("The tool’s name"))
        case "control", _:
            names = (name for chat in draft.definition.chats for name in chat.fill)
            labels = {name: label_of(draft.definition.placed[name].control) for name in names}
            return replace(setting, choices={"": _("Choose…")} | labels)
        case "value", _:
            control = draft.definition.find(expectation.control)
            return control.value_setting(setting) if control else None
    return setting


def _adapt_pin(draft: Draft, pin: Pin) -> Setting:
    """Choose a pinned argument's widget by the type that the tool's schema gives it."""
    setting = replace(pin.setting, label=N_("Value"))
    if not (tool := toolsets.find_tool(draft.resources.servers, pin.server, pin.tool)):
        return setting
    shape = pins.describe_argument(tool, pin.argument)
    is_optional = "null" in shape.types
    if shape.choices:
        texts = (each if isinstance(each, str) else serialization.encode(each) for each in shape.choices)
        choices = {"": _("Not set") if is_optional else _("Choose…")} | {text: text for text in texts}
        return replace(setting, widget="choice", choices=choices, template=False)
    widgets = OPTIONAL_WIDGET_BY_TYPE if is_optional else WIDGET_BY_TYPE
    widget = widgets.get(shape.only_type or "string", "expression")
    return replace(setting, widget=widget, template=widget == "line")


def _provider_takes(draft: Draft, chat: Chat, key: str) -> bool:
    """Whether the chat's provider has a use for a setting. One that an expression picks may have."""
    stored = draft.resources.providers.get(chat.provider) if isinstance(chat.provider, str) else None
    if not stored:
        return True
    takes = {
        "case": stored.provider.takes_case_data,
        "responseFormat": stored.provider.takes_response_format,
        "mcpServers": stored.provider.calls_tools,
        "showToolProgress": stored.provider.calls_tools,
    }
    return takes.get(key.partition(".")[0], True)


def provider_choices(draft: Draft) -> dict[str, str]:
    def label(title: str, kind: str, is_enabled: bool) -> str:
        return " · ".join(dict.fromkeys([title, _(kind), *([] if is_enabled else [_("disabled")])]))

    by_title = sorted(draft.resources.providers.values(), key=lambda each: each.title.casefold())
    return {each.key: label(each.title, each.provider.label, each.provider.enabled) for each in by_title}


def _adapt_model_setting(draft: Draft, chat: Chat, setting: Setting) -> Setting | None:
    if isinstance(chat.provider, Expr):
        return replace(setting, help=N_("Enter “default” for each provider’s own."))
    if not (stored := draft.resources.providers.get(chat.provider)):
        return setting
    match stored.provider.model_setting:
        case "list":
            starter = N_("A small starter model. It makes things up: add a provider for real work.")
            choices = {DEFAULT_MODEL: _("Default")} | {name: name for name in (*CATALOGUE, VISION_MODEL)}
            return replace(setting, widget="choice", choices=choices, help=starter)
        case "text":
            return replace(setting, label=N_("Override model"), placeholder=stored.provider.model or "")
    return None
