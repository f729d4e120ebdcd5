"""What a submission's states and events are called."""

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
