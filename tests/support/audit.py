"""Entries written straight into a log, for the tests that are not about the chat."""

from formside.audit import log
from formside.audit.log import AuditContext, AuditSubject, ChatRecord, Usage
from support.server import unique


def write(db, workspace, *notes, **subject):
    """Gives the conversation's reference."""
    shared = {"form": "orders", "form_version": 1, "control": "copilot", "provider": "main", "model": "small"}
    audited = AuditContext(workspace, AuditSubject(**shared | {"reference": unique("R").upper()} | subject), {})
    with db.writing() as connection:
        for note in notes:
            log.record(connection, audited, note)
    return audited.subject.reference


def exchange(prompt, answer="Fine.", *between, outcome="complete"):
    response = ChatRecord("response", answer, outcome=outcome, usage=Usage(900, 100), first_word_milliseconds=600)
    return [ChatRecord("prompt", prompt), *between, response]


def call(tool, arguments, result, outcome="complete"):
    ended = ChatRecord("tool", result, {"arguments": arguments}, outcome, tool=tool, server="erp", milliseconds=212)
    return [ChatRecord("tool", arguments, outcome="started", tool=tool, server="erp"), ended]
