"""The designer: one live form, redrawn by the server after each edit.

A setting's field is named by its path in the definition, such as `controls[2].seed`, so an error finds its field by
itself. Parts of one setting follow a colon, as in `controls[2].seed:expr`.
"""

from formside.web.designer.routes import ROUTES

__all__ = ["ROUTES"]
