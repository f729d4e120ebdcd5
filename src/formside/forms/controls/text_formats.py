"""E-mail addresses, phone numbers and web addresses, as people paste and type them."""

import re
import unicodedata
from urllib.parse import unquote

_MAILTO = re.compile(r"mailto:([^?]*).*", re.IGNORECASE)
_WITH_NAME = re.compile(r"[^<>@]*<([^<>]+)>")  # Ann Lee <ann@example.com>
_PHONE = re.compile(
    r"\(?\+?(?:[ ()./-]*+[0-9]){6,15}\)?"
    r"(?:[ ,;(]*+(?:[^\W\d_]{1,12}[.:=]?|#) ?[0-9]{1,7}\)?|[,;][0-9]{1,7})?"  # an extension, in any language
)


def remove_invisible(text: str) -> str:
    """Remove direction marks and zero-width characters, and the spaces at both ends."""
    return "".join(each for each in text if unicodedata.category(each) != "Cf").strip()


def tidy_email(text: str) -> str:
    """Take the address out of a link or from beside a name, and make full-width characters plain."""
    text = unicodedata.normalize("NFKC", remove_invisible(text)).replace("。", ".")
    if named := _WITH_NAME.fullmatch(text):
        text = named[1].strip()
    return unquote(link[1]).strip() if (link := _MAILTO.fullmatch(text)) else text


def is_email(text: str) -> bool:
    """Whether mail can be addressed to this. Nothing is looked up."""
    import email_validator

    email_validator.SPECIAL_USE_DOMAIN_NAMES.clear()  # a company's own mail server does deliver to corp.local
    try:
        address = email_validator.validate_email(
            text,
            allow_quoted_local=True,
            allow_domain_literal=True,
            check_deliverability=False,
            globally_deliverable=False,
        )
    except email_validator.EmailNotValidError:
        return False
    return "." in address.domain


def tidy_phone(text: str) -> str:
    """Write a phone number with plain digits, dashes and spaces."""
    text = unicodedata.normalize("NFKC", remove_invisible(text)).removeprefix("tel:")
    return " ".join("".join(map(_make_plain, text)).split())


def is_phone(text: str) -> bool:
    """Whether this has the shape of a phone number. A form does not know its country, so no numbering plan applies."""
    return bool(_PHONE.fullmatch(text))


def _make_plain(character: str) -> str:
    is_dash = unicodedata.category(character) == "Pd" or character == "−"
    return "-" if is_dash else str(unicodedata.decimal(character, character))
