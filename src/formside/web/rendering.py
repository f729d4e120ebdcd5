"""Templates, and the responses that pages give."""

import asyncio
import re
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import urlencode

from babel.dates import format_datetime
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar import Response
from litestar.datastructures import Cookie
from markupsafe import Markup

from formside import i18n, language_tags, serialization
from formside.documents import formats
from formside.settings import ASSETS_ROOT
from formside.submissions import inbox
from formside.submissions.states import EVENT_NAMES, STATE_NAMES
from formside.web.dependencies import Request

Html = Response[str]

templates = Environment(
    loader=FileSystemLoader(ASSETS_ROOT / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.i18n"],
)


@cache
def icon(name: str) -> Markup:
    """Draw an icon in the page itself, so that a form loads only the few that it shows."""
    sprite = (ASSETS_ROOT / "static/vendor/lucide/icons.svg").read_text("utf-8")
    shapes = "".join(re.findall(rf'<symbol id="{name}"[^>]*>(.*?)</symbol>', sprite, re.DOTALL))
    return Markup(f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">{shapes}</svg>')


def send_attributes(**fields: object) -> Markup:
    """Render the attributes of a button that sends these fields through its live form."""
    return Markup('type="button" data-send="%s"') % urlencode(
        {name: value for name, value in fields.items() if value is not None}
    )


def format_time(time: datetime) -> Markup:
    """Render a `<time>` element in UTC. The browser rewrites it in its own time zone."""
    shown = format_datetime(time, "d MMM y HH:mm 'UTC'", locale=i18n.current_locale.get())
    return Markup('<time datetime="%s">%s</time>') % (time.isoformat(), shown)


def format_megabytes(size: int) -> str:
    return i18n._("%(size)s MB", size=i18n.format_number(round(size / 1_000_000, 1)))


def query_string(**parameters: object) -> str:
    return "?" + urlencode({name: value for name, value in parameters.items() if value})


templates.install_gettext_callables(i18n.translate_html, i18n.translate_plural_html, newstyle=True)  # type: ignore[attr-defined]
templates.globals.update(icon=icon, sends=send_attributes, query=query_string, accepted_files=formats.ACCEPT)
templates.globals.update(language=i18n.written_language, language_names=i18n.language_names, locale=i18n.locale_tag)
templates.globals.update(form_language=i18n.get_form_language, language_name=language_tags.get_name)
templates.globals.update(most_counted=inbox.MAX_COUNTED, state_names=STATE_NAMES, event_names=EVENT_NAMES)
templates.filters.update(
    moment=format_time,
    json=serialization.encode,
    indented=serialization.encode_indented,
    etag=serialization.etag,
    translated=i18n.translate,
    number=i18n.format_number,
    megabytes=format_megabytes,
)


def render(template: str, **context: Any) -> str:
    return templates.get_template(template).render(context)


async def render_page(request: Request, template: str, **context: Any) -> Html:
    user = request.scope.get("user")
    context = {"user": user, "path": request.scope["path"], **context}
    if user and not user.only_form and "hx-request" not in request.headers:  # a whole page, with the top bar
        context["inbox_count"] = await request.app.state.db.read(inbox.count_waiting, user)
    html = await asyncio.to_thread(render, template, **context)  # a large form must not hold up the streams
    return Response(html, media_type="text/html", status_code=200)


def redirect(request: Request, location: str, *cookies: Cookie) -> Html:
    """Send the browser to another page, through htmx if that made the request."""
    header, status = ("HX-Redirect", 200) if "hx-request" in request.headers else ("Location", 303)
    return Response("", status_code=status, media_type="text/html", headers={header: location}, cookies=cookies)
