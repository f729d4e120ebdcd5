"""The published form, and the preview of a draft. The server applies the rules after each keystroke or click."""

from formside.web.pages.published_form.routes import ROUTES

__all__ = ["ROUTES"]
