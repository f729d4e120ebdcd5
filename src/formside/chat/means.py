"""All that a run can reach outside itself."""

from typing import NamedTuple

from formside.chat.approvals import Approvals
from formside.db import Database
from formside.documents.library import Library
from formside.providers.gateway import Gateway
from formside.tools.connections import Connections
from formside.tools.native import Natives


class Means(NamedTuple):
    db: Database
    gateway: Gateway
    library: Library
    connections: Connections
    natives: Natives
    approvals: Approvals
