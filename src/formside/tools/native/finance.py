"""Share prices, from Twelve Data."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

from formside.i18n import N_
from formside.tools.interface import ToolFailure
from formside.tools.native.definition import ToolContext, ToolGroup

GROUP = ToolGroup("finance", N_("Finance"))

_SERVICE = "The quote service"
# Each range as an interval, and the number of them between its first close and its last.
_RANGES = {
    "1d": ("1day", 1),
    "5d": ("1day", 5),
    "1mo": ("1day", 21),
    "3mo": ("1week", 13),
    "6mo": ("1week", 26),
    "1y": ("1month", 12),
    "5y": ("1month", 60),
}


class _Instrument(Struct):
    symbol: str
    exchange: str = ""
    currency: str = ""


class _Listing(_Instrument):
    instrument_name: str = ""
    instrument_type: str = ""
    country: str = ""


class _Listings(Struct):
    data: list[_Listing] = []


class _Bar(Struct):
    datetime: str
    high: Decimal
    low: Decimal
    close: Decimal


class _Series(Struct):
    meta: _Instrument
    values: list[_Bar] = []  # the newest first


@GROUP.tool
async def get_stock_quote(
    context: ToolContext,
    symbol: Annotated[str, Meta(pattern=r"^[^,]{1,40}$", description="One ticker, from search_ticker")],
    range: Literal["1d", "5d", "1mo", "3mo", "6mo", "1y", "5y"] = "1d",
) -> object:
    """Give the latest price of a share, fund or currency pair, and how it has moved over a range."""
    if not context.services.finance_key:
        raise ToolFailure("Quotes are not set up: the server’s operator must set FORMSIDE_FINANCE_KEY.")
    interval, steps = _RANGES[range]
    parameters: dict[str, str | float] = {"symbol": symbol.strip(), "interval": interval, "outputsize": steps + 1}
    url = f"{context.services.finance_url}/time_series"
    series = await context.web.call_service(_SERVICE, url, _Series, parameters, **_build_auth_header(context))
    if not series.values:
        raise ToolFailure(f"There are no prices for {symbol}.")
    latest, first, within = series.values[0], series.values[-1], series.values[:steps]
    return {
        "symbol": series.meta.symbol,
        "exchange": series.meta.exchange,
        "currency": series.meta.currency,
        "price": latest.close,
        "change": latest.close - first.close,
        "changePercent": round(100 * (latest.close / first.close - 1), 2) if first.close else None,
        "high": max(bar.high for bar in within),
        "low": min(bar.low for bar in within),
        "interval": interval,
        "closes": {bar.datetime: bar.close for bar in reversed(series.values)},
        "source": "Twelve Data",
    }


@GROUP.tool
async def search_ticker(context: ToolContext, query: Annotated[str, Meta(min_length=1, max_length=100)]) -> object:
    """Find the ticker of a company or fund by its name."""
    url = f"{context.services.finance_url}/symbol_search"
    return (
        await context.web.call_service(
            _SERVICE, url, _Listings, {"symbol": query, "outputsize": 10}, **_build_auth_header(context)
        )
    ).data


def _build_auth_header(context: ToolContext) -> dict[str, str]:
    return {"Authorization": f"apikey {key}"} if (key := context.services.finance_key) else {}
