"""Moves a request to its provider's fallback, where that is allowed and can take it. No I/O."""

from msgspec import structs

from formside.chat.request.assemble import PreparedRequest
from formside.problems import Invalid


def prepare_for_fallback(prepared: PreparedRequest) -> PreparedRequest | None:
    """Fit the request to the fallback. All else in the plan stays, so the chat's rules bind it too."""
    if not (fallback := prepared.plan.fallback):
        return None
    provider = fallback.provider
    can_call_tools = provider.calls_tools and "tools" not in provider.lacks
    can_read_images = provider.takes_pictures and "images" not in provider.lacks
    if (
        (prepared.tools and not can_call_tools)
        or (prepared.request.pictures and not can_read_images)
        or (prepared.context.case and not provider.takes_case_data)
        or (prepared.plan.agent and not provider.serves_agents)
    ):
        return None
    failed = prepared.plan
    plan = structs.replace(
        failed, provider=fallback, model=None, fallback=None, first_asked=failed, mask_outgoing=failed.is_masked
    )
    try:
        return structs.replace(prepared, plan=plan).rebuild()
    except Invalid:  # too long for its window
        return None
