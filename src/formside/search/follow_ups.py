"""Detects a question that follows up earlier ones, as "And is there a time limit on that?" does. No I/O."""

import re
from collections.abc import Iterable
from itertools import islice

from formside.search import words

MAX_EARLIER = 4  # questions, through which a topic is kept
TOPIC_LENGTH = 500  # characters
SHORT = 2  # keywords, up to which a question may be leaving out its topic
LONG = 6  # keywords, above which a question has a topic of its own, whatever "it" means there

# These know English, German, French, Spanish, Italian, Portuguese, Dutch and Hungarian. In other languages, a follow-up
# is known only by being short.
_JOINING = re.compile(
    r"\W*(and|but|or|so|also|then|(what|how) (about|if)|und|aber|oder|et|mais|y|pero|e|ma|mas|maar|és)(?![\w-])",
    re.IGNORECASE,
)
_REFERRING = re.compile(
    r"""\b((?-i:[Ii]t)|its|that|this|these|those|they|them|such|same
    |da(für|bei|von|zu|rauf|rüber|mit|gegen|ran)|dies|diese[mnrs]?|cela|ça|ceci|eso|esto|ello|quest[oa]|ciò
    |isso|disso|nisso|daar(voor|op|bij|van|mee)|erre|arra|ezt|ennek|ehhez)\b
    |\b(das|dat)\W*$""",
    re.VERBOSE | re.IGNORECASE,
)


def refers_back(question: str, language: str) -> bool:
    """Say whether a question has a word such as "that" in place of its topic."""
    return bool(_REFERRING.search(question[-TOPIC_LENGTH:])) and _count_keywords(question, language) <= LONG


def is_follow_up(question: str, language: str) -> bool:
    """Say whether a question refers back, or is joined to the last one, as "What about theft?" is."""
    is_joined = bool(_JOINING.match(question)) and _count_keywords(question, language) <= LONG
    return is_joined or refers_back(question, language)


def find_topic(question: str, newest_first: Iterable[str], language: str) -> str | None:
    """Find the earlier question that gives this one its topic. None if it has its own."""
    if not question.strip() or not (is_follow_up(question, language) or _count_keywords(question, language) <= SHORT):
        return None
    earlier = list(islice(filter(str.strip, newest_first), MAX_EARLIER))
    # Those in between referred back too, and asked about other sides of the topic.
    topic = next((each for each in earlier if not refers_back(each, language)), earlier[-1] if earlier else None)
    return topic and words.take_end(topic, TOPIC_LENGTH)


def _count_keywords(question: str, language: str) -> int:
    stems = words.stem_question(question, language)
    # Only English has a list of stop words. Elsewhere, most of them are short.
    return len(stems) if language == "en" else sum(len(stem) > 3 or not stem.isascii() for stem in stems)
