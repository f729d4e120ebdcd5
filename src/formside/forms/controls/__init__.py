"""The kinds of control. A new one is a tagged Struct, a line in `tree.AnyControl` and a template.

Code outside this package asks a control for a trait, such as `list_document_ids`. `base` has each, with its default.
"""

from formside.forms.controls.base import Control, EditableInput, Input
from formside.forms.controls.chat import Chat
from formside.forms.controls.choices import Choice
from formside.forms.controls.options import Option
from formside.forms.controls.static import Button
from formside.forms.controls.tree import KINDS, MAX_ROWS, AnyControl, Container, Page, Repeat, ValueControl

__all__ = [
    "KINDS",
    "MAX_ROWS",
    "AnyControl",
    "Button",
    "Chat",
    "Choice",
    "Container",
    "Control",
    "EditableInput",
    "Input",
    "Option",
    "Page",
    "Repeat",
    "ValueControl",
]
