"""A unit's latest windows, packed so that a large fleet fits in memory."""

import math
import struct
from functools import cache
from statistics import median
from typing import Any

from ethanose.messaging.payloads import Row, Telemetry

MOST_WINDOWS = 180  # fifteen minutes, which take 9 kB with seven sensors
_MOST_WINDOWS_IN_ALL = 1_500_000  # a fleet of over 8,000 units shares these, and keeps less of each
_MOST_SENSORS = 16
_LARGEST_HALF = 65_504  # a half-precision float has three digits, which is enough for a plot
_LEAST_SWING = 0.15  # of a usual baseline. On a narrower axis, noise looks like an exposure


def windows_kept(units: int) -> int:
    return min(MOST_WINDOWS, _MOST_WINDOWS_IN_ALL // max(units, 1))


@cache
def _layout(sensors: int) -> struct.Struct:
    """The time, then the score, the readings, the baselines and the strengths."""
    return struct.Struct(f"<f{1 + 3 * sensors}e")


class Traces:
    """The windows of one drive."""

    __slots__ = ("_packed", "latest")

    def __init__(self) -> None:
        self.latest: Telemetry | None = None
        self._packed = b""

    def add(self, window: Telemetry, keep: int = MOST_WINDOWS) -> None:
        last = self.latest
        if len(window.sensors) > _MOST_SENSORS:
            return
        if last is None or last.boot_id != window.boot_id or last.sensors != window.sensors:
            self._packed = b""
        elif window.time_s <= last.time_s:
            return
        layout = _layout(len(window.sensors))
        numbers = window.score, *window.readings, *window.baselines, *window.strengths
        try:
            row = layout.pack(window.time_s, *numbers)
        except (struct.error, OverflowError):
            row = layout.pack(window.time_s, *map(_packable, numbers))
        self._packed, self.latest = self._packed[(1 - keep) * layout.size :] + row, window

    def rows(self) -> list[Row]:
        """The windows in the form of evidence."""
        count = len(self.latest.sensors) if self.latest else 0
        return [
            Row(time_s, tuple(rest[:count]), strengths=tuple(rest[2 * count :]), score=score)
            for time_s, (score, *rest) in self._unpacked()
        ]

    def plots(self) -> dict[str, Any] | None:
        """What traces.js draws: the score against 0, then each sensor against its baseline."""
        if self.latest is None:
            return None
        count = len(self.latest.sensors)
        times_s, rows = zip(*self._unpacked(), strict=True)
        scores, *columns = map(list, zip(*rows, strict=True))
        baselines = columns[count : 2 * count]
        level = abs(median([each[-1] for each in baselines if each[-1]] or [1.0]))
        lines = [_line(scores, [0.0] * len(scores), 1.0)]
        for readings, baseline in zip(columns[:count], baselines, strict=True):
            lines.append(_line(readings, baseline, _LEAST_SWING * level))
        minutes = [round((each - times_s[-1]) / 60, 2) for each in times_s]
        return {"minutes": minutes, "lines": lines}

    def _unpacked(self) -> list[tuple[float, list[float | None]]]:
        rows = _layout(len(self.latest.sensors) if self.latest else 0).iter_unpack(self._packed)
        return [(time_s, [_plain(each) for each in rest]) for time_s, *rest in rows]


def _packable(number: float | None) -> float:
    return number if number is not None and abs(number) <= _LARGEST_HALF else math.nan


def _plain(number: float) -> float | None:
    return float(f"{number:.4g}") if math.isfinite(number) else None


def _line(value: list[float | None], reference: list[float | None], swing: float) -> dict[str, Any]:
    known = [number for number in value + reference if number is not None] or [0.0]
    low, high = min(known), max(known)
    margin = max(swing - (high - low) / 2, 0.1 * (high - low))
    return {"value": value, "reference": reference, "range": [low - margin, high + margin]}
