"""Text as the words that are searched: without case or accents, and cut to their stems by Snowball."""

import re
import threading
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

import Stemmer

LANGUAGES = {
    "ar": "arabic",
    "ca": "catalan",
    "cs": "czech",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "et": "estonian",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "id": "indonesian",
    "it": "italian",
    "lt": "lithuanian",
    "nl": "dutch",
    "no": "norwegian",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sr": "serbian",
    "sv": "swedish",
    "tr": "turkish",
}
MAX_QUESTION_WORDS = 32

_UNSPACED = "\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"  # Chinese, Japanese and Korean, found by pairs of signs
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"([{_UNSPACED}]+)|(?:{_LETTER}[\u0300-\u036f]*){{1,40}}(?:['’]{_LETTER}{{1,2}}\b)?")
_ACCENTS = re.compile("[\u0300-\u036f]")

# What a question is phrased with. They are rare in manuals, so their rarity would count for too much.
_STOP_WORDS = re.compile(
    r"""a|about|after|all|also|am|an|and|any|anyone|are|as|at|be|been|before|but|by|can|cannot|could|did|do|does|for
    |from|get|got|had|has|have|he|hello|her|here|hi|his|how|i|if|in|into|is|it|its|just|know|let|many|me|might|much|must
    |my|need|no|not|of|on|or|our|please|shall|she|should|so|some|tell|than|thanks|that|the|their|them|then|there|these
    |they|this|those|to|us|want|was|we|were|what|when|where|whether|which|while|who|why|will|with|would|you|your
    |above|below|between|during|over|through|under|upon|within
    |(i|you|we|they|it|that|there|what|who|where|how|let)['’]\w+|\w+n['’]t""",
    re.VERBOSE | re.IGNORECASE,
)
_ACRONYMS = ("IT", "US", "WHO")
_ONLY_ENGLISH = frozenset(("the", "and", "of", "that", "with", "you", "your", "this", "are", "from", "not", "be"))

_stemmer_lock = threading.Lock()  # a stemmer has state


def fold(text: str) -> str:
    """Drop case, accents and extra spaces, for comparing what people type: ` CAFÉ` is `cafe`."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return " ".join(unicodedata.normalize("NFC", bare).casefold().split())


def split_words(text: str) -> list[str]:
    return [word[0] for word in _WORD.finditer(fold(text))]


def stem_words(text: str, language: str) -> list[str]:
    return [stem for word in _WORD.finditer(text) for stem in _stem_word(word[0], bool(word[1]), language)]


def stem_question(question: str, language: str) -> list[str]:
    """Return the stems to search for. Of a long message it takes the end, where the question tends to be."""
    return stem_keywords(question[-10_000:], language)[-MAX_QUESTION_WORDS:]


def stem_keywords(text: str, language: str) -> list[str]:
    """Return the distinct stems of a text, without its stop words."""
    words = [word[0] for word in _WORD.finditer(text)]
    keywords = [word for word in words if language != "en" or not _STOP_WORDS.fullmatch(word) or word in _ACRONYMS]
    return list(dict.fromkeys(stem_words(" ".join(keywords or words), language)))


def take_end(text: str, length: int) -> str:
    """Give the end of a long text, without the rest of a word or a number that was cut, which masking would miss."""
    return text if len(text) <= length else re.sub(r"^[!-~]*[\s\d()-]*", "", text[-length:])


def is_english(text: str) -> bool:
    """Tell English by its commonest words, leaving out those that other languages have too."""
    found = split_words(text)
    return 20 * sum(word in _ONLY_ENGLISH for word in found) > len(found)


def highlight(text: str, wanted: Collection[str], language: str) -> Iterator[tuple[str, bool]]:
    """Yield the text in pieces, each with whether it is a word with one of these stems."""
    end = 0
    for word in _WORD.finditer(text):
        if any(stem in wanted for stem in _stem_word(word[0], bool(word[1]), language)):
            yield text[end : word.start()], False
            yield word[0], True
            end = word.end()
    yield text[end:], False


@lru_cache(100_000)
def _stem_word(word: str, is_unspaced: bool, language: str) -> tuple[str, ...]:
    if is_unspaced:
        return tuple(word[start : start + 2] for start in range(max(len(word) - 1, 1)))
    with _stemmer_lock:
        stem = _get_stemmer(language).stemWord(unicodedata.normalize("NFKC", word).lower().replace("’", "'"))
    return tuple(re.findall(r"[^\W_]+", fold(stem)))


@lru_cache
def _get_stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(LANGUAGES[language], 0)
