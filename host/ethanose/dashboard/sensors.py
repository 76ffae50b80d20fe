"""A unit's sensors as its page draws them."""

import math
from typing import NamedTuple

from ethanose import cabin
from ethanose.dashboard.fleet import WORKING
from ethanose.messaging.payloads import Sensor, Telemetry, UnitState

_DARKEST = 4.0  # times clean air


class Spot(NamedTuple):
    sensor: Sensor
    strength: float | None  # None unless it is current
    line: int | None  # its index among the plots

    @property
    def broken(self) -> bool:
        return self.sensor.health not in WORKING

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


def spots(report: UnitState | None, window: Telemetry | None, live: bool) -> list[Spot]:
    if report is None:
        return []
    names, strengths = (window.sensors, window.strengths) if window else ((), ())
    lines = {name: line for line, name in enumerate(names, 1)}
    # Telemetry may be thinned, so the last window can be from before the state changed.
    current = live and window and (window.boot_id, window.state) == (report.boot_id, report.state)
    now = dict(zip(names, strengths, strict=True)) if current else {}
    return [Spot(each, now.get(each.name), lines.get(each.name)) for each in report.sensors]
