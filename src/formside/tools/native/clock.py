"""The date and time."""

import asyncio
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Meta

from formside.i18n import N_
from formside.tools.interface import ToolFailure
from formside.tools.native.definition import ToolContext, ToolGroup

GROUP = ToolGroup("datetime", N_("Date / Time"))


@GROUP.tool
async def get_current_time(
    _context: ToolContext, timezone: Annotated[str, Meta(max_length=100, description="Such as Europe/London")] = "UTC"
) -> object:
    """Give the date and time now, in a time zone."""
    zones, wanted = await asyncio.to_thread(_load_zones), timezone.strip().replace(" ", "_").lower() or "utc"
    if wanted not in zones:
        close = dict.fromkeys(zones[name] for name in get_close_matches(wanted, zones))
        raise ToolFailure(
            f"There is no such time zone. Use an IANA name, such as {' or '.join(close) or 'Asia/Tokyo'}."
        )
    now = datetime.now(ZoneInfo(zones[wanted]))
    return {"time": now.isoformat(timespec="seconds"), "weekday": f"{now:%A}", "timezone": zones[wanted]}


@cache
def _load_zones() -> dict[str, str]:
    """Map lower-case zone names, and their cities, to the zones.

    GMT+2 does not stand for Etc/GMT+2, which is two hours behind.
    """
    names = sorted(available_timezones())
    cities = {name.rpartition("/")[2].lower(): name for name in names if not name.startswith("Etc/")}
    return cities | {name.lower(): name for name in names}
