"""Judges the sensors together, and says when too few of them are left."""

from collections import Counter

from ethanose.detection import tuning
from ethanose.detection.events import Health
from ethanose.detection.health.wiring import WORKING, Rails, WindowShape, Wire
from ethanose.detection.signal.windows import median


class SensorHealth:
    def __init__(self, sensors: int, rails: Rails, window_s: float) -> None:
        self.wires = [Wire(rails, window_s) for _ in range(sensors)]
        self._top, self._may_lose = rails.top, sensors // 3
        self._stepped_from: dict[int, float] = {}  # a sensor's lead over the rest before its step

    def check(self, shapes: list[WindowShape], usual: list[float], supplied: bool) -> list[Health]:
        """`usual` is each sensor's clean level. `supplied`: the reference channel reads right."""
        wires = self.wires
        pairs = zip(wires, shapes, strict=True)
        rose = any(wire.level + tuning.STEP < shape.high < self._top for wire, shape in pairs)
        health = [w.check(s, u, rose) for w, s, u in zip(wires, shapes, usual, strict=True)]
        if supplied and all(each is Health.SHORTED for each in health):
            return [Health.SATURATED] * len(health)  # the chip works, so this is vapour
        if self._may_lose:  # fewer than three sensors cannot outvote one another
            self._compare(health)
        return health

    def _compare(self, health: list[Health]) -> None:
        wires = self.wires
        working = [i for i, each in enumerate(health) if each is Health.OK]
        if all(w.never_moved or w.stuck_share * len(wires) >= 1 for w in wires):  # a frozen chip
            health[:] = [Health.STUCK if each is Health.OK else each for each in health]
        for i in working:
            if wires[i].stepped or i in self._stepped_from:
                self._follow_step(i, [wires[j] for j in working if not wires[j].stepped])
            if i in self._stepped_from or wires[i].echoes(wires[i - 1]):
                health[i] = Health.FLOATING

    def _follow_step(self, sensor: int, steady: list[Wire]) -> None:
        """A sensor that steps while the others rest has come loose, until it agrees again."""
        wire = self.wires[sensor]
        others = [each for each in steady if each is not wire and each.before == each.before]
        if len(others) < len(self.wires) - self._may_lose:
            return
        now, before = median(o.level for o in others), median(o.before for o in others)
        if sensor in self._stepped_from:
            if abs(wire.level - now - self._stepped_from[sensor]) < tuning.STEP / 2:
                del self._stepped_from[sensor]
        elif max(abs(o.level - o.before) for o in others) < tuning.SETTLED:
            self._stepped_from[sensor] = wire.before - before

    def fault(self, health: list[Health]) -> str | None:
        """Why the cabin cannot be called clear, if more than a third of the sensors are lost."""
        lost = [each for each in health if each not in WORKING]
        if len(lost) <= self._may_lose:
            return None
        causes = ", ".join(f"{count} {cause}" for cause, count in Counter(lost).most_common())
        return f"{len(lost)} of {len(health)} sensors are lost ({causes})"
