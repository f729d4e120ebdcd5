"""Notices that a provider has cut a prompt without saying so, as Ollama does with one that is over its window."""

import re

from formside.audit.log import Usage
from formside.i18n import _
from formside.providers.messages import Caveat, ModelRequest

MAX_CHARACTERS_PER_TOKEN = 7  # English has four or five, and most languages fewer
MIN_CHARACTERS = 8000  # any model has room for these

_PADDING = re.compile(r"\W{4,}")  # as in a table, where it takes few tokens


def detect_cut_prompt(request: ModelRequest, usage: Usage) -> Caveat | None:
    """Give a warning if the provider counted far fewer tokens than the request's text must have."""
    texts = [request.context, *(message.content for message in request.messages)]
    most = max(MIN_CHARACTERS, usage.input_tokens * MAX_CHARACTERS_PER_TOKEN)
    if not usage.input_tokens or sum(map(len, texts)) <= most:
        return None
    if sum(len(_PADDING.sub(" ", text)) for text in texts) <= most:
        return None
    detail = _(
        "The provider read only a part of the request, so this answer may miss something. "
        "Its context window is probably smaller than its settings here say."
    )
    return Caveat("prompt_cut", detail)
