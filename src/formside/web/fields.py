"""What a page's form posted."""

from typing import Self
from urllib.parse import parse_qs

from formside.i18n import _, grouped
from formside.problems import TooLarge

MAX_FIELDS = 20_000


class Fields(dict[str, list[str]]):
    @classmethod
    def parse(cls, encoded: bytes) -> Self:
        text = (
            encoded.decode(errors="replace").replace("%0D%0A", "%0A").replace("%00", "\ufffd").replace("\0", "\ufffd")
        )
        try:
            return cls(parse_qs(text, keep_blank_values=True, max_num_fields=MAX_FIELDS))
        except ValueError:
            raise TooLarge(_("A request can have up to %(limit)s fields.", limit=grouped(MAX_FIELDS))) from None

    def raw(self, name: str) -> str:
        return self.get(name, [""])[-1]

    def text(self, name: str) -> str:
        return self.raw(name).strip()

    def texts(self, *names: str) -> dict[str, str]:
        return {name: self.text(name) for name in names}

    def flag(self, name: str) -> bool:
        return "true" in self.get(name, ())

    def ticked(self, name: str) -> list[str]:
        return [value for value in self.get(name, ()) if value]

    def whole(self, name: str) -> int | None:
        text = self.text(name)
        return int(text) if text.removeprefix("-").isdecimal() and len(text) < 18 else None

    def under(self, prefix: str) -> "Fields":
        """The fields whose names begin with a prefix, without it."""
        return Fields({name.removeprefix(prefix): texts for name, texts in self.items() if name.startswith(prefix)})
