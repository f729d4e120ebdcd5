"""Controls whose value is a document."""

from formside.forms.controls.base import Input
from formside.i18n import N_


class Upload(Input, frozen=True, kw_only=True):
    """Its value is the id of a document."""


class Capture(Upload, frozen=True, kw_only=True, tag="capture"):
    caption, icon = N_("Capture"), "camera"


class Signature(Upload, frozen=True, kw_only=True, tag="signature"):
    caption, icon = N_("Signature"), "signature"
