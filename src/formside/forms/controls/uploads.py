"""Controls whose value is a document, or several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from msgspec import Meta

from formside.documents import formats
from formside.expressions import ListOf, Value, as_text, from_json
from formside.forms.controls.base import MORE, Input, Resolve
from formside.forms.property_schema import Setting
from formside.i18n import N_, _, ngettext

MAX_FILES = 50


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


class FileInput(Upload, frozen=True, kw_only=True):
    """An input for the user's own files, which can be limited to some types."""

    is_default_source = True

    accept: Annotated[
        tuple[Literal["pdf", "image", "word", "spreadsheet", "email", "text"], ...],
        Meta(max_length=len(formats.FAMILIES)),
        Setting(
            N_("Allowed types"),
            "keys",
            choices={key: family.label for key, family in formats.FAMILIES.items()},
            help=N_("With none ticked, all are allowed."),
        ),
    ] = ()

    @property
    def media_types(self) -> list[str]:
        """The media types that it takes, or their beginnings. With none, it takes all."""
        return [each for key in self.accept for each in formats.FAMILIES[key].media_types]

    @property
    def chooser_filter(self) -> str:
        """What a browser's file chooser should offer."""
        return ",".join(formats.FAMILIES[key].chooser_filter for key in self.accept) or formats.ACCEPT

    def describe_types(self) -> str:
        labels = (_(family.label) for key, family in formats.FAMILIES.items() if key in self.accept)
        return _("Allowed types: %(types)s.", types=", ".join(labels)) if self.accept else ""

    def describe_refusal(self) -> str:
        return _("This type of file is not allowed here.") + " " + self.describe_types()

    def validate_document(self, type: str) -> str | None:
        return None if not self.accept or type.startswith(tuple(self.media_types)) else self.describe_refusal()


class Capture(FileInput, frozen=True, kw_only=True, tag="capture"):
    caption, icon = N_("Capture"), "camera"
    keywords = N_("upload, file, photo, attachment")


class Files(FileInput, frozen=True, kw_only=True, tag="files"):
    caption, icon, group, value_type = N_("Several files"), "files", MORE, ListOf("string")
    keywords = N_("upload, file, photo, attachment")
    script = "files.js"

    max_files: Annotated[int, Meta(ge=1, le=MAX_FILES), Setting(N_("Maximum files"), "number")] = 10

    def parse(self, typed: Sequence[str]) -> Value:
        return from_json(" ".join(typed).split(), self.value_type)

    def format_input(self, value: Value) -> list[str]:
        return [" ".join(self.list_document_ids(value))]

    def normalize(self, value: Value, *, computed: bool) -> Value:
        return [*dict.fromkeys(self.list_document_ids(value))] or None

    def list_document_ids(self, value: Value) -> list[str]:
        return [as_text(each) for each in value if each] if isinstance(value, list) else []

    def describe_limit(self) -> str:
        return ngettext("You can add up to %(num)s file.", "You can add up to %(num)s files.", self.max_files)

    def validate_value(self, value: list[str], resolve: Resolve) -> str | None:
        return self.describe_limit() if len(value) > self.max_files else None

    def describe_for_model(self, value: Value) -> str:
        return f"(files: {len(self.list_document_ids(value))})"


class Signature(Upload, frozen=True, kw_only=True, tag="signature"):
    caption, icon = N_("Signature"), "signature"
    script = "signature.js"

    def validate_document(self, type: str) -> str | None:
        return None if formats.has_own_pages(type) else _("A signature must be a picture.")
