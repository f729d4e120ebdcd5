"""Scores how well a document's label matches a form's: 1 if they say the same, 0 if they name different things."""

from formside.extraction.candidates import Label
from formside.extraction.vocabulary import KNOWN, OWN, PARTIES, PERSONS, SORTS, Terms

SURE = 0.8  # from here, a value is confirmed
LIKELY = 0.55  # from here, it is proposed

_ALIKE = 0.7  # as a cosine. Below it, labels that mean the same are no nearer than those that do not
_OPTIONAL = OWN | {"total", "salary", "price", "reference", "registration"}  # a label may add these, or leave them out
_EXCLUSIVE = SORTS - {"name", "amount", "number"}  # a label with one of these announces no other sort of value
_NO_CONTEXT: Terms = frozenset()


def compare_words(wanted: Terms, label: Label, heading: Terms = _NO_CONTEXT) -> float:
    """Compare by terms. The `heading` over a label may supply what it leaves out: "Employer", and then "Name"."""
    if differ_in_sort(wanted, label):
        return 0
    asked, said = wanted - SORTS, label.terms - SORTS
    if label.is_sentence and asked & said:
        return _compare_with_sentence(asked, said)
    if asked <= OWN and said <= OWN:
        return _compare_plain(wanted, label.terms)
    if wanted & PERSONS and wanted <= PERSONS | {"name"} and label.terms == {"name"} and not heading & PARTIES:
        return 0.75  # "Employee", and "Name"
    if not (asked or label.text):
        return 0
    if not asked:  # "Phone", and "Daytime phone"
        return (
            0.65
            if wanted & label.terms and not (said & KNOWN - PARTIES or wanted & {"date", "number", "amount"})
            else 0
        )
    if not (asked & said or (asked & heading and not said and (wanted & label.terms or label.terms == {"name"}))):
        is_plain_date = "date" in wanted & label.terms and said <= OWN and not asked & KNOWN
        return LIKELY if is_plain_date else 0  # "Date of the repair", and "Date"
    missing, extra = asked - said - heading, said - asked
    if (missing | extra) & KNOWN - _OPTIONAL or (missing - _OPTIONAL and extra - _OPTIONAL):
        return 0
    if missing - _OPTIONAL and label.terms & SORTS - wanted:
        return 0  # "Account holder", and "Account number"
    if not (asked & said) - _OPTIONAL and (missing | extra) - _OPTIONAL:
        return 0.77 if not missing and len(extra) == 1 else 0
    if asked & said <= OWN and missing | extra:
        return 0.7
    return (
        1
        - 0.05 * len((missing | extra) & _OPTIONAL)
        - 0.23 * len((missing | extra) - _OPTIONAL)
        - 0.05 * bool(asked - said - missing)
    )


def compare_meanings(wanted: Terms, label: Label, cosine: float) -> float:
    """Compare by an embedding model, where the vocabulary lacks a word and sees no contradiction."""
    asked, said = wanted - SORTS, label.terms - SORTS
    # The model takes "Monthly rent" for "Annual rent". Where labels share a word, the others are what matters.
    if cosine < _ALIKE or differ_in_sort(wanted, label) or not (asked and said) or asked & said - _OPTIONAL:
        return 0
    if (asked | said) <= KNOWN or (asked & KNOWN - _OPTIONAL and said & KNOWN - _OPTIONAL):
        return 0
    return min(cosine - 0.08, 0.88)


def differ_in_sort(wanted: Terms, label: Label) -> bool:
    asked, said = wanted & SORTS, label.terms & SORTS
    if label.is_sentence:
        return False
    if asked and said:
        return not asked & said or bool(said & _EXCLUSIVE - asked - {"time"})
    return bool(said & _EXCLUSIVE) or ("number" in said and bool(wanted & PARTIES))


def _compare_plain(wanted: Terms, said: Terms) -> float:
    """Compare labels that name only a sort of value, or the document itself: "Invoice date", "Date", "Receipt no."."""
    if not wanted & said:
        return 0.85 if wanted & OWN and said & OWN and "date" in wanted else 0
    asked_own, said_own = wanted & OWN, said & OWN
    if asked_own == said_own or asked_own & said_own:
        return 1 if wanted & said & SORTS or not wanted & SORTS else 0.92
    if "number" in wanted:
        return 0.86 if asked_own and said_own else 0.7
    return 0.9 if said_own else 0.88


def _compare_with_sentence(asked: Terms, said: Terms) -> float:
    missing, extra = asked - said, said - asked
    if missing & KNOWN - _OPTIONAL or (not (asked & said) - OWN and extra & KNOWN - _OPTIONAL):
        return 0
    return (
        0.98
        - 0.25 * len(missing - _OPTIONAL)
        - 0.05 * len(missing & _OPTIONAL)
        - 0.02 * len(extra)
        - 0.08 * len(extra & KNOWN - _OPTIONAL)
    )
