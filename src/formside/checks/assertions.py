"""Compares an outcome with a check's expectations."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from formside import markdown, safe_regex, serialization
from formside.accounts.users import User
from formside.checks import outcomes
from formside.checks.outcomes import CheckOutcome
from formside.checks.sources import SourceAccess
from formside.expressions import as_text
from formside.forms.design.definition import Definition
from formside.forms.design.saved_checks import KINDS, Check, Expectation
from formside.forms.resources import WorkspaceResources
from formside.forms.store import Form
from formside.i18n import _, format_number
from formside.tools.interface import PROPOSE_TOOL


class ExpectationResult(NamedTuple):
    expected: str
    is_met: bool
    found: str = ""  # where that is not simply the answer


class CheckResult(NamedTuple):
    check: Check
    outcome: CheckOutcome | None = None  # until it has been run
    findings: Sequence[ExpectationResult] = ()
    is_stale: bool = False  # the draft has changed since
    has_stale_resources: bool = False  # a global, a provider or an agent has
    is_withheld: bool = False  # it has an outcome, from sources that this user may not read

    @property
    def has_passed(self) -> bool:
        return bool(self.outcome and not self.outcome.error and all(each.is_met for each in self.findings))


def load_results(
    connection: Connection,
    user: User,
    form: Form,
    draft: Definition,
    resources: WorkspaceResources,
    *,
    is_comparison: bool = False,
) -> list[CheckResult]:
    """Judge each check's latest outcome, as far as this user may see it.

    A verdict is withheld with its answer, since one could find out the answer by editing the expectations.
    """
    if not draft.checks:
        return []
    latest = outcomes.list_latest(connection, form, is_comparison=is_comparison)
    etag, resources_hash = serialization.etag(draft.without_checks), outcomes.hash_resources(draft, resources)
    access = SourceAccess(connection, user, draft, resources)

    def may_read(check: Check, outcome: CheckOutcome) -> bool:
        if outcome.sources is None:
            has_tools = bool(set(outcome.tools) - {PROPOSE_TOOL})
            return access.may_read_unknown(check.chat, is_stale=outcome.draft != etag, has_tools=has_tools)
        return access.may_read(outcome.sources, check.chat)

    def judge(check: Check) -> CheckResult:
        if not (outcome := latest.get(check.question)):
            return CheckResult(check)
        if not may_read(check, outcome):
            return CheckResult(check, is_withheld=True)
        if outcome.draft != etag:
            return evaluate_check(check, outcome)._replace(is_stale=True)
        return evaluate_check(check, outcome)._replace(has_stale_resources=outcome.resources != resources_hash)

    return list(map(judge, draft.checks))


def evaluate_check(check: Check, outcome: CheckOutcome) -> CheckResult:
    if outcome.error:
        return CheckResult(check, outcome)
    findings = [_evaluate_expectation(each, outcome) for each in check.expect]
    nothing = ExpectationResult(_("At least one expectation"), is_met=False, found=_("Nothing"))
    return CheckResult(check, outcome, findings or [nothing])


def list_publish_warnings(latest: Sequence[CheckResult]) -> Iterator[str]:
    """Yield a warning about checks that failed, were not run, or are out of date."""
    if failed := [each.check.name for each in latest if each.outcome and not each.has_passed]:
        yield _("These checks failed: %(names)s.", names=", ".join(failed))
    if waiting := [each.check.name for each in latest if not (each.outcome or each.is_withheld)]:
        yield _("These checks have not been run: %(names)s.", names=", ".join(waiting))
    if withheld := [each.check.name for each in latest if each.is_withheld]:
        yield _("You may not see the results of these checks: %(names)s.", names=", ".join(withheld))
    yield from list_stale_warnings(latest)


def list_stale_warnings(latest: Sequence[CheckResult]) -> Iterator[str]:
    if any(each.is_stale for each in latest):
        yield _("The draft has changed since its checks were run.")
    if any(each.has_stale_resources for each in latest):
        yield _("The checks have not been run with the present globals, providers and agents.")


def _evaluate_expectation(expectation: Expectation, outcome: CheckOutcome) -> ExpectationResult:
    kind, text = expectation.kind, expectation.text
    label = _(KINDS[kind])
    match kind:
        case "tokens" if limit := expectation.limit:
            return ExpectationResult(
                f"{label}: {format_number(limit)}", outcome.tokens <= limit, format_number(outcome.tokens)
            )
        case "proposes" if control := expectation.control:
            wanted, proposals = expectation.value, [each for each in outcome.proposals if each.control == control]
            control_label = proposals[0].label if proposals else control
            expected = control_label if wanted is None else f"{control_label} = {as_text(wanted)}"
            found = "; ".join(each.shown for each in proposals) or _("Nothing")
            return ExpectationResult(
                f"{label}: {expected}", any(_matches_expected(each.value, wanted) for each in proposals), found
            )
        case "calls" | "avoids" if text:
            is_met = (text in outcome.tools) == (kind == "calls")
            return ExpectationResult(f"{label}: {text}", is_met, ", ".join(outcome.tools) or _("No tool"))
        case "contains" | "lacks" if text:
            return ExpectationResult(f"{label}: {text}", _contains(outcome, text) == (kind == "contains"))
        case "matches" if text:
            is_met = any(map(safe_regex.compile_pattern(text).search, (outcome.shown_answer, outcome.answer)))
            return ExpectationResult(f"{label}: {text}", is_met)
    return ExpectationResult(label, is_met=False, found=_("This expectation is not finished."))


def _contains(outcome: CheckOutcome, text: str) -> bool:
    """Look for a text in the answer as it is shown. The text may itself be written in Markdown."""
    shown, wordings = _normalize(outcome.shown_answer), (text, markdown.to_text(text) if outcome.is_markdown else "")
    return any(_normalize(each) in shown for each in wordings if each)


def _matches_expected(value: Any, wanted: Any) -> bool:
    """Compare a proposed value with the expected one, ignoring a checklist's order and cells that are left out."""
    if isinstance(value, dict) and isinstance(wanted, dict):
        return all(_matches_expected(value.get(name), cell) for name, cell in wanted.items())
    if isinstance(value, list) and isinstance(wanted, list):
        return set(map(str, value)) == set(map(str, wanted))
    return wanted is None or bool(value == wanted)


def _normalize(text: str) -> str:
    return " ".join(text.casefold().split())
