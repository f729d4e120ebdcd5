"""The JSON routes that other programs rely on."""

from litestar import Router

from formside.web.api import (
    agents,
    audit,
    cases,
    collections,
    configuration,
    conversations,
    documents,
    forms,
    identity,
    monitoring,
    openapi,
    socket,
    submissions,
    tools,
)
from formside.web.api.reply import Reply

_MODULES = (
    agents,
    audit,
    cases,
    collections,
    configuration,
    conversations,
    documents,
    forms,
    identity,
    monitoring,
    openapi,
    socket,
    submissions,
    tools,
)

ROUTER = Router("/", route_handlers=[route for module in _MODULES for route in module.ROUTES], response_class=Reply)
