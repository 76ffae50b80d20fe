"""The default sensors and where they sit."""

from typing import NamedTuple

RATE_HZ = 2.0


class Place(NamedTuple):
    """A spot in a left-hand-drive cabin: x from the left door, y back from the windscreen."""

    name: str
    x_m: float
    y_m: float


WIDTH_M, LENGTH_M = 1.4, 2.0
PLACES = {
    "ch0": Place("centre vent", 0.70, 0.25),
    "ch1": Place("driver vent", 0.12, 0.25),
    "ch2": Place("passenger vent", 1.28, 0.25),
    "ch3": Place("driver door", 0.05, 0.85),
    "ch4": Place("cup holder", 0.70, 0.80),
    "ch5": Place("armrest", 0.70, 1.25),
    "ch6": Place("driver headrest", 0.35, 1.25),
}
SENSORS = tuple(PLACES)

# Every place that the dashboard's map can draw, by name. A sensor may be given any other name too.
SPOTS = {
    place.name: place
    for place in (
        *PLACES.values(),
        Place("dashboard", 0.70, 0.08),
        Place("steering column", 0.35, 0.42),
        Place("glovebox", 1.05, 0.30),
        Place("driver footwell", 0.30, 0.55),
        Place("passenger footwell", 1.05, 0.55),
        Place("roof", 0.70, 0.55),
        Place("driver seat", 0.35, 0.98),
        Place("passenger seat", 1.05, 0.98),
        Place("passenger door", 1.35, 0.85),
        Place("passenger headrest", 1.05, 1.25),
        Place("rear footwell", 0.70, 1.48),
        Place("rear seat", 0.70, 1.72),
        Place("boot", 0.70, 1.95),
    )
}
