"""Tells reasoning from the answer where a model starts its text with `<think>…</think>`, as local models do."""

from formside.providers.messages import Delta

OPEN, CLOSE = "<think>", "</think>"


class ThinkTagSplitter:
    """Reads the start of one answer. Once the answer proper has begun it `is_done`, so a later tag stays text."""

    def __init__(self) -> None:
        self.is_done = False
        self._is_thinking = self._has_thought = False
        self._held = ""  # what may turn out to be the start of a tag

    def split(self, text: str) -> list[Delta]:
        text, self._held = self._held + text, ""
        if self._is_thinking:
            return self._read_thought(text)
        start = text.lstrip()
        if self._has_thought:
            text = start
        elif start.startswith(OPEN):
            self._is_thinking = True
            return self._read_thought(start.removeprefix(OPEN))
        elif OPEN.startswith(start) and len(text) < 100:
            self._held = text
            return []
        self.is_done = bool(text)
        return [Delta("text", text)] if text else []

    def flush(self) -> list[Delta]:
        return [Delta("reasoning" if self._is_thinking else "text", self._held)] if self._held else []

    def _read_thought(self, text: str) -> list[Delta]:
        thought, closed, rest = text.partition(CLOSE)
        if closed:
            self._is_thinking, self._has_thought = False, True
        elif (last := text.rfind("<")) >= 0 and CLOSE.startswith(text[last:]):
            thought, self._held = text[:last], text[last:]
        return ([Delta("reasoning", thought)] if thought else []) + (self.split(rest) if closed else [])
