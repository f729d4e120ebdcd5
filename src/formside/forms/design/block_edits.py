"""Taking a section out of a form as a block, and fitting a block into a form. Both are pure."""

from collections.abc import Collection

from msgspec import structs

from formside import expressions
from formside.forms.controls import AnyControl, Button, Chat
from formside.forms.controls.tree import Section
from formside.forms.design import edits
from formside.forms.design.definition import Definition, label_of
from formside.i18n import _
from formside.problems import Conflict


def extract_block(definition: Definition, name: str) -> Section:
    """Give a section that can stand alone. Raises `Conflict`, with the reason, if it cannot."""
    section = edits.get(definition, name)
    if not (isinstance(section, Section) and section.controls and section.label):
        raise Conflict(_("A block is a section with a title, and with controls in it."))
    alone = Definition(title=definition.title, controls=(section,))
    if any(isinstance(each, Chat | Button) for each in section.descendants):
        raise Conflict(_("A block cannot hold a chat or a button, since those work with the rest of their form."))
    outside = {
        f"{expressions.format_reference(reference)} ({label_of(use.owner)})": None  # type: ignore[arg-type]
        for use in alone.uses
        for reference in use.reads
        if reference[0] == "variables"
        or (reference[0] == "controls" and alone.placed.keys().isdisjoint(reference[1:2]))
    }
    if outside:
        raise Conflict(
            _(
                "A block must stand alone, and this reads %(names)s from outside. Move that in, or remove the rule.",
                names=", ".join(list(outside)[:5]),
            )
        )
    return section


def fit_block(definition: Definition, block: Section, reserved: Collection[str] = ()) -> AnyControl:
    """Give a copy of a block in which each name that the form has, or has had, is changed along with its uses."""
    copy = Definition(title=definition.title, controls=(block,))
    clashing = {*definition.placed, *reserved}
    for old in [name for name in copy.placed if name in clashing]:
        wanted = f"{old[:56]}_2" if old[-1].isdigit() else old  # so that a second line 1 is not called line 3
        new = edits.make_unique_name(wanted, {*clashing, *copy.placed})
        copy = edits.change(copy, old, structs.replace(edits.get(copy, old), name=new))
    return copy.controls[0]
