"""Has meaning help to choose the passages of documents that are too long for the model's window."""

from sqlalchemy import Connection

from formside.chat.request.assemble import PreparedRequest
from formside.search import document_vectors
from formside.search.document_vectors import LongDocument


def list_long_documents(prepared: PreparedRequest) -> list[LongDocument]:
    """List a request's documents, if only a part of them is sent. A request to fill the form asks no question."""
    if not prepared.excerpt.only_pages or prepared.plan.fills:
        return []
    provider = prepared.plan.provider.key
    return [
        LongDocument(document.id, pages, provider) for document, _before, pages in prepared.context.iter_documents()
    ]


def choose_by_meaning(connection: Connection, prepared: PreparedRequest) -> PreparedRequest:
    """Assemble a request again, with what the stored vectors say of its documents' passages."""
    similarities: dict[str, float] = {}
    for document in list_long_documents(prepared):
        similarities |= document_vectors.compare(connection, document, prepared.question)
    return prepared.rebuild(similarities=similarities) if similarities else prepared
