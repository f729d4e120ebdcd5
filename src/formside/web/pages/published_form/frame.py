"""The form in a frame on another site: the empty page that starts it, and the session of the requests that it makes.

That page holds nothing of any user, and it is the only page of a form that another site may frame.
"""

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.db import Database
from formside.forms import origins, store, versions
from formside.web import auth
from formside.web.dependencies import Request
from formside.web.middleware import build_content_security_policy
from formside.web.pages.published_form.session import FormSession
from formside.web.rendering import Html, render_page

SITE_PARAMETER = "embedded-in"  # the host page's origin, and then that of each page which frames the host


def is_requested(request: Request) -> bool:
    return SITE_PARAMETER in request.query_params


async def draw_empty_page(request: Request, db: Database, workspace: str, key: str) -> Html:
    """Draw the page that a frame starts with. The browser shows it only under the sites that it was asked for."""
    sites = request.query_params.getall(SITE_PARAMETER)
    await db.read(_require_allowed, workspace, key, sites)
    response = await render_page(request, "published_form/frame.html", site=sites[0])
    ancestors = dict.fromkeys("'self'" if site == auth.OWN_SITE else site for site in sites)
    response.set_header("Content-Security-Policy", build_content_security_policy(" ".join(ancestors)))
    return response


def get_session(connection: Connection, request: Request, workspace: str, key: str) -> FormSession:
    """Give the session of a frame's request, whose token and site `auth.guard` has checked."""
    user, form = request.user, store.find(connection, workspace, key)
    is_of_private_link = user.claims.correction or user.claims.draft  # which serves only its own page
    if not form or user.workspace != workspace or user.only_form not in (None, form.id) or is_of_private_link:
        raise store.not_found_error(key)
    if user.is_visitor and not versions.is_public(connection, form):
        raise versions.members_only_error(code="members_only")
    user.require(Permission.FORMS_SUBMIT)
    credential = auth.read_credential(request)
    user = structs.replace(user, language=auth.read_language(request) or user.language)
    return FormSession(user, key, token=credential.secret if credential else None)


def _require_allowed(connection: Connection, workspace: str, key: str, sites: list[str]) -> None:
    form = store.find(connection, workspace, key)
    allowed = {auth.OWN_SITE, *(origins.list_allowed(connection, form) if form else ())}
    for site in sites:
        if site not in allowed:
            raise origins.origin_refused_error(site)
