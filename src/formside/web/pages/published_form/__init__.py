"""The published form, with its receipt and its correction, and the preview of a draft.

The server applies the rules after each keystroke or click.
"""

from formside.web.pages.published_form import receipt_routes, routes

ROUTES = [*routes.ROUTES, *receipt_routes.ROUTES]
