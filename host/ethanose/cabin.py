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
