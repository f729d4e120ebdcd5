"""The placeholders of one conversation, and the values that they stand for."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct, structs

from formside.i18n import _
from formside.providers.messages import ProviderError

# The kind for text that only looks like a placeholder. Sent as it is, it would come back as some other value.
LITERAL = "LITERAL"
KINDS = ("NAME", "ID", "PERSONAL", "CARD", "IBAN", "EMAIL", "IP", "SSN", "PHONE", LITERAL)
MAX_RESTORED = 4_000_000  # characters, in all the replies of one answer

JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
# A model that writes Markdown may escape the brackets or the underscore.
PLACEHOLDER = re.compile(
    rf"(?:\\(?=\[[A-Z\\_\d]{{1,20}}\\\]))?\[(?P<kind>{'|'.join(KINDS)})\\?_(?P<number>\d{{1,7}})\\?\]"
)


class StoredPlaceholder(Struct, frozen=True, array_like=True):
    """What keeps a placeholder the same in later turns, without a second copy of a document's or a case's data."""

    fingerprint: str  # a keyed hash of the value
    kind: str
    number: int
    # Only once the model has used it, so that the conversation holds it anyway. In the model's words, a value lacks
    # those around it that gave it away, such as "call me on", and could not be found again.
    value: str | None = None


class Placeholders:
    """Assigns and restores placeholders. A reply can restore only the values that its request held."""

    def __init__(
        self,
        known: Mapping[str, str],
        stored: Iterable[StoredPlaceholder] = (),
        fingerprint: Callable[[str], str] = str,
    ) -> None:
        self.known = known  # more values to mask, each with its kind
        self._fingerprint = fingerprint
        self.has_unsaved = False
        self._stored = {each.fingerprint: each for each in stored}
        self._counts = Counter(each.kind for each in self._stored.values())
        self._sent: dict[str, StoredPlaceholder] = {}  # by value
        self._values: dict[tuple[str, str], str] = {}  # by kind and number
        self._room = MAX_RESTORED

    @property
    def sent_values(self) -> Iterable[str]:
        return self._sent.keys()

    def take_for_saving(self) -> tuple[StoredPlaceholder, ...]:
        self.has_unsaved = False
        return tuple(self._stored.values())

    def list_restored(self) -> Iterator[tuple[str, str]]:
        """Yield each value that has been put into the model's words in this conversation, with its kind."""
        return ((each.value, each.kind) for each in self._stored.values() if each.value)

    def assign(self, value: str, kind: str) -> str:
        """Give a value's placeholder: the one that it has had before, or the next of its kind."""
        if not (entry := self._sent.get(value)):
            if not (entry := self._stored.get(fingerprint := self._fingerprint(value))):
                self._counts[kind] += 1
                entry = self._stored[fingerprint] = StoredPlaceholder(fingerprint, kind, self._counts[kind])
                self.has_unsaved = True
            self._sent[value] = entry
            self._values[entry.kind, str(entry.number)] = value
        return f"[{entry.kind}_{entry.number}]"

    def restore(self, text: str) -> str:
        """Put the values in place of their placeholders. One that the model made up stays as it is."""
        return PLACEHOLDER.sub(self._restore_one, text)

    def find_invented(self, restored: str) -> list[str]:
        """List the placeholders that are left in a restored text, and that nobody but the model has written."""
        return list(dict.fromkeys(each[0] for each in PLACEHOLDER.finditer(restored) if each[0] not in self._sent))

    def _restore_one(self, found: re.Match[str]) -> str:
        if (value := self._values.get((found["kind"], found["number"]))) is None:
            return found[0]
        self._room -= len(value)
        if self._room < 0:
            raise ProviderError("length", _("The answer was cut short at the length limit."))
        if (entry := self._stored[self._sent[value].fingerprint]).value is None:
            self._stored[entry.fingerprint] = structs.replace(entry, value=value)
            self.has_unsaved = True
        return value
