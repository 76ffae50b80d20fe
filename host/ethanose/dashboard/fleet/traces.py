"""A unit's latest windows, packed so that thousands of units fit in memory."""

import math
from array import array
from statistics import median
from typing import Any

from ethanose.messaging.payloads import Telemetry

KEPT_NUMBERS = 180 * 16  # fifteen minutes of seven sensors; 11 kB
_LEAST_SWING = 0.15  # of a usual baseline: on a narrower axis noise looks like an exposure


class Traces:
    """Rows of time, score, readings and baselines, from one power-on."""

    __slots__ = ("_numbers", "latest")

    def __init__(self) -> None:
        self.latest: Telemetry | None = None
        self._numbers = array("f")

    def add(self, window: Telemetry) -> None:
        if (last := self.latest) and (last.boot_id, last.sensors) != (
            window.boot_id,
            window.sensors,
        ):
            del self._numbers[:]
        elif last and window.time_s <= last.time_s:
            return
        row = window.time_s, window.score, *window.readings, *window.baselines
        if len(self._numbers) + len(row) > KEPT_NUMBERS:
            del self._numbers[: len(row)]
        self._numbers.fromlist([math.nan if number is None else number for number in row])
        self.latest = window

    def plots(self) -> dict[str, Any] | None:
        """What traces.js draws: the score against 0, then each sensor against its baseline."""
        if self.latest is None:
            return None
        sensors = len(self.latest.sensors)
        width = 2 + 2 * sensors
        time_s = self._numbers[::width]
        scores, *columns = (_plain(self._numbers[start::width]) for start in range(1, width))
        lines = [_line(scores, [0.0] * len(scores), 1.0)]
        usual = _plain(array("f", filter(None, self.latest.baselines)))
        level = abs(median(list(filter(None, usual)) or [1.0]))
        for readings, baselines in zip(columns[:sensors], columns[sensors:], strict=True):
            lines.append(_line(readings, baselines, _LEAST_SWING * level))
        return {"minutes": [round((each - time_s[-1]) / 60, 2) for each in time_s], "lines": lines}


def _plain(numbers: "array[float]") -> list[float | None]:
    return [float(f"{number:.4g}") if math.isfinite(number) else None for number in numbers]


def _line(value: list[float | None], reference: list[float | None], swing: float) -> dict[str, Any]:
    known = [number for number in value + reference if number is not None] or [0.0]
    low, high = min(known), max(known)
    margin = max(swing - (high - low) / 2, 0.1 * (high - low))
    return {"value": value, "reference": reference, "range": [low - margin, high + margin]}
