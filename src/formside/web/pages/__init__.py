"""The screens, apart from the designer.

Their forms post through htmx. A refusal is the same problem document that the API gives, which the page shows beside
the fields, so no route renders a form twice and nothing typed is lost.
"""

from formside.web.pages import (
    account,
    agents,
    audit,
    audit_verify,
    cases,
    chats,
    collections,
    embedding,
    erasure,
    forms,
    globals,
    groups,
    jobs,
    people,
    policies,
    providers,
    published_form,
    records,
    results,
    retention,
    review,
    servers,
    settings,
    sign_in,
    single_sign_on,
    submission_deletion,
    usage,
    webhooks,
)

_MODULES = (
    account,
    agents,
    audit,
    cases,
    chats,
    collections,
    embedding,
    sign_in,
    erasure,
    published_form,
    forms,
    globals,
    groups,
    jobs,
    people,
    policies,
    audit_verify,
    providers,
    records,
    retention,
    review,
    servers,
    settings,
    single_sign_on,
    submission_deletion,
    results,
    usage,
    webhooks,
)

ROUTES = [route for module in _MODULES for route in module.ROUTES]
