"""The e-mails that a form sends when something happens to a submission."""

from typing import Annotated, Literal

from msgspec import Meta

from formside.expressions import Scalar
from formside.forms.property_schema import Expr, LongText, Setting, ShortText, condition_setting, text_setting
from formside.i18n import N_
from formside.serialization import JsonStruct, Key

MAX_NOTIFICATIONS = 30
MAX_GROUPS = 100

EVENTS = {
    "created": N_("A submission is sent"),
    "advanced": N_("It passes a step of its review"),
    "returned": N_("It is sent back"),
    "corrected": N_("It is corrected"),
    "approved": N_("It is approved"),
    "rejected": N_("It is rejected"),
    "deleted": N_("It is deleted"),
}

# What a notification's expressions read as `submission.NAME`.
SUBMISSION_PROPERTIES: dict[str, tuple[str, Scalar]] = {
    "reference": (N_("Submission’s reference"), "string"),
    "link": (N_("Link to the submission"), "string"),
    "state": (N_("Submission’s state"), "string"),
    "step": (N_("Step of the review"), "string"),
    "comment": (N_("Reviewer’s comment"), "string"),
    "reviewer": (N_("Reviewer’s name"), "string"),
    "email": (N_("Submitter’s address, if a member"), "string"),
    "date": (N_("Date of submitting"), "date"),
    "form": (N_("Form’s title"), "string"),
    "id": (N_("Submission’s id"), "string"),
}
KEPT_AFTER_DELETION = frozenset(("submission", name) for name in ("reference", "form", "id"))


class Notification(JsonStruct, frozen=True, kw_only=True):
    """One e-mail to each of its recipients. One that has no recipient or subject yet blocks publishing."""

    on: Annotated[
        Literal["created", "advanced", "returned", "corrected", "approved", "rejected", "deleted"],
        Setting(N_("When"), "choice", choices=EVENTS),
    ]
    when: Annotated[bool | Expr, condition_setting(N_("Send"))] = True
    to: Annotated[
        ShortText,
        text_setting(
            N_("Addresses"),
            help=N_("Pick a control that holds one, or write some with commas between."),
            translated=False,
        ),
    ] = ""
    groups: Annotated[tuple[Key, ...], Meta(max_length=MAX_GROUPS), Setting(N_("Groups"), "keys")] = ()
    subject: Annotated[ShortText, text_setting(N_("Subject"))] = ""
    body: Annotated[LongText, text_setting(N_("Message"), "paragraph", help=N_("In Markdown. Values stay text."))] = ""
    attach_pdf: Annotated[
        bool, Setting(N_("Attach a PDF copy"), "switch", applies=lambda notification: notification.on != "deleted")
    ] = False
