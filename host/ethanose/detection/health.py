"""Which sensors can be believed, and why not."""

import math
from typing import NamedTuple

import numpy as np

from ethanose.detection.events import Health
from ethanose.detection.frontend import FrontEnd
from ethanose.detection.samples import Floats, Unit
from ethanose.detection.windows import MAX, MEAN, MIN, Block

WORKING = (Health.OK, Health.SATURATED)
_FAST_S = 2.0  # between samples. Slower than this, real air looks like noise and jumps
_SLAM = 2.0  # log conductance gained in the one sample that reached the rail
_NOISY, _NOISY_COUNTS = 0.05, 5.0  # real sensors measured 1.3 to 2.1 counts
_JUMP, _JUMP_COUNTS = 0.08, 15.0
_COARSE = 0.04  # log conductance a count
_STUCK_S, _NEVER_MOVED_S, _ECHO_S = 120.0, 40.0, 30.0


class Reading(NamedTuple):
    """One sensor in one window, in log conductance."""

    level: float
    high: float
    low: float
    roughness: float  # movement a sample that goes nowhere
    jump: float  # the largest step between samples
    echo: float  # distance from the channel before
    slammed: float  # samples that reached the rail in one step


class Rails:
    """Where the converter ends. A recording in kilo-ohms has passed through an unknown one."""

    def __init__(self, front_end: FrontEnd, unit: Unit) -> None:
        self.bottom, self.top, self._count, self._load = -math.log(1e6), -math.log(1e-3), 0.0, 0.0
        if unit != "kohm":
            full = min(front_end.top_count, front_end.supply_v / front_end.count_v)
            ends = front_end.log_conductance(np.array([0.005, 0.99]) * full, "counts")
            self.bottom, self.top = ends.tolist()
            self._count = front_end.count_v / front_end.supply_v
            self._load = math.log(front_end.effective_load_kohm)

    def count(self, level: float) -> float:
        """What one count is worth at this level."""
        return self._count * (2 + 2 * math.cosh(level + self._load))


def read(block: Block, signal: Floats, before: Floats, stats: Floats, rails: Rails) -> Floats:
    """(k, sensors, 7): the fields of a Reading."""
    previous = np.concatenate((before, signal[:-1]))
    step = signal - previous
    step[step != step] = 0.0
    size = np.abs(step)
    sizes = block.sizes[:, None]
    out = np.empty((len(Reading._fields), *stats.shape[:2]))
    out[0], out[1], out[2] = stats[..., MEAN], stats[..., MAX], stats[..., MIN]
    out[3] = (block.sum(size) - np.abs(block.sum(step))) / sizes
    out[4] = np.maximum.reduceat(size, block.starts)
    out[5, :, 0] = np.inf
    out[5, :, 1:] = block.sum(np.abs(signal[:, 1:] - signal[:, :-1])) / sizes
    out[6] = block.sum((signal >= rails.top) > (previous >= rails.top - _SLAM))
    return out.transpose(1, 2, 0)


class Wire:
    """Judges one sensor from its own signal."""

    def __init__(self, rails: Rails, window_s: float) -> None:
        self._rails, self._window_s = rails, window_s
        self._flat_s = self._echo_s = 0.0
        self._flat_at = math.nan
        self._moved = self._slammed = False
        self.jumped = False

    def check(self, reading: Reading, samples: int) -> Health:
        level, high, low, roughness, jump, echo, slammed = reading
        rails = self._rails
        self.jumped = False
        if level != level:
            return Health.MISSING
        if high >= rails.top:
            self._slammed = self._slammed or slammed > 0
            return Health.SHORTED if self._slammed else Health.SATURATED
        if self._slammed:  # this window holds the way down
            self._slammed = False
            return Health.SHORTED
        if level <= rails.bottom:
            return Health.OPEN
        if self._is_stuck(high, low, samples):
            return Health.STUCK
        count = rails.count(level)
        if count > _COARSE and level < (rails.bottom + rails.top) / 2:
            return Health.COARSE
        if samples * _FAST_S < self._window_s:
            return Health.OK
        if roughness > _NOISY and roughness > _NOISY_COUNTS * count:
            return Health.NOISY
        self.jumped = jump > _JUMP and jump > _JUMP_COUNTS * count
        # Two sensors have noise of their own; a floating input has that of the one before it.
        self._echo_s = self._echo_s + self._window_s if echo < roughness / 2 else 0.0
        return Health.FLOATING if self._echo_s >= _ECHO_S else Health.OK

    def _is_stuck(self, high: float, low: float, samples: int) -> bool:
        if high == low == self._flat_at:
            self._flat_s += min(self._window_s, samples * _FAST_S)
        else:
            self._moved = self._moved or high != low or self._flat_at == self._flat_at
            self._flat_s, self._flat_at = 0.0, high
        return self._flat_s >= (_STUCK_S if self._moved else _NEVER_MOVED_S)
