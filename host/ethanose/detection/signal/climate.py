"""Takes the cabin's temperature and humidity out of a sensor's log conductance."""

import math
from bisect import bisect

from ethanose.detection.tuning import WEATHER_PER_S

# The MQ-3 datasheet's resistance multipliers, at 33% and at 85% relative humidity.
_AT_C = (-10.0, 0.0, 20.0, 30.0, 50.0)
_DRY = tuple(map(math.log, (1.59, 1.35, 1.00, 0.93, 0.86)))
_DAMP = tuple(map(math.log, (1.36, 1.14, 0.89, 0.84, 0.78)))
_USUAL_C, _USUAL_PCT = 20.0, 50.0  # assumed where nothing is recorded


def _log_multiplier(temperature_c: float, humidity_pct: float) -> float:
    i = min(max(bisect(_AT_C, temperature_c), 1), len(_AT_C) - 1)
    along = (temperature_c - _AT_C[i - 1]) / (_AT_C[i] - _AT_C[i - 1])
    dry = _DRY[i - 1] + along * (_DRY[i] - _DRY[i - 1])
    damp = _DAMP[i - 1] + along * (_DAMP[i] - _DAMP[i - 1])
    return dry + (damp - dry) * (humidity_pct - 33) / (85 - 33)


_USUAL = _log_multiplier(_USUAL_C, _USUAL_PCT)


class Climate:
    """`offset`, added to a log conductance, gives its value at 20 C and 50% humidity."""

    def __init__(self) -> None:
        self.offset = 0.0
        self._last: float | None = None

    def step(self, temperature_c: float, humidity_pct: float, step_s: float, early: bool) -> None:
        """Take one window's readings. Without them the offset stays as it is.

        The offset may jump only in the warm-up (`early`), since a later jump would look like
        vapour. A thermometer that wakes after that corrects only the changes that follow.
        """
        # A DHT11 reads 0 C and 0% until its first measurement, and no cabin is that dry.
        if not -40 <= temperature_c <= 85 or humidity_pct <= 0 or humidity_pct > 100:
            return
        humidity_pct = humidity_pct if humidity_pct > 0 else _USUAL_PCT
        wanted = _log_multiplier(temperature_c, humidity_pct) - _USUAL
        if self._last is None:
            self._last, self.offset = wanted, wanted if early else 0.0
        most = WEATHER_PER_S * step_s  # a thermometer answers a draught faster than a sensor
        change = min(max(wanted - self._last, -most), most)
        self._last += change
        self.offset += change
