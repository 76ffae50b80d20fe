"""The drift line: fitted as the drive goes, on air judged clean, and held through vapour.

Everything here is in log conductance, where a sensor's gain and load resistor are an offset and
0.1 is about 10%. The classifier has no say in it, so features do not depend on the model.
"""

import math
from dataclasses import dataclass
from statistics import median

from ethanose.detection.baseline.clean_air import CleanAir, Memory
from ethanose.detection.baseline.exposure import Draught, Exposure, Levels, continues

GATE = 0.14  # further above the line than this, air is not clean: weather's steps reach 0.1
_RELEASE = 0.1
_LEVEL_S, _SLOPE_S = 25.0, 120.0  # how much of the past the line's level and slope remember
# A second. Rises are limited to what a cabin's heater can do; vapour arrives faster.
_RISE, _STEEPEST, _FALL = 0.03 / 60, 0.04 / 60, 0.1 / 60
_CREEP = 0.15 / 3600  # a second: a rise this slow is drift, however far it goes
_UNEVEN = 0.25  # weather does not lift one sensor this far above the others
WEATHER = 0.55  # the most that warming and damp add: -10 to 30 C is 0.54 on the datasheet
_COMPENSATED_WEATHER = 0.35
_DIP, _DEEPEST_DIP = 0.06, 0.35  # an open window takes 26% off
_REBOUND_S = 400.0
_BEYOND_RANGE = 0.5  # how far a drive may carry the line above the many-day range
_TEACHES_AFTER_S = 300.0


@dataclass(slots=True)
class Line:
    level: float
    anchor: float  # where the level would be without its recent rises
    slope: float = 0.0  # a second
    dipped: float = 0.0  # fallen suddenly, so the sensor may come back up by as much
    rebound: float = 0.0  # the same, for a draught that may have hidden an exposure's tail


def _weather(compensated: bool) -> float:
    return _COMPENSATED_WEATHER if compensated else WEATHER


