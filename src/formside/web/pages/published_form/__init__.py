"""The published form, and the preview of a draft. Each keystroke or click is one pass of the rules, on the server."""

from formside.web.pages.published_form.routes import ROUTES

__all__ = ["ROUTES"]
