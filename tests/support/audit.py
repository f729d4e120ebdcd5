"""Entries written straight into a log, for the tests that are not about the chat."""

from formside.audit import log
from formside.audit.log import Audited, Note, Subject, Usage
from support.server import unique


def write(db, workspace, *notes, **subject):
    """Gives the conversation's reference."""
    shared = {"form": "orders", "form_version": 1, "control": "copilot", "provider": "main", "model": "small"}
    audited = Audited(workspace, Subject(**shared | {"reference": unique("R").upper()} | subject), {})
    with db.writing() as connection:
        for note in notes:
            log.record(connection, audited, note)
    return audited.subject.reference


def exchange(prompt, answer="Fine.", *between, outcome="complete"):
    response = Note("response", answer, outcome=outcome, usage=Usage(900, 100), first_word_milliseconds=600)
    return [Note("prompt", prompt), *between, response]


def call(tool, arguments, result, outcome="complete"):
    ended = Note("tool", result, {"arguments": arguments}, outcome, tool=tool, server="erp", milliseconds=212)
    return [Note("tool", arguments, outcome="started", tool=tool, server="erp"), ended]
