"""From samples to windows of conditioned signal: health, warm-up, climate and drift."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection.baseline.clean_air import Memory
from ethanose.detection.baseline.exposure import Levels
from ethanose.detection.baseline.line import GATE, Baseline
from ethanose.detection.baseline.warm_up import WarmUp
from ethanose.detection.decision.features import COLUMNS, LEVEL, shifted
from ethanose.detection.events import Health
from ethanose.detection.health import wiring
from ethanose.detection.health.comparison import Comparison
from ethanose.detection.health.wiring import WORKING, Rails, WindowShape, Wire
from ethanose.detection.model import Conditioning
from ethanose.detection.samples import Floats, Recording, Samples, Unit
from ethanose.detection.signal.climate import Climate
from ethanose.detection.signal.windows import MEAN, STATISTICS, Block, Windower
from ethanose.errors import EthanoseError

_ROWS = 10_000
_SUPPLY_TOLERANCE = 0.12
_NOISE = 0.03  # a window's extremes lie about this far from its mean
_COOLS_S = 10.0  # without heat for this long, a sensor surges again
_HEATS_S, _HEATING = 30.0, (Health.COLD, Health.COARSE, Health.NOISY)  # normal after power-on
_UNHEATED = (Health.OPEN, Health.COLD, Health.COARSE)


class Air(NamedTuple):
    """What is known of one window before it is scored."""

    time_s: float
    health: list[Health]
    fault: str | None  # too little is known to say `clear`
    warming: bool
    excess: Levels  # over the baseline, for the sensors that can be believed
    offset: float  # the climate's, already in `excess`
    held: bool = False  # the air has not come back to the baseline


class Conditioned(NamedTuple):
    airs: list[Air]
    levels: Floats  # (k, sensors) mean log conductance
    excess: Floats  # (k, sensors) NaN where a sensor is not believed
    stats: Floats  # (k, sensors, columns) of the conditioned signal; see `features`

    @property
    def end_s(self) -> Floats:
        return np.array([air.time_s for air in self.airs])

    @property
    def usable(self) -> NDArray[np.bool_]:
        """The windows that can be scored, and have enough sensors to be called clear."""
        return np.array([bool(air.excess) and not air.fault for air in self.airs], dtype=bool)


class Conditioner:
    """All that happens to a sample before the classifier. Training runs it alone."""

    def __init__(
        self, spec: Conditioning, unit: Unit, memory: Memory | None = None, calibrated: bool = True
    ) -> None:
        self._spec, self._unit, self._calibrated = spec, unit, calibrated
        self._doubt: str | None = None
        sensors = len(spec.sensors)
        self._windower = Windower(sensors, spec.window_s, spec.sample_s)
        self._rails = Rails(spec.front_end, unit)
        self._wires = [Wire(self._rails, spec.window_s) for _ in range(sensors)]
        self._climate = Climate()
        self.baseline = Baseline(spec.clean_air, memory)
        self._centre = np.array(self.baseline.centre)
        self._comparison = Comparison(sensors, spec.window_s, self.baseline)
        self._warm_up = self._new_warm_up(0.0)
        self._lowest: Levels = {}
        self._seen_s: float | None = None  # the last window that the baseline saw
        self._unheated_s = 0.0

    def feed(self, samples: Samples) -> Iterator[Conditioned]:
        """The windows that these samples complete, in pieces so that memory stays small."""
        for start in range(0, len(samples), _ROWS):
            piece = samples if len(samples) <= _ROWS else samples[start : start + _ROWS]
            if block := self._windower.cut(piece):
                yield self._condition(block)

    def _condition(self, block: Block) -> Conditioned:
        signal = self._spec.front_end.log_conductance(
            np.concatenate((block.before, block.values)), self._unit
        )
        stats = block.statistics(signal[1:])
        readings = wiring.read(block, signal, stats, self._rails)
        extras = block.highest(block.extras)  # so a brief dip in the supply is no fault
        columns = block.end_s.tolist(), block.sizes.tolist(), readings.tolist(), extras.tolist()
        airs = list(map(self._step, *columns))
        sensors = range(len(self._wires))
        excess = np.array([[air.excess.get(i, math.nan) for i in sensors] for air in airs])
        levels = stats[..., MEAN]
        if self._spec.drift_line is None:
            stats = shifted(np.concatenate((stats, stats[..., :1]), axis=2), excess)
            stats[..., LEVEL] = levels - self._centre + [[air.offset] for air in airs]
            return Conditioned(airs, levels, excess, stats)
        return Conditioned(airs, levels, excess, block.statistics(self._less_fixed_line(block)))

    def _less_fixed_line(self, block: Block) -> Floats:
        values = self._spec.front_end.convert(block.values, self._unit, self._spec.unit)
        return self._spec.less_drift_line(block.time_s, values)

    def _new_warm_up(self, start_s: float) -> WarmUp | None:
        spec = self._spec
        settles = spec.warm_up_s > 0 and spec.drift_line is None
        return WarmUp(start_s, spec.warm_up_s, spec.window_s) if settles else None

    def _step(self, time_s: float, size: int, rows: list[list[float]], extras: list[float]) -> Air:
        spec, baseline = self._spec, self.baseline
        temperature_c, humidity_pct, supply_v = extras
        if jump := self._climate.step(temperature_c, humidity_pct, spec.window_s):
            baseline.shift(jump)
            self._lowest = {}
        offset = self._climate.offset
        readings = list(map(WindowShape._make, rows))
        health = [w.check(readings[i], size, rows[i - 1][0]) for i, w in enumerate(self._wires)]
        every = [each.level + offset for each in readings]

        supply_error = abs(supply_v / spec.front_end.supply_v - 1)  # NaN where it is not fitted
        if supply_error > _SUPPLY_TOLERANCE:
            self._note_heat(time_s, unheated=True)
            cause = f"the reference channel reads {supply_v:.1f} V: check the supply and the chip"
            return Air(time_s, health, cause, False, {}, offset)
        if supply_error <= _SUPPLY_TOLERANCE and Health.SHORTED in health:
            self._vouch(health, every)
        self._comparison.review(time_s, health, every, self._wires)
        self._note_heat(time_s, sum(map(health.count, _UNHEATED)) > len(health) / 2)

        levels = {i: every[i] for i, each in enumerate(health) if each in WORKING}
        dropped = spec.drift_line is not None and time_s - spec.window_s < spec.warm_up_s
        warming = dropped or (bool(levels) and self._is_warming(time_s, levels, readings, health))
        if time_s <= min(spec.warm_up_s, _HEATS_S):
            health, warming = [Health.OK if h in _HEATING else h for h in health], True
        fault = self._fault(health)
        if len(baseline.lines) < len(health):
            levels = {i: x for i, x in levels.items() if i in baseline.lines}
        if warming or not levels:
            return Air(time_s, health, fault, warming, {}, offset)
        if self._seen_s is not None and time_s - self._seen_s > 1.5 * spec.window_s:
            baseline.catch_up(levels, time_s - self._seen_s - spec.window_s)
        self._seen_s = time_s
        excess = baseline.step(time_s, levels, spec.window_s, self._climate.known)
        held = baseline.held and spec.drift_line is None
        return Air(time_s, health, fault or self._doubt, False, excess, offset, held)

    def _vouch(self, health: list[Health], levels: list[float]) -> None:
        """With the chip known to work, full scale is vapour if most sensors smell it."""
        above = [x - top for x, top in zip(levels, self.baseline.highest, strict=True) if x == x]
        if median(above) > GATE:
            health[:] = [Health.SATURATED if each is Health.SHORTED else each for each in health]

    def _note_heat(self, time_s: float, unheated: bool) -> None:
        self._unheated_s = self._unheated_s + self._spec.window_s if unheated else 0.0
        if self._unheated_s >= _COOLS_S:
            self._warm_up, self._lowest = self._new_warm_up(time_s), {}

    def _is_warming(
        self, time_s: float, levels: Levels, readings: list[WindowShape], health: list[Health]
    ) -> bool:
        """Wait out the surge, then start the baseline."""
        warm_up, baseline, offset = self._warm_up, self.baseline, self._climate.offset
        if warm_up is None and baseline.lines:
            return False
        if warm_up is None:
            lowest = {i: min(x, readings[i].low + offset + _NOISE) for i, x in levels.items()}
        else:
            # A window's top rides out a dip in the supply.
            tops = {i: max(x, readings[i].high + offset - _NOISE) for i, x in levels.items()}
            earlier = self._lowest if time_s > warm_up.earliest_s else {}
            lowest = self._lowest = {i: min(x, earlier.get(i, x)) for i, x in tops.items()}
            vapour = {i: x - baseline.bound(i) - GATE for i, x in levels.items()}
            if not warm_up.over(time_s, tops, vapour if self._calibrated else {}):
                return True
            self._warm_up = None
        if not baseline.lines:
            self._begin(time_s, levels, lowest, health)
        return False

    def _begin(self, time_s: float, levels: Levels, lowest: Levels, health: list[Health]) -> None:
        baseline = self.baseline
        if self._calibrated:
            self._comparison.doubt_loner(time_s, health, lowest)
        elif baseline.above_range(lowest):
            # Vapour, or only sensors unlike the model's: watch for rises, but vouch for nothing.
            self._doubt = "these sensors read above the model's range: run `ethanose calibrate`"
            baseline.highest = [math.inf] * len(health)
        believed = {i: x for i, x in levels.items() if health[i] in WORKING}
        baseline.begin(believed, lowest)

    def _fault(self, health: list[Health]) -> str | None:
        lost = [each for each in health if each not in WORKING]
        if len(lost) <= self._comparison.may_lose:
            return None
        causes = ", ".join(f"{count} {cause}" for cause, count in Counter(lost).most_common())
        return f"{len(lost)} of {len(health)} sensors are lost ({causes})"


def check_range(spec: Conditioning, recording: Recording) -> None:
    """Refuse a recording from another converter, which would be scored as strong vapour."""
    top = {"counts": spec.front_end.top_count, "v": spec.front_end.supply_v * 1.1}
    over = np.count_nonzero(recording.samples.values > top.get(recording.unit, np.inf))
    if over > len(recording.samples) / 100:  # fewer are glitches, which the health checks catch
        raise EthanoseError(
            f"{recording.name}: reads above {top[recording.unit]:g} {recording.unit}, the "
            "converter's full scale; rescale it with `ethanose import --bits` or `--unit`"
        )


def condition(spec: Conditioning, recording: Recording) -> Conditioned:
    """A whole recording, as a unit with no memory would condition it."""
    check_range(spec, recording)
    pieces = list(Conditioner(spec, recording.unit).feed(recording.samples))
    none = np.empty((0, len(spec.sensors), len(STATISTICS if spec.drift_line else COLUMNS)))
    return Conditioned(
        [air for piece in pieces for air in piece.airs],
        np.concatenate([none[..., MEAN], *(piece.levels for piece in pieces)]),
        np.concatenate([none[..., MEAN], *(piece.excess for piece in pieces)]),
        np.concatenate([none, *(piece.stats for piece in pieces)]),
    )
