"""The language that someone has chosen for a form: in its link or its picker, or on an earlier visit."""

from formside import i18n
from formside.forms.translations import choosing
from formside.forms.versions import FormAtVersion
from formside.web import auth
from formside.web.dependencies import Request
from formside.web.form_fields import FormFields
from formside.web.rendering import Html

LANGUAGE_COOKIE = "formside_form_language"

_LONGEST_TAG = 35


def list_choices(request: Request, fields: FormFields | None = None) -> tuple[str, ...]:
    """List the languages that a request has chosen, the latest choice first. A page posts the one that it shows."""
    posted = fields.get_texts("lang", "drawnIn").values() if fields else ()
    # A frame opens in its host page's language, which nobody has chosen for the form. It counts as the user's own.
    is_inherited = auth.is_from_frame(request) and "formside-redraw" not in request.headers
    tags = (
        *posted,
        "" if is_inherited else request.query_params.get("lang", ""),
        request.cookies.get(LANGUAGE_COOKIE, ""),
    )
    return tuple(tag[:_LONGEST_TAG] for tag in tags if tag)


def use_for_refusals(request: Request) -> None:
    """Write in the chosen language until a form is open, so that a dead link or a withdrawn form is explained in it."""
    i18n.use_form_language(choosing.choose_shipped_language(list_choices(request)))


def remember_choice(request: Request, opened: FormAtVersion, response: Html) -> Html:
    if opened.language and opened.version and "lang" in request.query_params and not auth.is_from_frame(request):
        path = f"/f/{opened.form.workspace}/{opened.form.key}"
        response.set_cookie(auth.make_cookie(request, LANGUAGE_COOKIE, opened.language.tag, "visitor", path))
    return response
