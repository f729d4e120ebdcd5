"""What an import did not carry over. It stays in the definition until a designer dismisses it."""

from formside.serialization import JsonStruct, Name, Paragraph

MAX_LOSSES = 2000


class Loss(JsonStruct, frozen=True, omit_defaults=True):
    path: Paragraph  # in the file that was imported
    message: Paragraph
    control: Name | None = None  # the one that it is about
