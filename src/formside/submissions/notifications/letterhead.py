"""Loads the brand of a mail: its logo, colours, fonts and footer."""

from sqlalchemy import Connection, select

from formside import language_tags
from formside.accounts import workspaces
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.branding import store as brands
from formside.forms.design.definition import Definition
from formside.forms.marked_text import spell_out_links
from formside.forms.translations.applying import translate_definition
from formside.forms.translations.choosing import list_languages
from formside.mail.content import Letterhead
from formside.mail.outbox import Mail
from formside.submissions.store import submissions


def load_letterhead(connection: Connection, mail: Mail) -> Letterhead | None:
    if definition := _find_definition(connection, mail):
        language = language_tags.match([mail.content.language], list_languages(definition))
        definition = translate_definition(definition, language)
    if not (brand := brands.resolve_brand(connection, mail.workspace, definition)):
        return None
    font = brand.shipped_font
    return Letterhead(
        organisation=workspaces.get(connection, mail.workspace).title,
        logo=brands.get_logo(connection, brand.logo_id) if brand.logo_id else None,
        colour=brand.palette.fill,
        link_colour=brand.palette.accent,
        fonts=f"'{font.family}', {font.fallback}" if font else None,
        radius=brand.card_radius,
        footer_html=[each.to_html() for each in brand.footer_items],
        footer_text=[spell_out_links(each.source) for each in brand.footer_items],
    )


def _find_definition(connection: Connection, mail: Mail) -> Definition | None:
    """Find the definition whose brand a mail has: the draft for a test, or else its submission's version."""
    if not (form := forms.find_by_id(connection, mail.form_id) if mail.form_id else None):
        return None
    if mail.kind == "test":
        return forms.get_draft(connection, form)
    submitted = select(submissions.c.version).filter_by(form_id=form.id, id=mail.submission_id)
    number = connection.scalar(submitted) or form.version
    return versions.get_definition(connection, form, number) if number else None
