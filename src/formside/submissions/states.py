"""What a submission's states, events and steps are called."""

from formside.forms.design.definition import Definition
from formside.i18n import N_
from formside.submissions.history import SubmissionEvent
from formside.submissions.store import SubmissionState

STATE_NAMES: dict[SubmissionState, str] = {
    "received": N_("Received"),
    "inReview": N_("In review"),
    "returned": N_("Sent back"),
    "approved": N_("Approved"),
    "rejected": N_("Rejected"),
}

EVENT_NAMES: dict[SubmissionEvent, str] = {
    "created": N_("Submitted"),
    "advanced": N_("Passed to the next step"),
    "returned": STATE_NAMES["returned"],
    "corrected": N_("Corrected"),
    "approved": STATE_NAMES["approved"],
    "rejected": STATE_NAMES["rejected"],
    "deleted": N_("Deleted"),
}


def map_step_titles(definition: Definition) -> dict[str | None, str]:
    """Map the name of each step of a review to its title."""
    return {step.name: step.label for step in definition.review}
