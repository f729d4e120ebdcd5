"""The subject and message that a notification starts with, which depend on its event."""

from msgspec import structs

from formside.forms.design.notifications import Notification
from formside.i18n import N_, _

_SUBJECTS = {
    "created": N_("We have received %(reference)s"),
    "advanced": N_("%(reference)s has passed a step of its review"),
    "returned": N_("%(reference)s was sent back for a correction"),
    "corrected": N_("We have received the correction of %(reference)s"),
    "approved": N_("%(reference)s is approved"),
    "rejected": N_("%(reference)s is rejected"),
    "deleted": N_("%(reference)s has been deleted"),
}


def write_wording(event: str) -> dict[str, str]:
    reference = "{{ submission.reference }}"
    subject = _(_SUBJECTS[event], reference=reference)
    link = "[" + _("See where it stands") + "]({{ submission.link }})"
    match event:
        case "created" | "corrected":
            paragraphs = [_("Thank you. Your reference is **%(reference)s**.", reference=reference), link]
        case "returned" | "rejected":
            paragraphs = [f"{subject}.", "{{ submission.comment }}", link]
        case "deleted":
            paragraphs = [f"{subject}."]
        case _event:
            paragraphs = [f"{subject}.", link]
    return {"subject": subject, "body": "\n\n".join(paragraphs)}


def follow_event(before: Notification, after: Notification) -> Notification:
    """Give a notification the wording of its new event, apart from a text that the designer has changed."""
    old, new = write_wording(before.on), write_wording(after.on)
    return structs.replace(after, **{name: new[name] for name in new if getattr(after, name) == old[name]})
