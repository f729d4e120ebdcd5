"""What a mail says, as text and as HTML."""

import re
import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from msgspec import structs

from formside import i18n, language_tags, markdown
from formside.markdown import Inserted
from formside.serialization import JsonStruct

MAX_SUBJECT = 200
# Stands for FORMSIDE_PUBLIC_URL until the mail is sent, since a mail can be queued before that is set.
_OWN_SITE = "https://this-server.invalid"
_LOGO_WIDTH, _LOGO_HEIGHT = 240, 40
_PNG_SIZE_OFFSET = 16
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Letterhead(NamedTuple):
    """The brand around a mail."""

    organisation: str
    logo: bytes | None  # a PNG
    colour: str
    link_colour: str
    fonts: str | None  # in CSS. A mail loads none, so the first counts only where it is installed
    radius: int
    footer_html: Sequence[str]
    footer_text: Sequence[str]

    @property
    def logo_size(self) -> tuple[int, int]:
        """The size to show it at, which some mail programs take only as attributes."""
        width, height = struct.unpack_from(">II", self.logo or b"", _PNG_SIZE_OFFSET)
        scale = min(1, _LOGO_WIDTH / width, _LOGO_HEIGHT / height)
        return max(1, round(width * scale)), max(1, round(height * scale))


class MailContent(JsonStruct, frozen=True):
    subject: str
    text: str
    html: str  # without the layout, which is put around it as it is sent
    language: str

    @classmethod
    def write(cls, subject: str, body: Iterable[str | Inserted]) -> Self:
        """Write a mail in the current language. The body's strings are Markdown, and all else stays text."""
        return cls("", *markdown.render_with_values(body), i18n.written_language()).with_subject(subject)

    def with_subject(self, subject: str) -> Self:
        line = " ".join(_CONTROL_CHARACTERS.sub(" ", subject).split())
        return structs.replace(self, subject=line if len(line) <= MAX_SUBJECT else line[: MAX_SUBJECT - 1] + "…")

    @property
    def has_own_link(self) -> bool:
        return _OWN_SITE in self.subject + self.text

    def at_site(self, public_url: str) -> Self:
        """Complete the links to this server."""
        return self.with_replaced(_OWN_SITE, public_url)

    def with_replaced(self, old: str, new: str) -> Self:
        parts = {name: getattr(self, name).replace(old, new) for name in ("subject", "text", "html")}
        return structs.replace(self, **parts)

    def render_text(self, head: Letterhead | None) -> str:
        return "\n".join([self.text.rstrip(), "", "-- ", *head.footer_text]) if head and head.footer_text else self.text

    def render_page(self, head: Letterhead | None, logo_id: str) -> str:
        """Put the layout around the HTML. `logo_id` is the Content-ID under which the logo is attached."""
        parts = {"subject": self.subject, "body": Markup(self.html), "language": self.language}
        return _load_layout().render(
            parts, direction=language_tags.get_direction(self.language), head=head, logo_id=logo_id
        )


def link_to(path: str) -> Inserted:
    """Make a link to a page of this server."""
    return Inserted(_OWN_SITE + path, is_link=True)


@cache
def _load_layout() -> Template:
    loader = PackageLoader("formside.mail", "")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template("layout.html")
