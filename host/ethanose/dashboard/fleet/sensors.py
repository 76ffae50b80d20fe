"""A unit's sensors as its page draws them."""

import math
from collections import defaultdict
from typing import NamedTuple

from ethanose import cabin
from ethanose.dashboard.fleet.units import Unit
from ethanose.detection import Health
from ethanose.messaging.payloads import Sensor, UnitState

_WORKING = Health.OK, Health.SATURATED
# Where the unit's own word would mislead, as in "driver door open".
_HEALTH_WORDS = {Health.OPEN: "disconnected", Health.COARSE: "too coarse", Health.OK: "working"}
_DARKEST = 4.0  # times clean air


class Spot(NamedTuple):
    sensor: Sensor
    strength: float | None  # None unless it is current
    line: int | None  # its index among the plots

    @property
    def broken(self) -> bool:
        return self.sensor.health not in _WORKING

    @property
    def health(self) -> str:
        return _HEALTH_WORDS.get(self.sensor.health, self.sensor.health)

    @property
    def shade_pct(self) -> int:
        """On a log scale, as the sensor's response is a power law."""
        return round(100 * math.log(min(max(self.strength or 1, 1), _DARKEST), _DARKEST))

    @property
    def place_cm(self) -> tuple[int, int] | None:
        x_m, y_m = self.sensor.x_m, self.sensor.y_m
        if x_m is None or y_m is None:
            return None
        x_m, y_m = min(max(x_m, 0), cabin.WIDTH_M), min(max(y_m, 0), cabin.LENGTH_M)
        return round(100 * x_m), round(100 * y_m)


def spots(unit: Unit, live: bool) -> list[Spot]:
    report, plotted, window = unit.presence.report, unit.traces.latest, unit.window
    lines = {name: line for line, name in enumerate(plotted.sensors if plotted else (), 1)}
    now = dict(zip(window.sensors, window.strengths, strict=True)) if live and window else {}
    sensors = report.sensors if report else ()
    return [Spot(each, now.get(each.name), lines.get(each.name)) for each in sensors]


def ailments(report: UnitState) -> tuple[str, ...]:
    """What needs mending, a sentence for each kind."""
    places = defaultdict(list)
    for sensor in report.sensors:
        if sensor.health not in _WORKING:
            places[_HEALTH_WORDS.get(sensor.health, sensor.health)].append(sensor.place)
    return (
        *(
            f"Sensor{'s' * (len(where) > 1)} {how}: {', '.join(where)}."
            for how, where in places.items()
        ),
        *(f"{fault.part.capitalize()}: {fault.message.rstrip('.')}." for fault in report.faults),
    )
