"""The controls that are for reviewers, as a live form. Its state travels with the page, until a decision stores it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from babel import Locale, UnknownLocaleError
from markupsafe import Markup
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.accounts.users import User
from formside.forms import reviewers
from formside.forms import store as forms
from formside.forms.controls import AnyControl, Chat, Page
from formside.forms.runtime.control_state import RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _, format_number
from formside.problems import FieldError, Invalid
from formside.submissions import review
from formside.submissions import store as submissions
from formside.submissions.review import StepProgress
from formside.submissions.store import StoredSubmission
from formside.web.control_view import field_id
from formside.web.form_fields import FormFields
from formside.web.fragments import Fragment
from formside.web.pages.published_form.controls_view import ControlsView
from formside.web.pages.published_form.suggestions import FormSuggestions
from formside.workflows import decide
from formside.workflows.decide import MAX_COMMENT, ReviewDecision


class OfficeView(ControlsView):
    """Draws the reviewers' controls with the templates of the published form."""

    def __init__(self, stored: StoredSubmission, runtime: FormRuntime, focus: str = "") -> None:
        super().__init__(runtime, {}, {}, FormSuggestions(runtime, ()))
        self.submission = stored.submission
        self.focus = focus
        self.is_refused = False  # a decision was not made, since a control has an error

    @property
    def progress(self) -> list[StepProgress]:
        """The steps as they would be with what has been entered, since a condition can read that."""
        return review.list_progress(self.submission, self.runtime.evaluated, with_coming=True)

    @property
    def entered(self) -> dict[str, Any]:
        """What has been entered into the reviewers' controls, for a decision or a chat."""
        entered = serialization.to_plain(self.runtime.values_for_chats()["controls"])
        return {name: value for name, value in entered.items() if name in self.runtime.definition.office_controls}

    def fields(self) -> Markup:
        definition = self.runtime.definition
        outermost: list[AnyControl] = []
        for name, control in definition.office_controls.items():
            parent = definition.find(definition.placed[name].parent)
            is_outermost = not parent or isinstance(parent, Page) or parent.name not in definition.office_controls
            if is_outermost and not isinstance(control, Page):
                outermost.append(control)
        return Markup("".join(each.to_html() for each in [*self.draw_controls(outermost), *self.draw_option_lists()]))

    def draw_controls(self, controls: Sequence[AnyControl], row: RepeatRow | None = None) -> list[Fragment]:
        """Leave out the chats, which stand beside the submission."""
        return super().draw_controls([each for each in controls if not isinstance(each, Chat)], row)


class OfficeEvent(NamedTuple):
    office: OfficeView
    decision: ReviewDecision | None = None


def open_office(stored: StoredSubmission, evaluated: EvaluatedForm) -> OfficeView:
    """Begin with what earlier reviewers have entered."""
    form_state = FormState(version=stored.submission.version, locale=str(i18n.current_locale.get()))
    runtime = FormRuntime(evaluated.definition, form_state, evaluated.context)
    runtime.enter_values(stored.office.entered)
    runtime.run_actions()  # none runs yet: it notes the values whose changes they wait for
    return OfficeView(stored, runtime)


def apply_event(connection: Connection, user: User, key: str, submission_id: str, fields: FormFields) -> OfficeEvent:
    """Apply an edit or a click, and read the decision if the controls allow it."""
    form = forms.get(connection, user.workspace, key)
    stored, form_state = submissions.get(connection, form, submission_id), _read_state(fields)
    evaluated = review.evaluate(connection, user, form, stored)
    runtime = FormRuntime(evaluated.definition, form_state, evaluated.context)
    focus = _apply_edit(runtime, fields)
    office = OfficeView(stored, runtime, focus)
    decision = _read_decision(office, fields) if fields.get_text("do") == "decide" else None
    is_stale = fields.get_int("revision") != stored.submission.revision
    if decision and is_stale and reviewers.list_steps_of(connection, user, form, stored.submission.version):
        return OfficeEvent(office, decision)  # which is refused, unless it repeats one that was saved
    decide.require_decidable(connection, user, form, stored, fields.get_int("revision"))
    if decision and (invalid := _list_invalid_fields(runtime, is_approval=decision.decision == "approve")):
        form_state.left.update(invalid)
        office.focus, office.is_refused = field_id(invalid[0]), True
        return OfficeEvent(office)
    return OfficeEvent(office, decision)


def _read_state(fields: FormFields) -> FormState:
    broken = Invalid(FieldError("", _("This page is out of date. Reload it.")))
    if fields.get_int("revision") is None:
        raise broken
    form_state = serialization.parse(serialization.read_json(fields.get_raw("state").encode()), FormState, "state")
    try:
        i18n.use_number_locale(str(Locale.parse(form_state.locale)))  # 1.500 keeps its meaning in another language
    except (ValueError, UnknownLocaleError):
        raise broken from None
    return form_state


def _apply_edit(runtime: FormRuntime, fields: FormFields) -> str:
    """Change the state, and give the id of the field that should get the focus, if any."""
    event, control, left, focus = fields.get_text("do"), fields.get_text("control"), fields.get_list("left"), ""
    runtime.enter_text(fields.with_prefix("typed.").join_parts(), (name.removeprefix("typed.") for name in left))
    if control in runtime.definition.office_controls:
        match event:
            case "click":
                runtime.run_actions(event, control)
            case "add-row":
                focus = field_id(f"{control}@{runtime.add_row(control)}")
            case "remove-row":
                runtime.remove_row(control, fields.get_text("row"))
                focus = field_id(f"{control}@add")
            case "clear":
                runtime.enter_text({control: []}, [control])
                focus = field_id(control)
    if event or left:  # not while the reviewer is still typing
        runtime.run_actions()
    return focus


def _read_decision(office: OfficeView, fields: FormFields) -> ReviewDecision:
    if len(comment := fields.get_text("comment")) > MAX_COMMENT:
        message = _("A comment can have up to %(limit)s characters.", limit=format_number(MAX_COMMENT))
        raise Invalid(FieldError("comment", message))
    posted = {"decision": fields.get_text("decision"), "comment": comment, "revision": fields.get_int("revision")}
    return serialization.parse(posted | {"controls": office.entered}, ReviewDecision)


def _list_invalid_fields(runtime: FormRuntime, *, is_approval: bool) -> list[str]:
    evaluated = runtime.evaluated
    paths = {error.path for error in decide.validate_office_controls(evaluated, is_approval=is_approval)}
    own = (state for state in evaluated.visible_states() if evaluated.is_own(state.placed.control.name))
    return [runtime.field_name(state.placed.control.name, state.row) for state in own if state.path in paths]
