"""The review of the demo's expense claim, and the one claim that waits for it."""

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import users
from formside.accounts.workspaces import DEFAULT_WORKSPACE
from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.forms import versions
from formside.forms.design.definition import Definition
from formside.forms.runtime.context import load_expression_context
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.settings import ASSETS_ROOT
from formside.workflows import submit

FORM = "expense-claim"

_FIXTURES = ASSETS_ROOT / "fixtures"


def add_review(claim: Definition) -> Definition:
    """Add the steps, mails and reviewers' controls. The shipped form has none, since new forms start from it."""
    added = serialization.parse(serialization.read_json((_FIXTURES / "expense-review.json").read_bytes()), Definition)
    return structs.replace(
        claim,
        controls=(*claim.controls, *added.controls),
        review=added.review,
        notifications=added.notifications,
        case=added.case,
    )


def submit_sample_claim(connection: Connection) -> None:
    """Submit a claim whose price has two digits swapped, so that its reviewer has something to find."""
    claimant_id = users.upsert_embedded(connection, DEFAULT_WORKSPACE, "sample-claimant", "Sample claimant")
    claimant = users.get(connection, DEFAULT_WORKSPACE, claimant_id)

    def upload(name: str) -> str:
        content = (_FIXTURES / f"sample-{name}").read_bytes()
        return documents.add(connection, DEFAULT_WORKSPACE, claimant.id, name, FileType("image/png", 1), content).id

    stay = {"seller": "Hotel Lindenhof", "day": "2026-03-14", "category": "Hotel", "price": 264}
    controls = {
        "destination": "Cologne",
        "departure": "2026-03-12",
        "arrival": "2026-03-14",
        "expenses": [stay | {"receipt": upload("receipt.png")}],
        "summary": "Two nights for the trade fair.",
        "signature": upload("signature.png"),
    }
    opened = versions.open_for_user(connection, claimant, FORM)
    context = load_expression_context(connection, claimant, opened.definition, {})
    evaluated = EvaluatedForm(opened.definition, Values(controls), context)
    submit.submit(
        connection, claimant, submit.prepare_submission(connection, claimant, opened, evaluated, {}, ()), None
    )
