"""The geometry of an exposure's chart. The server draws it as SVG, so that it prints as it looks.

Every position is a percentage of the chart's width, or of its height from the top.
"""

import math
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from ethanose.dashboard.history.curves import Curve, strongest
from ethanose.messaging.payloads import Row

_COLUMNS = 600  # a longer curve is thinned to the highest point of each
_LEAST_GAP_S = 20.0  # the line is broken where rows are further apart than this, and than usual
_HIGHEST = 1e6


class Tick(NamedTuple):
    at: float
    label: str


class Chart(NamedTuple):
    path: str
    minutes: list[Tick]
    strengths: list[Tick]
    clean: float  # the height of clean air
    alert: tuple[float, float]  # where the alert began and ended
    peak: tuple[float, float] | None


def chart(curve: Curve) -> Chart | None:
    exposure = curve.exposure

    def point(row: Row) -> tuple[float, float]:
        strength = min(max(strongest(row.strengths) or 0, 0), _HIGHEST)
        return (row.time_s - exposure.onset_s) / 60, strength

    points = [point(row) for row in curve.rows if strongest(row.strengths)]
    if not points:
        return None
    lasted = exposure.duration_s / 60
    first, last = min(points[0][0], -1), max(points[-1][0], lasted, 1)
    top = 1.1 * max(1.5, *(strength for _, strength in points))

    def x(minutes: float) -> float:
        return round(100 * (minutes - first) / (last - first), 2)

    def y(strength: float) -> float:
        return round(100 * (1 - strength / top), 2)

    columns = groupby(points, lambda each: int(x(each[0]) / 100 * _COLUMNS))
    points = [max(column, key=lambda each: each[1]) for _, column in columns]
    steps = [0.0, *(after[0] - before[0] for before, after in pairwise(points))]
    gap = max(_LEAST_GAP_S / 60, 3 * median(steps))
    path = "".join(
        # "h0" draws a dot, so that a row with no neighbours can be seen.
        f"L{x(minutes)} {y(strength)}" if 0 < step <= gap else f"M{x(minutes)} {y(strength)}h0"
        for step, (minutes, strength) in zip(steps, points, strict=True)
    )
    peak = point(curve.peak_row) if curve.peak_row else None
    return Chart(
        path,
        [Tick(x(each), f"{each:g}") for each in _round_numbers(first, last)],
        [Tick(y(each), f"{each:g}") for each in _round_numbers(0, top)],
        y(1),
        (x(0), x(lasted)),
        (x(peak[0]), y(peak[1])) if peak and peak[1] else None,
    )


def _round_numbers(low: float, high: float) -> list[float]:
    """At most eight, at steps of 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10((high - low) / 7))
    step = next(each * power for each in (1, 2, 5, 10) if (high - low) / (each * power) <= 7)
    return [step * each for each in range(math.ceil(low / step), math.floor(high / step) + 1)]
