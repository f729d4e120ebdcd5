"""The ways in which a server differs from its protocol.

A preset lists those that its vendor is known for. Any other is learned from the server's refusal of a request.
"""

from enum import Flag, auto


class Quirk(Flag):
    NONE = 0

    NO_SEED = auto()
    RANDOM_SEED = auto()  # its name for `seed`
    MAX_COMPLETION_TOKENS = auto()  # its name for `max_tokens`
    NO_STREAM_OPTIONS = auto()
    SHORT_CALL_IDS = auto()  # of nine letters and digits

    NO_JSON_SCHEMA = auto()
    NO_QUOTES_IN_ENUMS = auto()

    TOOLS_WITHOUT_REASONING = auto()  # tools need `reasoning_effort` to be "none"
    REASONING_IN_EVERY_TURN = auto()  # with tools, each earlier answer needs a `reasoning_content`
    NO_REASONING_SUMMARY = auto()
    NO_ENCRYPTED_REASONING = auto()

    STORES_CHATS = auto()  # unless `store` is false
    NO_STORE = auto()
    CACHE_BREAKPOINTS = auto()  # it caches a prompt's start only up to a mark
    NO_CACHE_BREAKPOINTS = auto()
    NO_CACHE_KEY = auto()

    # These are about one request, so they are not remembered.
    SCHEMA_REFUSED = auto()
    REASONING_REFUSED = auto()  # what was sent back is another model's, or what came before it has changed


OF_ONE_REQUEST = Quirk.SCHEMA_REFUSED | Quirk.REASONING_REFUSED
