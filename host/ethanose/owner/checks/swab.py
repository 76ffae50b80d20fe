"""The swab test, which checks with an alcohol wipe that every sensor still responds."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ethanose.cures import SENSOR_AILMENTS
from ethanose.detection import Health, State
from ethanose.detection.health.wiring import WORKING
from ethanose.modelfile import load_model
from ethanose.owner.findings import Finding, Grade
from ethanose.owner.panel import Ratios, minutes, panel, times
from ethanose.owner.probe import probing
from ethanose.unit.sensor_socket import Tick
from ethanose.unit.settings import Settings

ANSWER_RATIO = 2.0  # more than weather can do; a wipe should give many times this
WIPE_S, SETTLE_S = 300.0, 900.0
# While the wipe is at one sensor, the detector may suspect a loose wire there, or that the others
# do not respond. Neither counts against a sensor here.
_WIRED = (*WORKING, Health.FLOATING, Health.UNRESPONSIVE)
# An unconnected input copies most of the count before it, and exceeds that only by noise.
_ECHO_LEAST, _ECHO_NOISE_COUNTS = 0.88, 10.0
_REPORT_S = 15.0  # for the unit to note the date and deliver its alert


def swab_test(
    settings: Settings, typed: Callable[[], str], source: str | None = None
) -> list[Finding]:
    """Guide the owner with a wipe. The unit notes the date if each sensor answers and it alerts."""
    with (
        probing(settings, load_model(settings.model), source) as probe,
        panel("Swab test", "Q gives up", probe.front_end) as show,
    ):
        link, ticks, ratios = probe.unit(), probe.ticks, Ratios(probe.front_end)

        def follow(limit_s: float, keys: Callable[[], str] = typed) -> Iterator[tuple[Tick, str]]:
            end_s = math.inf
            for tick in ticks:
                end_s = min(end_s, tick.time_s + limit_s)
                ratios.add(tick)
                yield tick, f"{minutes(max(end_s - tick.time_s, 0))} left"
                if tick.time_s >= end_s or "q" in keys().lower():
                    return

        for tick, left in follow(SETTLE_S):
            if tick.state.state is State.CLEAR and ratios.ready:
                break
            show(tick, [""] * len(tick.state.sensors), left, _WAITING[tick.state.state])
        else:
            why = tick.state.fault or f"the state is {tick.state.state}"
            return [Finding("swab", Grade.FAIL, f"not begun: {why}; the test needs clean air")]

        link.declare_test()
        ratios.hold()
        wipe = _Wipe(len(tick.state.sensors))
        for tick, left in follow(WIPE_S):
            wipe.step(tick, ratios.now())
            if wipe.passed:
                link.report_swab()
                break
            show(tick, wipe.notes, left, wipe.instruction(tick))
        for tick, left in follow(_REPORT_S, keys=str):
            show(tick, wipe.notes, left, "Seal the wipe, take it out and air the cabin.")
    return list(wipe.findings(tick))


_WAITING = {
    State.WARMING_UP: "Keep the wipe sealed: the sensors are warming up.",
    State.CLEAR: "Keep the wipe sealed: measuring clean air.",
    State.ALCOHOL: "There is vapour already. Air the cabin, and keep the wipe sealed.",
    State.FAULT: "Mend the fault first. Keep the wipe sealed.",
}


class _Wipe:
    def __init__(self, sensors: int) -> None:
        self._peaks = np.ones(sensors)
        self._own = np.zeros(sensors, bool)  # has differed from the input before it
        self._alerted = False

    @property
    def answered(self) -> list[bool]:
        return ((self._peaks >= ANSWER_RATIO) & self._own).tolist()

    @property
    def passed(self) -> bool:
        return self._alerted and all(self.answered)

    @property
    def notes(self) -> list[str]:
        pairs = zip(self._peaks, self.answered, strict=True)
        return [times(peak) + " answered" * answered for peak, answered in pairs]

    def step(self, tick: Tick, ratios: list[float]) -> None:
        self._alerted |= tick.state.state is State.ALCOHOL
        counts = np.array(tick.reading.counts)
        before = np.roll(counts, 1)
        self._own |= (counts < _ECHO_LEAST * before) | (counts > before + _ECHO_NOISE_COUNTS)
        self._own[0] = True  # the first sensor has none before it
        wired = [sensor.health in _WIRED for sensor in tick.state.sensors]
        self._peaks = np.where(wired, np.fmax(self._peaks, ratios), 1.0)

    def instruction(self, tick: Tick) -> str:
        if not tick.state.test:
            return "Keep the wipe sealed a moment more."
        pairs = zip(tick.state.sensors, self.answered, strict=True)
        if places := ", ".join(sensor.place for sensor, answered in pairs if not answered):
            return f"Hold an open alcohol wipe 2 cm from each sensor, not touching it: {places}."
        return "Every sensor answered. Keep the wipe near one until the alert comes."

    def findings(self, tick: Tick) -> Iterator[Finding]:
        rows = zip(tick.state.sensors, self._peaks, self.answered, strict=True)
        for sensor, peak, answered in rows:
            if answered:
                message = f"its response was {peak:.1f} times clean air, or more"
            elif sensor.health not in _WIRED:
                message = str(SENSOR_AILMENTS[sensor.health])
            elif peak >= ANSWER_RATIO:
                message = str(SENSOR_AILMENTS[Health.FLOATING])
            else:
                cure = "if a fresh wipe was beside it, check its heater and wires, or replace it"
                message = f"its response was only {peak:.1f} times clean air; {cure}"
            grade = Grade.OK if answered else Grade.FAIL
            yield Finding(sensor.name, grade, f"{sensor.place}: {message}")
        if self._alerted:
            yield Finding("alert", Grade.OK, "raised as a test; check that it buzzed and arrived")
        else:
            yield Finding("alert", Grade.FAIL, "no alert was raised")
        if tick.broker_problem:
            yield Finding("broker", Grade.FAIL, tick.broker_problem)
        for fault in tick.state.faults:
            yield Finding(fault.part, Grade.FAIL, fault.message)
        if self.passed:
            yield Finding("swab", Grade.OK, "passed; the unit publishes the date")
