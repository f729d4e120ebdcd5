"""Finds the parts of a known name, in any letter case, with or without accents, and with a grammatical ending.

Masking an ordinary word gives a name away too: "When [NAME] my laptop arrive" was written by Will. So a part that is
also a word counts only where it is used as a name.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from formside.audit.pii import vocabulary
from formside.audit.pii.folding import UNSPACED_SCRIPT, fold, fold_case
from formside.audit.pii.span import PiiSpan

NAME = "NAME"

_MAX_PARTS = 12
_LOOKAROUND = 32  # characters
_LETTER = r"(?:[^\W\d_]|[\u0900-\u0963\u0970-\u0dff])"  # to `re`, the vowel signs of Indic scripts are no letters
_WORD = re.compile(rf"{_LETTER}++(?:'[tT]\b)?")  # "don't" is not Don
_NO_INITIAL = re.compile(r"(?:(?<=\w')s|[aiI](?!\.))\b")
_JOINT = re.compile(r"[ \t]{1,3}|[.'_-]|(?<=\b\w)\. ")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

_INTRODUCTION = re.compile(
    r"\b(?:(?:mrs?|ms|miss|mx|dr|prof|herr|frau|mme|sra?)\.?|dear|hi|hello|hey|signed|sincerely|i am|i'm"
    r"|(?:my|first|last|sur|user) ?name(?: is)?|(?:logged|signed) in as)[ :]+['\"]?\Z"
    r"|(?:\b(?:user|name|login|author|by)['\"]? ?[:=] ?['\"]?|(?<!\w)@|[/\\](?:home|users)[/\\]+)\Z",
    re.IGNORECASE,
)
_FAREWELL = re.compile(
    r"(?:\b(?:thanks|thank you|regards|cheers|best|from|by|this is|it's|user)[,!]?|-)\s+\Z", re.IGNORECASE
)
_END_OF_CLAUSE = re.compile(r" *(?:[.,!\"\r\n]|here\b|\Z)")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:\n\"“*#>|•(-])\s*\Z")
_NEXT_WORD = re.compile(r" +(\w+)")
_SHOUTING_BEFORE, _SHOUTING_AFTER = re.compile(r"\b[A-Z]+,? \Z"), re.compile(r",? [A-Z]+\b")
_DATE_BEFORE = re.compile(
    r"(?:\d(?:st|nd|rd|th|\.)?|\b(?:in|of|since|until|last|next|early|late|mid))[ -]\Z", re.IGNORECASE
)
_DATE_AFTER = re.compile(r"[ ,-]{1,2}\d")


class _Doubt(IntEnum):
    """How likely a spelling is to be something other than the name, and so what it takes to count."""

    NONE = 0  # Okafor: counts anywhere
    WORD = 1  # Will: counts with a capital, or after words such as "I am"
    LIKELY_WORD = 2  # Time, for Tim: the same, but not by the capital that starts a sentence
    PARTICLE = 3  # van, or an initial: counts only beside another part


class _Part(NamedTuple):
    position: int  # in the name
    doubt: _Doubt


class _Mention(NamedTuple):
    word: re.Match[str]
    part: _Part


def list_whole_forms(name: str) -> list[str]:
    """List what counts wherever it stands whole: all of a name of several words, and its parts in unspaced scripts."""
    if UNSPACED_SCRIPT.search(name):
        parts = re.split(r"[\s・]+", name.strip())
        given_name = name[1:] if len(name) == 3 else ""  # after a Chinese or Korean family name
        return [name, "".join(parts), *(part for part in (*parts, given_name) if len(part.strip()) > 1)]
    return [] if _WORD.fullmatch(fold(name.strip()).text) else [name]


def find_names(text: str, names: Sequence[str]) -> Iterator[PiiSpan]:
    """Find these names' parts in a folded text. Parts that stand side by side make one span."""
    if not (spellings := _index_spellings(tuple(names))):
        return
    run: list[_Mention] = []
    for word in _WORD.finditer(text):
        if not (part := spellings.get(fold_case(word[0]))) or _NO_INITIAL.match(text, word.start()):
            continue
        mention = _Mention(word, part)
        if run and not _belong_together(text, run[-1], mention):
            yield from _judge_run(text, run)
            run = []
        run.append(mention)
    yield from _judge_run(text, run)


def _belong_together(text: str, first: _Mention, second: _Mention) -> bool:
    """Whether two parts are one mention, as in "will smith" and "Smith Will", but not in "Smith will call"."""
    if not _JOINT.fullmatch(text, first.word.end(), second.word.start()):
        return False
    if first.word[0].islower() == second.word[0].islower():
        return True
    uncapitalised = first if first.word[0].islower() else second
    if uncapitalised.part.doubt == _Doubt.NONE:
        return True
    return first.part.position + 1 == second.part.position and uncapitalised.part.doubt != _Doubt.LIKELY_WORD


