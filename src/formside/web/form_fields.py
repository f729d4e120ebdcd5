"""What a page's form posted."""

from typing import Self
from urllib.parse import parse_qs

from formside import storable
from formside.i18n import _, format_number
from formside.problems import TooLarge

MAX_FIELDS = 20_000


class FormFields(dict[str, list[str]]):
    @classmethod
    def parse(cls, encoded: bytes) -> Self:
        text = storable.clean_urlencoded(encoded).decode(errors="replace").replace("%0D%0A", "%0A")
        try:
            return cls(parse_qs(text, keep_blank_values=True, max_num_fields=MAX_FIELDS))
        except ValueError:
            raise TooLarge(_("A request can have up to %(limit)s fields.", limit=format_number(MAX_FIELDS))) from None

    def get_raw(self, name: str) -> str:
        return self.get(name, [""])[-1]

    def get_text(self, name: str) -> str:
        return self.get_raw(name).strip()

    def get_texts(self, *names: str) -> dict[str, str]:
        return {name: self.get_text(name) for name in names}

    def get_bool(self, name: str) -> bool:
        return "true" in self.get(name, ())

    def get_list(self, name: str) -> list[str]:
        return [value for value in self.get(name, ()) if value]

    def get_int(self, name: str) -> int | None:
        text = self.get_text(name)
        return int(text) if text.removeprefix("-").isdecimal() and len(text) < 18 else None

    def join_parts(self) -> "FormFields":
        """Gather the texts of NAME:PART under NAME. The rows of a grid need names of their own in a page."""
        joined = FormFields()
        for name, texts in self.items():
            joined.setdefault(name.partition(":")[0], []).extend(texts)
        return joined

    def with_prefix(self, prefix: str) -> "FormFields":
        """Return the fields whose names begin with a prefix, with that taken off."""
        return FormFields({name.removeprefix(prefix): texts for name, texts in self.items() if name.startswith(prefix)})
