"""The kinds of control. A new one is a tagged Struct, a line in `tree.AnyControl` and a template."""

from formside.forms.controls.base import Control, Entry, Input
from formside.forms.controls.chat import Chat
from formside.forms.controls.chosen import Choice, Option, Upload
from formside.forms.controls.static import Button
from formside.forms.controls.tree import KINDS, MAX_ROWS, AnyControl, Container, Page, Repeat

__all__ = [
    "KINDS",
    "MAX_ROWS",
    "AnyControl",
    "Button",
    "Chat",
    "Choice",
    "Container",
    "Control",
    "Entry",
    "Input",
    "Option",
    "Page",
    "Repeat",
    "Upload",
]
