"""Compares a form's labels with a document's by meaning, for the words that the finder's vocabulary lacks."""

from collections.abc import Sequence

from sqlalchemy import Connection

from formside.extraction.matching import Cosines
from formside.search import questions


def compare_labels(connection: Connection, provider: str, names: Sequence[str], labels: Sequence[str]) -> Cosines:
    """Give how alike each name is to each label, or nothing while no embedding model can be had.

    Call it within `QuestionEmbedder.run`. The labels go to no other provider than the chat's.
    """
    from formside.search import similarity

    if not (embedder := questions.choose_embedder(connection, None, provider)):
        return {}
    # The models take capitals for other words.
    texts = {text: text.capitalize() if text.isupper() else text for text in (*names, *labels)}
    embedded = dict(zip(texts, questions.get_vectors(embedder, list(texts.values())), strict=True))
    vectors = {label: found.vector for label in labels if (found := embedded[label])}
    return {
        (name, label): asked.rescale(cosine)
        for name in names
        if (asked := embedded[name]) and vectors
        for label, cosine in zip(vectors, similarity.compare(asked.vector, list(vectors.values())), strict=True)
    }