def _judge_run(text: str, run: Sequence[_Mention]) -> Iterator[PiiSpan]:
    """Yield the span of parts that stand side by side, if they are a name."""
    words = {mention.part.position for mention in run if mention.part.doubt <= _Doubt.WORD}
    if len(words) > 1 or any(_is_used_as_name(text, mention) for mention in run):
        yield PiiSpan(run[0].word.start(), run[-1].word.end(), NAME)


def _is_used_as_name(text: str, mention: _Mention) -> bool:
    word, doubt = mention.word[0], mention.part.doubt
    if doubt in (_Doubt.NONE, _Doubt.PARTICLE):
        return doubt == _Doubt.NONE
    start, end = mention.word.span()
    before, after = text[max(start - _LOOKAROUND, 0) : start], text[end : end + _LOOKAROUND]
    following = _NEXT_WORD.match(after)
    has_object = following and following[1].lower() in vocabulary.AFTER_A_VERB  # "Will my", "Mark the"
    if word.islower():
        is_signature = _FAREWELL.search(before) and _END_OF_CLAUSE.match(after)
        return bool(is_signature or (_INTRODUCTION.search(before) and doubt == _Doubt.WORD and not has_object))
    if _INTRODUCTION.search(before):
        return True
    if word.lower() in vocabulary.MONTHS and (_DATE_BEFORE.search(before) or _DATE_AFTER.match(after)):
        return False
    if word.isupper() and (_SHOUTING_BEFORE.search(before) or _SHOUTING_AFTER.match(after)):
        return bool(_FAREWELL.search(before))
    return not _SENTENCE_START.search(before) or (doubt == _Doubt.WORD and not has_object)


@lru_cache(maxsize=256)
def _index_spellings(names: tuple[str, ...]) -> dict[str, _Part]:
    """Map each folded word that may stand for a part of these names to that part. The least doubt wins."""
    index: dict[str, _Part] = {}
    for name in names:
        for spelling, part in _list_spellings(name):
            if spelling not in index or part.doubt < index[spelling].doubt:
                index[spelling] = part
    return index


def _list_spellings(name: str) -> Iterator[tuple[str, _Part]]:
    name = re.sub(r"(?<=\w)@\S+", "", name.lower())  # a user name may be an e-mail address
    for variant in (name, name.translate(_SPELLED_OUT)):
        parts = _split_name(variant)
        for position, part in enumerate(parts):
            yield part[0], _Part(position, _Doubt.PARTICLE)
            for spelling, doubt in _inflect(part):
                yield spelling, _Part(position, doubt)
        for first, second in permutations(parts, 2):  # ONeill, AnneMarie, okaformargaret
            if len(joined := first + second) >= 6:
                is_word = joined in vocabulary.COMMON_WORDS or len(second) == 1
                yield joined, _Part(parts.index(first), _Doubt.LIKELY_WORD if is_word else _Doubt.NONE)


def _split_name(name: str) -> list[str]:
    """Split a name into folded parts. What has a digit in it is a code, which counts only whole."""
    chunks = re.findall(r"[^\s._-]+", UNSPACED_SCRIPT.sub(" ", fold_case(fold(name, unescape=False).text)))
    return [part for chunk in chunks if not re.search(r"\d", chunk) for part in _WORD.findall(chunk)][:_MAX_PARTS]


def _inflect(part: str) -> Iterator[tuple[str, _Doubt]]:
    """Yield a part and its inflected forms, each with the doubt that it leaves."""
    if len(part) == 1 or part in vocabulary.PARTICLES:
        yield part, _Doubt.PARTICLE
        return
    if part in vocabulary.FUNCTION_WORDS:
        yield part, _Doubt.LIKELY_WORD
        return
    is_word = part in vocabulary.COMMON_WORDS or (len(part) == 2 and part.isascii())
    yield part, _Doubt.WORD if is_word else _Doubt.NONE
    if len(part) < 3:
        return
    if len(part) >= 6:  # the account says Mueller, and the text Müller
        yield re.sub("(?<=[aou])e(?=.)", "", part), _Doubt.WORD if is_word else _Doubt.NONE
    for stem, ending in vocabulary.list_inflections(part):
        if (form := stem + ending) not in vocabulary.COMMON_WORDS and form not in vocabulary.FUNCTION_WORDS:
            is_distinct = not is_word and (len(stem) >= 5 or len(ending) >= 3)
            yield form, _Doubt.NONE if is_distinct else _Doubt.LIKELY_WORD
