"""Moves a user from step to step: through a form's pages, to "Check your answers", and back there after a change."""

from formside.forms.controls import Input, Repeat
from formside.forms.runtime.control_state import ControlState
from formside.forms.runtime.form_states import CHECK_STEP
from formside.forms.runtime.interaction import FormRuntime


def go_back(runtime: FormRuntime) -> None:
    runtime.turn_page(0 if runtime.is_checking else -1)
    runtime.form_state.checked = None


def go_to(runtime: FormRuntime, step: str, *, is_for_one_answer: bool) -> None:
    """Go to a step. Whoever goes there to change one answer is brought back to check them all."""
    runtime.form_state.page = step or runtime.form_state.page
    if runtime.is_checking:
        _show_answers(runtime)
    elif not is_for_one_answer:
        runtime.form_state.checked = None


def go_on(runtime: FormRuntime, *, wants_to_submit: bool) -> bool:
    """Go to the next step, or show the errors that stand in the way. Gives whether the form is to be submitted."""
    state, has_check = runtime.form_state, runtime.definition.check_answers
    is_changing = state.checked is not None and not runtime.is_checking
    is_at_end = not is_changing and (not runtime.page or runtime.page is runtime.pages[-1])
    submits = wants_to_submit and is_at_end and (runtime.is_checking or not has_check)
    state.has_summary = bool(runtime.reveal_errors(whole_form=submits or (is_at_end and has_check)))
    if state.has_summary:
        return False
    if is_changing:
        _return_to_answers(runtime)
    elif not is_at_end:  # even after Submit, since the last answer may have revealed another page
        runtime.turn_page(1)
    elif has_check and not submits:
        _show_answers(runtime)
    return submits


def _show_answers(runtime: FormRuntime) -> None:
    runtime.form_state.page, runtime.form_state.checked = CHECK_STEP, set(_list_questions(runtime))


def _return_to_answers(runtime: FormRuntime) -> None:
    """Go back to the answers, by way of each page on which a change has revealed a question or spoilt an answer."""
    state, questions = runtime.form_state, _list_questions(runtime)
    here = runtime.page.name if runtime.page else None
    state.checked = {*(state.checked or ()), *(field for field in questions if questions[field].placed.page == here)}
    for field, question in questions.items():
        if field not in state.checked or runtime.evaluated.validate_control(question):
            state.page = question.placed.page
            state.left |= state.checked
            return
    _show_answers(runtime)


def _list_questions(runtime: FormRuntime) -> dict[str, ControlState]:
    """List what the user can answer, by field and in reading order."""
    return {
        runtime.field_name(each.placed.control.name, each.row): each
        for each in runtime.evaluated.visible_states()
        if each.is_editable and isinstance(each.placed.control, Input | Repeat)
    }
