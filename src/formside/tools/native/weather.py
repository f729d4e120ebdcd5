"""The weather, from Open-Meteo."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from formside.i18n import N_
from formside.search.words import fold
from formside.tools.interface import ToolFailure
from formside.tools.native.definition import ToolContext, ToolGroup

GROUP = ToolGroup("weather", N_("Weather"))

_SERVICE = "The weather service"
_CURRENT = {
    "temperature_2m": "temperature",
    "apparent_temperature": "feelsLike",
    "relative_humidity_2m": "humidity",
    "wind_speed_10m": "wind",
}
_DAILY = {
    "temperature_2m_min": "lowest",
    "temperature_2m_max": "highest",
    "precipitation_sum": "precipitation",
    "precipitation_probability_max": "chanceOfPrecipitation",
}
# The WMO's codes, of those that Open-Meteo uses.
_CONDITIONS = {
    code: name
    for name, codes in {
        "clear": (0,),
        "mainly clear": (1,),
        "partly cloudy": (2,),
        "overcast": (3,),
        "fog": (45, 48),
        "drizzle": (51, 53, 55),
        "freezing drizzle": (56, 57),
        "light rain": (61,),
        "rain": (63,),
        "heavy rain": (65,),
        "freezing rain": (66, 67),
        "light snow": (71, 77),
        "snow": (73,),
        "heavy snow": (75,),
        "rain showers": (80, 81),
        "violent rain showers": (82,),
        "snow showers": (85, 86),
        "thunderstorm": (95,),
        "thunderstorm with hail": (96, 99),
    }.items()
    for code in codes
}


class _Place(Struct):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""  # such as a state
    admin2: str = ""  # such as a county
    country: str = ""
    country_code: str = ""

    def list_unmatched(self, regions: list[str]) -> list[str]:
        own = {fold(each) for each in (self.admin1, self.admin2, self.country, self.country_code)}
        return [region for region in regions if region and fold(region) not in own]


class _Places(Struct):
    results: list[_Place] = []  # absent when there are none


class _Forecast(Struct):
    timezone: str
    current: dict[str, Any]
    current_units: dict[str, str]
    daily: dict[str, list[Any]]
    daily_units: dict[str, str]


@GROUP.tool
async def get_weather(
    context: ToolContext,
    location: Annotated[str, Meta(min_length=2, max_length=200, description="Such as Leeds, or Paris, Texas")],
    days: Annotated[int, Meta(ge=1, le=16, description="Of forecast, counting today")] = 3,
) -> object:
    """Give the weather now, and the forecast, for a place."""
    name, *regions = [part.strip() for part in location.split(",")]
    place, others = await _locate(context, name, regions)
    parameters: dict[str, str | float] = {
        "latitude": place.latitude,
        "longitude": place.longitude,
        "current": ",".join([*_CURRENT, "weather_code"]),
        "daily": ",".join([*_DAILY, "weather_code"]),
        "forecast_days": days,
        "timezone": "auto",
    }
    url = f"{context.services.weather_url}/v1/forecast"
    forecast = await context.web.call_service(_SERVICE, url, _Forecast, parameters | _build_key_parameter(context))
    each_day = [dict(zip(forecast.daily, day, strict=True)) for day in zip(*forecast.daily.values(), strict=False)]
    return {
        **_warn_of_other_region(place, regions),
        "place": _format_place(place),
        "otherPlacesOfThisName": [_format_place(other) for other in others[:3]],
        "timezone": forecast.timezone,
        "now": _describe_weather(forecast.current, forecast.current_units, _CURRENT),
        "days": [_describe_weather(day, forecast.daily_units, _DAILY) for day in each_day],
        "source": "Open-Meteo.com, CC BY 4.0",
    }


async def _locate(context: ToolContext, name: str, regions: list[str]) -> tuple[_Place, list[_Place]]:
    """Find the best place of a name, and the others.

    The service is asked for the name alone. The regions choose among its answers.
    """
    url = f"{context.services.geocoding_url}/v1/search"
    found = await context.web.call_service(
        _SERVICE, url, _Places, {"name": name, "count": 20, **_build_key_parameter(context)}
    )
    if not found.results:
        raise ToolFailure(f"No place named “{name}” was found. Try a town nearby.")
    place, *others = sorted(found.results, key=lambda place: len(place.list_unmatched(regions)))
    return place, [other for other in others if other.name == place.name]


def _warn_of_other_region(place: _Place, regions: list[str]) -> dict[str, str]:
    if not (unmatched := place.list_unmatched(regions)):
        return {}
    return {
        "warning": f"The region “{', '.join(unmatched)}” was not matched. "
        f"This is the weather of {_format_place(place)}. "
        "If that is another place, say so, or ask again with the region’s full name."
    }


def _build_key_parameter(context: ToolContext) -> dict[str, str]:
    return {"apikey": key} if (key := context.services.weather_key) else {}


def _format_place(place: _Place) -> str:
    return ", ".join(filter(None, [place.name, place.admin1, place.country]))


def _describe_weather(values: dict[str, Any], units: dict[str, str], labels: dict[str, str]) -> dict[str, object]:
    known = (name for name in labels if values.get(name) is not None)
    return {
        "time": values.get("time"),
        "conditions": _CONDITIONS.get(values.get("weather_code", -1), "unknown"),
        **{labels[name]: f"{values[name]} {units.get(name, '')}".strip() for name in known},
    }
