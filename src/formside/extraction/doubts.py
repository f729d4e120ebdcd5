"""The sentences that say why a value is not confirmed."""

from formside.i18n import _


def describe_label(label: str) -> str:
    """Say that the document's label does not surely mean what the form asks for."""
    if label:
        return _("The document calls this “%(label)s”.", label=label)
    return _("The document has no label for this. It was chosen by its place or its form.")


def describe_rival(quote: str) -> str:
    return _("It could also be “%(value)s”.", value=quote)


def describe_open_date(quote: str) -> str:
    return _("The day and the month in “%(date)s” could be the other way round.", date=quote)
