"""Sensors as a page draws them: each with its strength, and its spot on the map of the cabin."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ethanose import cabin
from ethanose.cures import health_name
from ethanose.dashboard.fleet.units import Unit
from ethanose.detection.health.wiring import WORKING
from ethanose.messaging.payloads import Sensor

_DARKEST = 4.0  # times clean air
# A sensor is drawn as a circle with its place written below it. In centimetres, they need:
_WIDE_CM, _HIGH_CM = 31, 40
_WIDTH_CM, _LENGTH_CM = round(100 * cabin.WIDTH_M), round(100 * cabin.LENGTH_M)
_GRID = [(x, y) for y in range(0, _LENGTH_CM - 9, 5) for x in range(5, _WIDTH_CM, 5)]


class Spot(NamedTuple):
    sensor: Sensor
    strength: float | None  # None unless it is known
    at_cm: tuple[int, int] | None  # None if the map does not know its place

    @property
    def broken(self) -> bool:
        return self.sensor.health not in WORKING

    @property
    def health(self) -> str:
        return health_name(self.sensor.health)

    @property
    def shade_pct(self) -> int:
        """On a log scale, because a sensor's response is a power law."""
        return round(100 * math.log(min(max(self.strength or 1, 1), _DARKEST), _DARKEST))


def spots(sensors: Sequence[Sensor], strengths: Mapping[str, float | None]) -> list[Spot]:
    """A sensor that would cover another is drawn at the nearest spot that is free."""
    wanted = {index: at for index, each in enumerate(sensors) if (at := _wanted_cm(each))}
    placed: dict[int, tuple[int, int]] = {}
    for index, at_cm in wanted.items():
        if _is_free(at_cm, placed.values()):
            placed[index] = at_cm
    for index in sorted(wanted.keys() - placed.keys()):
        if free := [each for each in _GRID if _is_free(each, placed.values())]:
            placed[index] = min(free, key=partial(math.dist, wanted[index]))
    return [
        Spot(each, strengths.get(each.name), placed.get(index))
        for index, each in enumerate(sensors)
    ]


def spots_now(unit: Unit, live: bool) -> list[Spot]:
    report, window = unit.presence.report, unit.window
    strengths = dict(zip(window.sensors, window.strengths, strict=True)) if live and window else {}
    return spots(report.sensors if report else (), strengths)


def _wanted_cm(sensor: Sensor) -> tuple[int, int] | None:
    x_m, y_m = sensor.x_m, sensor.y_m
    if x_m is None or y_m is None:
        return None
    x_m, y_m = min(max(x_m, 0), cabin.WIDTH_M), min(max(y_m, 0), cabin.LENGTH_M)
    return round(100 * x_m), round(100 * y_m)


def _is_free(at_cm: tuple[int, int], taken: Iterable[tuple[int, int]]) -> bool:
    return all(abs(at_cm[0] - x) >= _WIDE_CM or abs(at_cm[1] - y) >= _HIGH_CM for x, y in taken)
