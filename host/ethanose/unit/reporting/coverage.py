"""How much of a drive the unit could watch, and why it could not watch the rest."""

from collections import defaultdict

from msgspec.structs import replace

from ethanose.detection import Health, State, Window
from ethanose.detection.health.wiring import WORKING
from ethanose.messaging.payloads import Blind, Coverage, Sensor, SensorOutage

STALLED = "the unit took no samples"
# Every state carries the reasons, so they must stay small.
_MOST_REASONS, _REASON_CHARACTERS, _OTHER = 5, 200, "other faults"
_MOST_OUTAGES = 16


class CoverageMeter:
    """`so_far` is replaced and never changed, so any thread may read it."""

    def __init__(self, sensors: tuple[Sensor, ...]) -> None:
        self.so_far = Coverage()
        self._sensors = sensors
        self._until_s: float | None = None
        self._blind_s: defaultdict[str, float] = defaultdict(float)
        self._outages_s: defaultdict[tuple[Sensor, Health], float] = defaultdict(float)

    def add(self, window: Window, window_s: float, fault: str | None) -> None:
        passed_s = window_s if self._until_s is None else window.time_s - self._until_s
        self._until_s, span_s, so_far = window.time_s, min(passed_s, window_s), self.so_far
        if passed_s > 1.5 * window_s:
            self._go_blind(STALLED, passed_s - span_s)
        if window.state is State.FAULT:
            self._go_blind(fault or _OTHER, span_s)
        elif window.state is State.WARMING_UP:
            so_far = replace(so_far, warming_up_s=round(so_far.warming_up_s + span_s, 3))
        else:
            so_far = replace(so_far, watched_s=round(so_far.watched_s + span_s, 3))
        for sensor, health in zip(self._sensors, window.health, strict=True):
            if health not in WORKING:
                self._outages_s[sensor, health] += span_s
        blind = (Blind(reason, round(each_s, 3)) for reason, each_s in self._blind_s.items())
        self.so_far = replace(so_far, blind=tuple(blind))

    def count_restarts(self, restarts: int) -> None:
        self.so_far = replace(self.so_far, restarts=restarts)

    def outages(self) -> tuple[SensorOutage, ...]:
        """The longest first."""
        longest = sorted(self._outages_s.items(), key=lambda item: -item[1])[:_MOST_OUTAGES]
        return tuple(
            SensorOutage(sensor.name, sensor.place, health, round(duration_s, 3))
            for (sensor, health), duration_s in longest
        )

    def _go_blind(self, reason: str, duration_s: float) -> None:
        reason = reason[:_REASON_CHARACTERS]
        if reason not in self._blind_s and len(self._blind_s) >= _MOST_REASONS:
            reason = _OTHER
        self._blind_s[reason] += duration_s