class Baseline:
    def __init__(self, calibration: CleanAir, memory: Memory | None) -> None:
        if memory is None or memory.calibration != calibration:
            memory = Memory(calibration, calibration, memory.exposure if memory else {})
        self._memory = memory
        self.clean_air = memory.clean_air
        self.centre, self.highest = self.clean_air.centre, self.clean_air.limits(+1)
        self.lines: dict[int, Line] = {}
        self.guessed = False  # the drive began in vapour, so the line is only an upper bound
        self._exposure: Exposure | None = None
        self._draught = Draught()
        self._tainted = False
        self._clean_s = 0.0

    @property
    def memory(self) -> Memory:
        if not self.lines:
            return self._memory
        excess = self._exposure.excess if self._exposure and not self.guessed else {}
        exposure = {i: (self.lines[i].level, e) for i, e in excess.items()}
        return Memory(self._memory.calibration, self.clean_air, exposure)

    @property
    def held(self) -> bool:
        return self._exposure is not None

    def bound(self, sensor: int) -> float:
        """The highest that its clean air could read after a warm-up."""
        return self.lines[sensor].level + GATE if sensor in self.lines else self.highest[sensor]

    def above_range(self, levels: Levels) -> bool:
        return any(level > self.highest[i] + GATE for i, level in levels.items())

    def begin(self, levels: Levels, lowest: Levels) -> None:
        """Start each line at the lowest its sensor has read, within what clean air can read."""
        remembered = {i: pair for i, pair in self._memory.exposure.items() if i in levels}
        excess = {i: levels[i] - level for i, (level, _) in remembered.items()}
        if continues(excess, {i: before for i, (_, before) in remembered.items()}):
            lowest = lowest | {i: level for i, (level, _) in remembered.items()}
        self.guessed = self.above_range({i: lowest[i] for i in levels})
        for i in levels:
            self.seed(i, lowest[i])
        self._draught = Draught(median(self._excess(levels).values()) if levels else 0.0)

    def seed(self, sensor: int, level: float) -> None:
        level = min(level, self.highest[sensor])
        self.lines[sensor] = Line(level, level)

    def shift(self, by: float) -> None:
        for line in self.lines.values():
            line.level += by
            line.anchor += by

    def catch_up(self, levels: Levels, blind_s: float) -> None:
        """Allow for the weather that the line would have followed while it saw nothing."""
        if self._exposure is None:
            common = median(level - self.lines[i].level for i, level in levels.items())
            self.shift(min(max(common, 0.0), (_RISE + _STEEPEST) * blind_s, WEATHER))

    def step(self, time_s: float, levels: Levels, elapsed_s: float, compensated: bool) -> Levels:
        """Each sensor's excess over its line; then the line learns, if the air is clean."""
        if len(levels) == len(self.lines):
            return self._step(time_s, levels, elapsed_s, compensated)
        before = {i: self.lines[i].level for i in levels}
        excess = self._step(time_s, levels, elapsed_s, compensated)
        moved = median(self.lines[i].level - was for i, was in before.items())
        for i in self.lines.keys() - levels.keys():  # a lost sensor is in the same weather
            self.lines[i].level += moved
            self.lines[i].anchor = self.lines[i].level
        return excess

    def _step(self, time_s: float, levels: Levels, elapsed_s: float, compensated: bool) -> Levels:
        was_held = self.held
        if not was_held:
            self._recover_from_dip(levels)
        excess = self._excess(levels)
        if not was_held:
            excess = self._watch_for_vapour(time_s, levels, excess, compensated)
        held = self.held
        if self._draught.explains(excess, elapsed_s, held and not was_held) and held:
            common = median(excess.values())
            if self._draught.over:
                self._exposure = None
                for i, level in levels.items():
                    self.lines[i] = Line(level, level)
            return {i: each - common for i, each in excess.items()}
        if self._exposure is not None:
            self._tainted = True
            if max(excess.values()) < _RELEASE:
                for i in levels:
                    self.lines[i].rebound = min(self._exposure.leftover(i), _DEEPEST_DIP)
                self._exposure = None
            elif self._exposure.aired(time_s, excess, elapsed_s, _weather(compensated)):
                self._exposure = None
                for i, level in levels.items():
                    self.lines[i] = Line(level, level, rebound=_DEEPEST_DIP / 2)
                return self._excess(levels)
        if self.guessed:
            self._fall_at_once(levels)
        if self._exposure is None:
            self._follow(levels, elapsed_s)
            self._teach(levels, elapsed_s)
        return excess

    def _excess(self, levels: Levels) -> Levels:
        lines = self.lines
        return {i: level - lines[i].level for i, level in levels.items()}

    def _recover_from_dip(self, levels: Levels) -> None:
        """Sensors that come back together from a dip are not smelling vapour."""
        owed = [i for i in levels if self.lines[i].dipped + self.lines[i].rebound > _DIP]
        if not owed:
            return
        excess = self._excess(levels)
        together = 1.25 * median(excess.values())
        for i in owed:
            line = self.lines[i]
            back = max(min(excess[i], together, line.dipped + line.rebound), 0.0)
            line.level += back
            line.rebound -= max(back - line.dipped, 0.0)
            line.dipped = max(line.dipped - back, 0.0)

    def _watch_for_vapour(
        self, time_s: float, levels: Levels, excess: Levels, compensated: bool
    ) -> Levels:
        lines = [self.lines[i] for i in levels]
        risen = [x - line.anchor for line, x in zip(lines, levels.values(), strict=True)]
        most, common = max(risen), median(risen)
        uneven = most - max(common, 0.0)
        expected = 0.0
        too_far = most + max(uneven - 0.1, 0.0) > _weather(compensated) + 0.05
        if (too_far or uneven > _UNEVEN) and max(excess.values()) <= GATE:
            # More than weather explains: what the line followed may have been vapour too.
            expected = median(line.level - line.anchor for line in lines)
            for line in lines:
                line.level = min(line.level, line.anchor)
            excess = self._excess(levels)
        if max(excess.values()) > GATE:
            expected += median(line.slope * 300 + line.dipped for line in lines)
            self._exposure = Exposure(time_s, excess, expected)
        return excess

    def _fall_at_once(self, levels: Levels) -> None:
        for i, level in levels.items():
            line = self.lines[i]
            if level < line.level - _DIP:
                line.dipped = min(line.dipped + line.level - level, _DEEPEST_DIP)
                line.level = level

    def _follow(self, levels: Levels, elapsed_s: float) -> None:
        gain = 1 - math.exp(-elapsed_s / _LEVEL_S)
        slope_gain = 1 - math.exp(-elapsed_s / _SLOPE_S)
        kept = max(1 - elapsed_s / _REBOUND_S, 0.0)
        for i, level in levels.items():
            line = self.lines[i]
            error = level - line.level
            move = gain * error + (1 - gain) * line.slope * elapsed_s
            if move > 0:
                full = line.level >= self.highest[i] + _BEYOND_RANGE
                move = 0.0 if full else min(move, (_RISE + line.slope) * elapsed_s)
            else:
                move = max(move, -_FALL * elapsed_s)
            line.level += move
            slope = line.slope + slope_gain * (move / elapsed_s - line.slope)
            line.slope = min(slope, _STEEPEST) if slope > 0 else 0.0
            if error < -_DIP or line.dipped or line.rebound > _DIP:
                line.dipped = min(max(line.dipped - move, 0.0), _DEEPEST_DIP)
            line.rebound *= kept
            line.anchor = min(line.anchor + _CREEP * elapsed_s, line.level + line.dipped)

    def _teach(self, levels: Levels, elapsed_s: float) -> None:
        """A drive that begins with minutes of clean air teaches the many-day range, once."""
        self._clean_s += elapsed_s
        if self._clean_s >= _TEACHES_AFTER_S:
            self.guessed = False
            if not self._tainted:
                self.clean_air = self.clean_air.after_drive(levels, self._memory.calibration)
                self._tainted = True
