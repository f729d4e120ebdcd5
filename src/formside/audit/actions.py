"""The translated labels of the entries' actions, and searching by those labels."""

from collections.abc import Iterator, Mapping, Sequence

from formside.db.word_index import SHORTEST_PREFIX, split_words
from formside.i18n import N_, _

MAX_WORDINGS = 24  # of one search; each is a look into the index

# An entry's action is one of these nouns and, after a dot, one of these verbs.
NOUNS = {
    "agent": N_("Agent"),
    "block": N_("Block"),
    "brand": N_("Brand"),
    "budget": N_("Budget"),
    "case": N_("Case"),
    "chats": N_("Conversations"),
    "collection": N_("Collection"),
    "conversation": N_("Conversation"),
    "decisions": N_("Comments on decisions"),
    "entry": N_("Entry"),
    "file": N_("File"),
    "form": N_("Form"),
    "global": N_("Global"),
    "grants": N_("Grants of a group"),
    "group": N_("Group"),
    "log": N_("Audit log"),
    "logo": N_("Logo"),
    "mail": N_("E-mail"),
    "mails": N_("E-mails"),
    "mcp-server": N_("MCP server"),
    "option-list": N_("Option list"),
    "person": N_("Person"),
    "policy": N_("Policy"),
    "process": N_("Process"),
    "provider": N_("Provider"),
    "record": N_("Record"),
    "results": N_("Search results"),
    "retention": N_("Retention"),
    "signing-key": N_("Signing key"),
    "single-sign-on": N_("Single sign-on"),
    "submission": N_("Submission"),
    "submissions": N_("Submissions"),
    "token": N_("API token"),
    "translations": N_("Drafts of translations"),
    "verification": N_("Verification"),
    "webhook": N_("Webhook"),
    "workspace": N_("Workspace"),
}
VERBS = {
    "added": N_("added"),
    "advanced": N_("approved and passed on"),
    "applied": N_("applied"),
    "approved": N_("approved"),
    "authorised": N_("authorised"),
    "changed": N_("changed"),
    "damaged": N_("damaged"),
    "deleted": N_("deleted"),
    "disclosed": N_("given a copy"),
    "downloaded": N_("downloaded"),
    "erased": N_("erased"),
    "exported": N_("exported"),
    "failed": N_("failed"),
    "identified": N_("searched for a person"),
    "imported": N_("filled from a file"),
    "invited": N_("invited"),
    "issued": N_("issued"),
    "listed": N_("listed"),
    "published": N_("published"),
    "read": N_("opened"),
    "rejected": N_("rejected"),
    "requested": N_("requested"),
    "resent": N_("sent again"),
    "retried": N_("tried again"),
    "returned": N_("sent back"),
    "revoked": N_("revoked"),
    "rotated": N_("rotated"),
    "searched": N_("searched"),
    "summarized": N_("summarised"),
    "tested": N_("tested"),
    "verified": N_("verified"),
    "viewed": N_("viewed"),
    "withdrawn": N_("withdrawn"),
}

COUNTS = {
    "auditEntries": N_("Audit texts"),
    "conversations": N_("Conversations"),
    "documents": N_("Documents"),
    "drafts": N_("Unfinished forms"),
    "submissions": N_("Submissions"),
}


def describe_action(code: str) -> str:
    noun, _dot, verb = code.partition(".")
    return f"{_(NOUNS[noun])} {_(VERBS[verb])}" if noun in NOUNS and verb in VERBS else code


def describe_count(name: str) -> str:
    return _(COUNTS[name]) if name in COUNTS else name


def list_wordings(words: Sequence[str], titles: Mapping[str, str]) -> list[list[str]]:
    """List a search's words as they were typed, and with the labels among them turned into what entries store.

    "Conversation opened" is also "conversation read". `titles` are shown in the place of targets, by their ids.
    """
    wordings = [list(words)]
    for labels in ({code: _(label) for code, label in table.items()} for table in (NOUNS, VERBS, COUNTS)):
        wordings += [new for each in wordings for new in _replace_labels(each, labels)]
    wordings += [new for each in wordings for new in _replace_labels(each, titles)]
    return wordings[:MAX_WORDINGS]


def _replace_labels(words: list[str], labels: Mapping[str, str]) -> Iterator[list[str]]:
    for code, label in labels.items():
        shown, stored = split_words(label), split_words(code)
        rest = [word for word in words if not _is_among(word, shown)]
        if not all(word in rest or _is_among(word, stored) for word in words):
            yield rest + stored


def _is_among(word: str, others: list[str]) -> bool:
    return any(each.startswith(word) for each in others) if len(word) >= SHORTEST_PREFIX else word in others
