"""The tools that ask an outside service, against a local server with replies of the documented shapes."""

from datetime import UTC, datetime, timedelta

import pytest

PARIS = {"name": "Paris", "latitude": 48.85, "longitude": 2.35, "admin1": "Île-de-France", "country": "France"}
TEXAN = {"name": "Paris", "latitude": 33.66, "longitude": -95.55, "admin1": "Texas", "country": "United States"}
FORECAST = {
    "timezone": "America/Chicago",
    "current_units": {"time": "iso8601", "temperature_2m": "°C", "wind_speed_10m": "km/h"},
    "current": {"time": "2031-03-09T14:00", "temperature_2m": 18.2, "wind_speed_10m": 9.0, "weather_code": 2},
    "daily_units": {"time": "iso8601", "temperature_2m_max": "°C", "precipitation_sum": "mm"},
    "daily": {
        "time": ["2031-03-09", "2031-03-10"],
        "weather_code": [2, 63],
        "temperature_2m_max": [19.0, 12.5],
        "precipitation_sum": [0.0, None],
    },
}
META = {"symbol": "ACME", "interval": "1day", "currency": "USD", "exchange": "NASDAQ", "type": "Common Stock"}


@pytest.fixture(scope="module")
def call(caller):
    return caller(FORMSIDE_FINANCE_KEY="sesame")


def bar(day, close):
    return {
        "datetime": day,
        "open": "1",
        "high": f"{close + 1:.5f}",
        "low": f"{close - 1:.5f}",
        "close": f"{close:.5f}",
    }


def test_get_weather(call, site):
    site.serve("/v1/search", {"results": [PARIS, TEXAN], "generationtime_ms": 0.5})
    site.serve("/v1/forecast", FORECAST)
    weather = call("get_weather", location="Paris, texas", days=2)
    located, forecast = site.asked[-2:]
    assert (located.query["name"], forecast.query["latitude"], forecast.query["forecast_days"]) == (
        "Paris",
        "33.66",
        "2",
    )
    assert (weather["place"], weather["now"]["temperature"]) == ("Paris, Texas, United States", "18.2 °C")
    assert weather["days"][1] == {"time": "2031-03-10", "conditions": "rain", "highest": "12.5 °C"}


def test_the_weather_says_when_the_region_was_not_matched(call, site):
    site.serve("/v1/search", {"results": [PARIS, TEXAN | {"admin2": "Lamar"}]})
    site.serve("/v1/forecast", FORECAST)
    warning = call("get_weather", location="Paris, Ontario")["warning"]
    assert "“Ontario” was not matched. This is the weather of Paris, Île-de-France, France." in warning
    for location in ("Paris,", "Paris, Lamar, Texas"):
        assert "warning" not in call("get_weather", location=location)


def test_the_weather_of_nowhere_and_a_refusal_are_explained(call, site):
    site.serve("/v1/search", {"generationtime_ms": 0.5})
    assert "No place named “Atlantis”" in call.failure("get_weather", location="Atlantis")
    site.serve("/v1/search", {"results": [PARIS]})
    site.serve("/v1/forecast", {"error": True, "reason": "Latitude is out of range"}, status=400)
    assert call.failure("get_weather", location="Paris") == "The weather service answered 400. Latitude is out of range"


def test_get_stock_quote(call, site):
    site.serve(
        "/time_series", {"meta": META, "values": [bar("2031-03-10", 110), bar("2031-03-07", 100)], "status": "ok"}
    )
    quote = call("get_stock_quote", symbol="ACME")
    assert [quote[name] for name in ("price", "currency", "change", "changePercent", "low")] == [
        110,
        "USD",
        10,
        10,
        109,
    ]
    call("get_stock_quote", symbol="ACME", range="1y")
    assert site.asked[-1].query == {"symbol": "ACME", "interval": "1month", "outputsize": "13"}
    assert site.asked[-1].headers["Authorization"] == "apikey sesame"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"code": 404, "message": "Symbol not found", "status": "error"}, "answered 404. Symbol not found"),
        ({"code": 401, "message": "sesame is wrong", "status": "error"}, "refused this server’s key"),
        ({"code": 429, "message": "No credits", "status": "error"}, "too many requests"),
        ({"meta": META, "values": [], "status": "ok"}, "no prices for ACME"),
        ("<html>Maintenance</html>", "cannot be read"),
    ],
)
def test_a_quote_that_fails_says_why(call, site, reply, said):
    site.serve("/time_series", reply)
    failure = call.failure("get_stock_quote", symbol="ACME")
    assert (said in failure, "sesame" in failure) == (True, False)


def test_quotes_need_a_key(caller):
    assert "FORMSIDE_FINANCE_KEY" in caller().failure("get_stock_quote", symbol="ACME")


def test_search_ticker(call, site):
    listing = {"symbol": "ACME", "instrument_name": "Acme", "exchange": "NYSE", "currency": "USD"}
    listing |= {"instrument_type": "Common Stock", "country": "United States"}
    site.serve("/symbol_search", {"data": [listing | {"mic_code": "XNYS"}], "status": "ok"})
    assert (call("search_ticker", query="Acme & Co"), site.asked[-1].query["symbol"]) == ([listing], "Acme & Co")
    site.serve("/symbol_search", {"data": [], "status": "ok"})
    assert call("search_ticker", query="Nobody") == []


def test_search_images(call, site):
    image = {"url": "https://images.example/1.jpg", "title": "Heron", "license": "by", "attribution": "By a walker"}
    site.serve("/v1/images/", {"result_count": 1, "results": [image | {"id": "1", "creator": None, "tags": []}]})
    assert (call("search_images", query="heron", count=3), site.asked[-1].query) == (
        [image],
        {"q": "heron", "page_size": "3"},
    )
    site.serve("/v1/images/", {"result_count": 0, "results": []})
    assert call("search_images", query="nothing") == []
    site.serve("/v1/images/", {"detail": "Try later"}, status=503)
    assert call.failure("search_images", query="heron") == "The image service answered 503. Try later"


def test_get_current_time(call):
    now = call("get_current_time", timezone="tokyo")
    time = datetime.fromisoformat(now["time"])
    assert (now["timezone"], time.utcoffset(), now["weekday"]) == ("Asia/Tokyo", timedelta(hours=9), f"{time:%A}")
    assert abs(datetime.now(UTC) - time) < timedelta(minutes=5)
    assert "Europe/London" in call.failure("get_current_time", timezone="Europe/Londn")
