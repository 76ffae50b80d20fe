"""Judges each sensor by its signal. Every check rests on something no healthy sensor has shown."""

import math
from typing import NamedTuple

import numpy as np

from ethanose.detection import tuning
from ethanose.detection.events import Health
from ethanose.detection.samples import Floats, Unit
from ethanose.detection.signal.frontend import FrontEnd
from ethanose.detection.signal.windows import MAX, MEAN, MIN, Block

WORKING = (Health.OK, Health.SATURATED)


class WindowShape(NamedTuple):
    """One sensor in one window, in log conductance. The last four are means over its samples."""

    level: float
    high: float
    low: float
    jump: float  # the largest step between two samples
    travel: float  # the size of a step
    jitter: float  # the part of a step that the next one takes back, which vapour does not do
    unlike_last: float  # how far a step differs from that of the channel read before this one
    unlike_other: float  # and from that of the channel before that


def shapes(block: Block, signal: Floats, stats: Floats) -> Floats:
    """(windows, sensors, fields of a WindowShape). `signal` starts two rows before the block."""
    steps = signal[1:] - signal[:-1]
    steps[np.isnan(steps)] = 0.0
    earlier, step, sensors = steps[:-1], steps[1:], steps.shape[1]
    ring = np.concatenate((step, step, step), axis=1)
    last, other = ring[:, 2 * sensors - 1 : -1], ring[:, 2 * sensors - 2 : -2]
    terms = np.abs((step, earlier, step - last, step - other))
    terms[1] = np.minimum(terms[0], terms[1]) * (step * earlier < 0)
    terms *= block.interval_s[:, None] <= tuning.FAST_SAMPLE_S
    jump = np.maximum.reduceat(terms[0], block.starts)
    means = np.add.reduceat(terms, block.starts, axis=1) / block.sizes[:, None]
    heads = stats[..., MEAN], stats[..., MAX], stats[..., MIN], jump
    return np.concatenate((heads, means)).transpose(1, 2, 0)


class Rails:
    """The levels at the ends of the converter's range. For kilo-ohms, the ends are not known."""

    def __init__(self, front_end: FrontEnd, unit: Unit) -> None:
        self.bottom = self.coarse = -math.log(1e6)
        self.top, self._load = -math.log(1e-3), math.log(front_end.effective_load_kohm)
        self.count_share = front_end.count_v / front_end.supply_v
        if unit != "kohm":
            full = min(front_end.top_count, 1 / self.count_share)
            counts = np.array([tuning.OPEN_COUNTS, tuning.COARSE_COUNTS, 0.99 * full])
            levels = front_end.log_conductance(counts, "counts")
            self.bottom, self.coarse, self.top = levels.tolist()

    def share(self, change: float, level: float) -> float:
        """A small change of level, as a share of the supply voltage."""
        return change / (2 + 2 * math.cosh(level + self._load))


class Wire:
    """What is remembered of one sensor's signal."""

    def __init__(self, rails: Rails, window_s: float) -> None:
        self._rails, self._window_s = rails, window_s
        self._least_gain, self._windows = -math.expm1(-window_s / tuning.JITTER_MEMORY_S), 0
        self.jitter = self._travel = self._unlike_last = self._unlike_other = 0.0
        self.level = self.before = self._flat_at = math.nan  # this window's mean, and the last's
        self.stuck_share = 0.0  # how much of the time after which it counts as stuck has passed
        self.stepped = False  # it moved in one sample, as only a wire can
        self._shorted = self._noisy = self._sound = False

    def check(self, shape: WindowShape, usual: float, others_rose: bool) -> Health:
        health = self._check(shape, others_rose)
        if health is Health.OK and shape.level < usual - tuning.COLD:
            health = Health.COLD
        # The step by which a sensor comes back from a fault is not another fault.
        self.stepped &= self._sound
        self._sound = health is Health.OK
        return health

    def _check(self, shape: WindowShape, others_rose: bool) -> Health:
        rails, self.before, self.level, self.stepped = self._rails, self.level, shape.level, False
        if shape.level != shape.level:
            return Health.MISSING
        if shape.high >= rails.top:
            # Vapour needs more than one sample to get there, or else stirs the other sensors too.
            at_once = shape.jump > rails.top - self.before - tuning.STEP > tuning.STEP
            self._shorted |= self.before != self.before or (at_once and not others_rose)
            return Health.SHORTED if self._shorted else Health.SATURATED
        if self._shorted:  # this window holds the way down
            self._shorted = False
            return Health.SHORTED
        if shape.low <= rails.bottom:
            return Health.OPEN
        if shape.level < rails.coarse:
            return Health.COARSE
        if shape.high == shape.low == self._flat_at:
            lively = rails.share(self._travel, shape.level) > rails.count_share
            limit_s = tuning.STUCK_S if lively else tuning.QUIET_STUCK_S
            self.stuck_share += self._window_s / limit_s
            return Health.STUCK if self.stuck_share >= 1 else Health.OK
        self.stuck_share, self._flat_at = 0.0, shape.high
        return self._check_noise(shape)

    def _check_noise(self, shape: WindowShape) -> Health:
        moved = max(shape.high, self.before) - min(shape.low, self.before)
        beyond_noise = tuning.STEP + 8 * max(self.jitter, shape.jitter)
        self.stepped = shape.jump > max(beyond_noise, 0.8 * moved)
        self._windows += 1
        gain = max(self._least_gain, 1 / self._windows)
        self.jitter += gain * (shape.jitter - self.jitter)
        self._travel += gain * (shape.travel - self._travel)
        self._unlike_last += gain * (shape.unlike_last - self._unlike_last)
        self._unlike_other += gain * (shape.unlike_other - self._unlike_other)
        noise = self._rails.share(self.jitter, shape.level) / tuning.NOISY_SHARE
        self._noisy = noise > (0.6 if self._noisy else 1.0)  # so that it does not come and go
        return Health.NOISY if self._noisy else Health.OK

    @property
    def never_moved(self) -> bool:
        return self._windows == 1 and self.stuck_share * tuning.QUIET_STUCK_S >= tuning.FROZEN_S

    def echoes(self, neighbour: "Wire") -> bool:
        """Whether it copies the channel read before it. Ripple is shared by a third one too."""
        # Noise alone makes steps of twice its jitter. A shared rise in vapour does not count.
        alike = self._unlike_last < tuning.ECHO_SHARE * min(2 * self.jitter, self._unlike_other)
        heard = self._windows * self._window_s >= tuning.JITTER_MEMORY_S / 2
        return heard and alike and abs(self.level - neighbour.level) < tuning.STEP
