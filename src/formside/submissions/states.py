"""What a submission's states are called."""

from formside.i18n import N_
from formside.submissions.store import SubmissionState

STATE_NAMES: dict[SubmissionState, str] = {
    "received": N_("Received"),
    "inReview": N_("In review"),
    "returned": N_("Sent back"),
    "approved": N_("Approved"),
    "rejected": N_("Rejected"),
}
