"""Times, scales and a grid, with an answer for each."""

GRID = {
    "kind": "grid",
    "name": "service",
    "label": "How were we?",
    "rows": [{"value": "speed", "label": "Speed of service"}, {"value": "price", "label": "Value for money"}],
    "options": [{"value": "bad", "label": "Poor"}, "Fair", {"value": "good", "label": "Good"}],
}
ALL = [
    {"kind": "time", "name": "start", "label": "Start time"},
    {"kind": "dateTime", "name": "seen", "label": "Last seen"},
    {"kind": "month", "name": "since", "label": "Client since"},
    {"kind": "rating", "name": "stars", "label": "Your rating"},
    {"kind": "scale", "name": "likely", "label": "Would you come again?", "minLabel": "Never", "maxLabel": "Surely"},
    GRID,
]
ANSWERS = {
    "start": "14:30",
    "seen": "2031-03-09T14:30",
    "since": "2030-11",
    "stars": 4,
    "likely": 9,
    "service": {"speed": "good", "price": "bad"},
}
