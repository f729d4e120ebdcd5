"""The services that a run uses."""

from typing import NamedTuple

from formside.chat.run.approvals import Approvals
from formside.db import Database
from formside.documents.service import DocumentService
from formside.providers.gateway import ProviderGateway
from formside.search.questions import QuestionEmbedder
from formside.tools.connections import McpConnections
from formside.tools.native import NativeToolRunner
from formside.vault import Vault


class RunServices(NamedTuple):
    db: Database
    gateway: ProviderGateway
    document_service: DocumentService
    connections: McpConnections
    natives: NativeToolRunner
    question_embedder: QuestionEmbedder
    approvals: Approvals
    vault: Vault
