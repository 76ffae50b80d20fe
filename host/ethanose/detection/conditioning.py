"""From samples to windows that are ready to be scored: health, warm-up and climate."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection import tuning
from ethanose.detection.decision.features import Present
from ethanose.detection.events import Health
from ethanose.detection.health.sensors import SensorHealth
from ethanose.detection.health.warm_up import WarmUp
from ethanose.detection.health.wiring import WORKING, Rails, WindowShape, shapes
from ethanose.detection.model import Conditioning
from ethanose.detection.samples import Floats, Recording, Samples, Unit
from ethanose.detection.signal.climate import Climate
from ethanose.detection.signal.windows import MEAN, Block, Windower
from ethanose.errors import EthanoseError

_ROWS = 4000  # samples at a time, so that memory stays small
_COOLING = (Health.COLD, Health.COARSE)
_UNHEATED = (*_COOLING, Health.OPEN)
_WHILE_HEATING = (Health.COLD, Health.COARSE, Health.NOISY)  # normal just after power-on


class Air(NamedTuple):
    """What is known of one window before it is scored."""

    time_s: float
    health: list[Health]
    fault: str | None  # too little is known to say `clear`
    warming: bool


class Conditioned(NamedTuple):
    airs: list[Air]
    end_s: Floats  # (k,)
    raw: Floats  # (k, sensors) mean log conductance, before the climate is taken out
    remembered: Floats  # (k, sensors) the levels that may join the past; NaN for the others
    now: Present

    @property
    def usable(self) -> NDArray[np.bool_]:
        """The windows that have enough warm sensors to be called clear."""
        return np.array([not (air.warming or air.fault) for air in self.airs], dtype=bool)


class Conditioner:
    """All that happens to a sample before the classifier. Training runs it alone.

    `usual` and `top` are the clean-air range. A sensor's is NaN where it is not known.
    """

    def __init__(self, spec: Conditioning, unit: Unit, usual: Floats, top: Floats) -> None:
        self._spec, self._unit, sensors = spec, unit, len(spec.sensors)
        self._usual: list[float] = usual.tolist()
        self._top: list[float] = top.tolist()
        self._heated = list(self._usual)  # the level that a cold sensor is far below
        self._unknown = set(np.flatnonzero(np.isnan(usual)).tolist())
        self._windower = Windower(sensors, spec.window_s, spec.sample_s)
        self._health = SensorHealth(sensors, Rails(spec.front_end, unit), spec.window_s)
        self._warm_up = WarmUp(sensors, 0 if spec.drift_line else spec.warm_up_s, spec.window_s)
        self._climate = Climate()
        self._warm_since_s = math.inf if spec.warm_up_s else -math.inf
        self._past_from_s = [math.inf] * sensors
        self._started = False  # a window has been scored

    def feed(self, samples: Samples) -> Iterator[Conditioned]:
        """The windows that these samples complete, a few hundred at a time."""
        for start in range(0, len(samples), _ROWS):
            piece = samples if len(samples) <= _ROWS else samples[start : start + _ROWS]
            if block := self._windower.cut(piece):
                yield self._condition(block)

    def _condition(self, block: Block) -> Conditioned:
        spec, values = self._spec, np.concatenate((block.before, block.values))
        signal = spec.front_end.log_conductance(values, self._unit)
        stats = block.statistics(signal[2:])
        raw = stats[..., MEAN]
        extras = block.highest(block.extras)  # so that a brief dip in the supply is no fault
        columns = block.end_s.tolist(), shapes(block, signal, stats).tolist(), extras.tolist()
        airs, rows, warm_s = zip(*map(self._step, *columns), strict=True)
        remembered, levels, doubt, past_s, usual, top = np.array(rows).transpose(2, 0, 1)
        if spec.drift_line:
            values = spec.front_end.convert(block.values, self._unit, spec.unit)
            stats = block.statistics(spec.less_drift_line(block.time_s, values))
        now = Present(levels, doubt, past_s, usual, top, stats, np.array(warm_s))
        return Conditioned(list(airs), block.end_s, raw, remembered, now)

    def _step(
        self, time_s: float, fields: list[list[float]], extras: list[float]
    ) -> tuple[Air, list[tuple[float, ...]], float]:
        spec, warm_up, (temperature_c, humidity_pct, supply_v) = self._spec, self._warm_up, extras
        all_cold = not self._started and len(warm_up.since_s) == len(fields)
        starting = all_cold or time_s <= spec.window_s
        self._climate.step(temperature_c, humidity_pct, spec.window_s, starting)
        window = list(map(WindowShape._make, fields))
        health, fault, believed = self._check(time_s, window, supply_v)
        levels = {i: window[i].level + self._climate.offset for i in believed}
        to_fall = warm_up.step(time_s, levels, [wire.jitter for wire in self._health.wires])
        waited = time_s - (spec.window_s if spec.drift_line else 0) >= spec.warm_up_s
        if waited and not self._started and (to_fall or levels.keys() - warm_up.since_s.keys()):
            self._started = True
            self._doubt_loner({i: x - to_fall.get(i, 0.0) for i, x in levels.items()})
        ready = sum(i not in warm_up.since_s for i in levels)
        warming = not waited or ready < len(window) - len(window) // 3
        if warming and not fault:
            self._warm_since_s = math.inf if spec.warm_up_s else -math.inf
        elif not warming:
            self._warm_since_s = min(self._warm_since_s, time_s)

        every = [levels.get(i, math.nan) for i in range(len(window))]
        rows = [self._row(i, time_s, x, to_fall.get(i), waited) for i, x in enumerate(every)]
        return Air(time_s, health, fault, warming), rows, max(time_s - self._warm_since_s, 0.0)

    def _row(
        self, sensor: int, time_s: float, level: float, to_fall: float | None, waited: bool
    ) -> tuple[float, ...]:
        """The level to remember, then the sensor's first five fields of `Present`."""
        remembered = past_s = math.nan
        warm = sensor not in self._warm_up.since_s
        if warm and level == level:
            if sensor in self._unknown:
                self._stand_in(sensor, level, time_s)
            self._past_from_s[sensor] = min(self._past_from_s[sensor], time_s)
            remembered, past_s = level, time_s - self._past_from_s[sensor]
        # During the warm-up surge a sensor is still scored, less what it has yet to fall.
        scored = level if waited and (warm or to_fall is not None) else math.nan
        doubt = 2 * self._health.wires[sensor].jitter + 1.5 * (to_fall or 0.0)
        return remembered, scored, doubt, past_s, self._usual[sensor], self._top[sensor]

    def _check(
        self, time_s: float, window: list[WindowShape], supply_v: float
    ) -> tuple[list[Health], str | None, list[int]]:
        """Each sensor's health, the fault if there is one, and the sensors that are believed."""
        spec = self._spec
        error = abs(supply_v / spec.front_end.supply_v - 1)  # NaN where it is not measured
        health = self._health.check(window, self._heated, error <= tuning.SUPPLY_TOLERANCE)
        for i, each in enumerate(health):
            if each in _UNHEATED or error > tuning.SUPPLY_TOLERANCE:
                self._warm_up.cool(i, time_s if self._started else 0.0)
            if each in _COOLING:  # forget its past, or its cooling would look like a draught
                self._past_from_s[i] = math.inf
        if error > tuning.SUPPLY_TOLERANCE:
            cause = f"the reference channel reads {supply_v:.1f} V: check the supply and the chip"
            return health, cause, []
        believed = [i for i, each in enumerate(health) if each in WORKING]
        if time_s < spec.warm_up_s:
            health = [Health.OK if each in _WHILE_HEATING else each for each in health]
        if fault := self._health.fault(health):  # then noisy sensors are better than none
            believed += [i for i, each in enumerate(health) if each is Health.NOISY]
        return health, fault, believed

    def _stand_in(self, sensor: int, level: float, time_s: float) -> None:
        """Until a sensor's clean air is known, use its highest level of the first minutes."""
        if self._usual[sensor] != self._usual[sensor]:
            self._heated[sensor] = level
        if not level <= self._usual[sensor]:
            self._usual[sensor] = level
            self._top[sensor] = level + tuning.REACH * 1.5 * tuning.DAY_SPREAD
        if time_s - self._warm_since_s > tuning.RISING_S:
            self._unknown.remove(sensor)

    def _doubt_loner(self, levels: dict[int, float]) -> None:
        """Vapour lifts every sensor. One that starts far above the rest is new or miswired, so
        its range is set aside for this drive."""
        usual, top = self._usual, self._top
        over = sorted((x - usual[i], i) for i, x in levels.items() if usual[i] == usual[i])
        if len(over) >= 3:
            (second, other), (first, leader) = over[-2:]
            if first - second > tuning.OWN_DAY and levels[other] < top[other] - tuning.RELEASE:
                usual[leader] = top[leader] = math.nan
                self._unknown.add(leader)


def check_range(spec: Conditioning, recording: Recording) -> None:
    """Refuse a recording from another converter, which would be scored as strong vapour."""
    top = {"counts": spec.front_end.top_count, "v": spec.front_end.supply_v * 1.1}
    over = np.count_nonzero(recording.samples.values > top.get(recording.unit, np.inf))
    if over > len(recording.samples) / 100:  # fewer are glitches, which the health checks catch
        raise EthanoseError(
            f"{recording.name}: reads above {top[recording.unit]:g} {recording.unit}, the "
            "converter's full scale; rescale it with `ethanose import --bits` or `--unit`"
        )
