"""The JSON routes that other programs rely on."""

from litestar import Router

from formside.web.api import (
    agents,
    audit,
    brand,
    cases,
    collections,
    configuration,
    conversations,
    documents,
    forms,
    identity,
    monitoring,
    openapi,
    option_lists,
    personal_data,
    policies,
    review,
    submission_exports,
    submissions,
    tools,
    webhooks,
    websocket,
)
from formside.web.api.responses import JsonResponse

_MODULES = (
    agents,
    audit,
    brand,
    cases,
    collections,
    configuration,
    conversations,
    documents,
    forms,
    identity,
    monitoring,
    openapi,
    option_lists,
    personal_data,
    policies,
    review,
    websocket,
    submissions,
    submission_exports,
    tools,
    webhooks,
)

ROUTER = Router(
    "/", route_handlers=[route for module in _MODULES for route in module.ROUTES], response_class=JsonResponse
)
