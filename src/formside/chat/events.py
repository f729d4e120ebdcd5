"""What a client is told about a conversation."""

from typing import Any, Literal, NamedTuple, TypeAlias

from msgspec import structs

from formside import serialization
from formside.chat.proposals.proposal import Proposal
from formside.serialization import JsonStruct, Paragraph

RunState = Literal["running", "complete", "failed", "cancelled", "interrupted"]
ToolState = Literal["preparing", "awaitingApproval", "running", "complete", "failed", "denied"]


class StatusMessage(JsonStruct, frozen=True):
    """A notice, or the error of a run."""

    code: str
    detail: str


class Attachment(JsonStruct, frozen=True):
    """A file that a tool gave."""

    id: str
    name: str
    type: str
    kind: Literal["image", "file"]


class ToolUse(JsonStruct, frozen=True, kw_only=True, omit_defaults=True):
    call_id: str
    name: str
    server: str | None  # None where the model named a tool that it does not have
    server_title: str | None = None
    state: ToolState
    # Only where the user is asked. A browser would round a long number in the first, so it shows the second.
    arguments: dict[str, Any] | None = None
    arguments_text: str | None = None
    attachments: tuple[Attachment, ...] = ()
    # Of a failed call that gave no result. One that was stopped during the call may have run.
    stopped: Literal["beforeCall", "duringCall"] | None = None


class Citation(JsonStruct, frozen=True):
    """A passage of a collection that an answer has used."""

    number: int  # as the answer cites it
    collection: str
    record: str
    title: str
    page: int | None
    text: str
    support: tuple[str, ...] = ()  # the sentences of the text that the answer rests on


class Figure(JsonStruct, frozen=True):
    """A number, an amount, a date or a time in an answer."""

    text: str
    start: int  # in the answer's text, in code points


class Feedback(JsonStruct, frozen=True):
    rating: Literal["up", "down"]
    comment: Paragraph | None = None


class Message(JsonStruct, frozen=True, kw_only=True):
    id: str
    role: Literal["user", "assistant"]
    text: str = ""
    attachments: tuple[str, ...] = ()
    fill: bool = False  # it is Fill from document
    reasoning: str = ""
    tools: tuple[ToolUse, ...] = ()
    notices: tuple[StatusMessage, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    outputs: dict[str, Any] = {}
    sources: tuple[Citation, ...] = ()
    unsupported: tuple[Figure, ...] = ()  # those that no source has
    targets: dict[str, str] = {}  # of the outputs
    feedback: Feedback | None = None
    state: RunState


class RunStatus(JsonStruct, frozen=True, omit_defaults=True):
    id: str
    state: RunState
    error: StatusMessage | None = None


class Snapshot(JsonStruct, frozen=True):
    sequence: int
    run: RunStatus | None
    messages: list[Message]
    properties: dict[str, str]


class _Change(JsonStruct, frozen=True, tag_field="type", omit_defaults=True):
    pass


class WholeMessage(_Change, frozen=True, tag="message"):
    message: Message


class Append(_Change, frozen=True, tag="append"):
    message_id: str
    part: Literal["text", "reasoning"]
    text: str


class Notice(_Change, frozen=True, tag="notice"):
    message_id: str
    code: str
    detail: str


class ToolChange(ToolUse, frozen=True, kw_only=True, tag_field="type", tag="tool"):
    message_id: str

    @classmethod
    def from_use(cls, run: str, use: ToolUse) -> "ToolChange":
        return cls(message_id=answer_id(run), **structs.asdict(use))

    @property
    def use(self) -> ToolUse:
        return ToolUse(**{name: getattr(self, name) for name in ToolUse.__struct_fields__})


class Sources(_Change, frozen=True, tag="sources"):
    message_id: str
    sources: tuple[Citation, ...]
    unsupported: tuple[Figure, ...] = ()


class Proposals(_Change, frozen=True, tag="proposal"):
    message_id: str
    values: tuple[Proposal, ...]


class Outputs(_Change, frozen=True, tag="outputs"):
    message_id: str
    values: dict[str, Any]
    targets: dict[str, str]  # what each sets in the form, such as controls.net


class RunChange(_Change, frozen=True, tag="run"):
    """A run has started or ended. Its answer takes the same state."""

    state: RunState
    error: StatusMessage | None = None


Change: TypeAlias = WholeMessage | Append | Notice | ToolChange | Sources | Proposals | Outputs | RunChange


class Event(NamedTuple):
    """A change with its place in the conversation, encoded once for storage and for every listener."""

    sequence: int
    run: str
    is_last: bool  # of its run
    json: str


def number_events(changes: list[Change], run: str, after: int) -> list[Event]:
    def event(sequence: int, change: Change) -> Event:
        place = f'"run":"{run}","sequence":{sequence},"baseSequence":{sequence - 1}'
        is_last = isinstance(change, RunChange) and change.state != "running"
        return Event(sequence, run, is_last, escape_line_breaks(f"{serialization.encode(change)[:-1]},{place}}}"))

    return [event(sequence, change) for sequence, change in enumerate(changes, after + 1)]


def snapshot_event(snapshot: Snapshot, held: int) -> Event:
    run = snapshot.run
    body = {"type": "snapshot", "baseSequence": min(held, snapshot.sequence), **serialization.to_plain(snapshot)}
    return Event(
        snapshot.sequence,
        run.id if run else "",
        not run or run.state != "running",
        escape_line_breaks(serialization.encode(body)),
    )


def prompt_message(run: str, text: str, attachments: tuple[str, ...], *, fill: bool) -> Message:
    return Message(id=f"{run}-prompt", role="user", text=text, attachments=attachments, fill=fill, state="complete")


def answer_id(run: str) -> str:
    return f"{run}-answer"


def escape_line_breaks(json: str) -> str:
    """Escape Unicode's three other line breaks. JSON allows them, but many clients split a stream at them."""
    return json.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").replace("\x85", r"\u0085")
