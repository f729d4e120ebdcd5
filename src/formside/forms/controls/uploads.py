"""Controls whose value is a document."""

from dataclasses import replace

from formside.documents.formats import has_own_pages
from formside.expressions import Value, as_text
from formside.forms.controls.base import Input
from formside.forms.property_schema import Setting
from formside.i18n import N_, _


class Upload(Input, frozen=True, kw_only=True):
    """An input whose value is the id of a document."""

    holds_documents = True

    def list_document_ids(self, value: Value) -> list[str]:
        return [as_text(value)] if value else []

    def display(self, value: Value) -> str:
        return ""  # its documents are shown as thumbnails

    def list_search_texts(self, value: Value) -> list[str]:
        return []

    def describe_for_model(self, value: Value) -> str:
        return "(a file)"

    def value_setting(self, setting: Setting) -> Setting:
        return replace(setting, widget="document")


class Capture(Upload, frozen=True, kw_only=True, tag="capture"):
    caption, icon = N_("Capture"), "camera"
    is_default_source = True


class Signature(Upload, frozen=True, kw_only=True, tag="signature"):
    caption, icon = N_("Signature"), "signature"

    def validate_document(self, type: str) -> str | None:
        return None if has_own_pages(type) else _("A signature must be a picture.")
