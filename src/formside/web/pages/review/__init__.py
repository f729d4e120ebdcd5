"""The Inbox, and the page on which a submission is read and decided on."""

from formside.web.pages.review.routes import ROUTES

__all__ = ["ROUTES"]
