"""The part of `doctor` that listens to the sensors. The verdicts on them are the detector's."""

import math
from collections.abc import Iterable, Iterator
from statistics import geometric_mean

import numpy as np
from msgspec.structs import replace

from ethanose.cures import SENSOR_AILMENTS
from ethanose.detection import FrontEnd, Health, State
from ethanose.owner.circuits import MODULE_LOAD_KOHM, what_to_fit
from ethanose.owner.findings import Finding, Grade
from ethanose.progress import progress
from ethanose.unit.sensor_socket import Tick

JUDGED_S = 50.0  # of samples, which the detector needs to recognise a loose wire
LISTEN_S = 5.0
_DOWN_S = 8.0  # a board takes two seconds to start, and its baud rate a few more to find
_SUPPLY_TOLERANCE = 0.05
_LOST_SHARE = 0.2
# A module as bought can read so low that the detector takes it for disconnected or stuck.
_MEASURABLE = Health.OK, Health.COARSE, Health.OPEN, Health.STUCK
_LEAST_COUNTS = 2  # below this, nothing may be connected at all
_FEW_COUNTS = 30  # clean air varies from day to day, so this leaves a margin above `coarse`
_HIGH_SHARE = 0.6  # of the range; clean air above this leaves vapour little room


def sampled_s(heard: list[Tick]) -> float:
    """How long the unit had been sampling at the last tick.

    A tick's own time does not tell, because on a Pi it includes the time that the Pi took to boot.
    """
    before = heard[0].state.coverage
    before_s = before.watched_s + before.warming_up_s + before.blind_s if before else 0.0
    return before_s + heard[-1].time_s - heard[0].time_s


def listen(ticks: Iterable[Tick]) -> list[Tick]:
    """Until the detector has had time to judge each sensor, or the source is plainly down."""
    heard: list[Tick] = []
    with progress("Listening to the sensors", 100) as advance:
        shown = 0
        for tick in ticks:
            heard.append(tick)
            length_s = max(JUDGED_S - sampled_s(heard[:1]), LISTEN_S)
            so_far_s = tick.time_s - heard[0].time_s
            down = all(each.reading.fault for each in heard)
            if so_far_s >= (_DOWN_S if down else length_s):
                break
            percent = min(round(100 * so_far_s / length_s), 100)
            advance(percent - shown)
            shown = percent
    return heard


def sensor_findings(heard: list[Tick], front_end: FrontEnd) -> Iterator[Finding]:
    last = heard[-1]
    if last.reading.fault:
        yield Finding("chip", Grade.FAIL, last.reading.fault)
        yield Finding("sensors", Grade.NOTE, "not checked, since the chip gives no readings")
        return
    yield _chip(heard)
    recent = [tick.reading for tick in heard if tick.time_s >= last.time_s - LISTEN_S]
    judged = sampled_s(heard) >= JUDGED_S
    measured = {}
    counts = np.transpose([reading.counts for reading in recent])
    for sensor, count in zip(last.state.sensors, map(_median, counts), strict=True):
        message = sensor.place if math.isnan(count) else f"{sensor.place}, {count:.0f} counts"
        if sensor.health in _MEASURABLE and _LEAST_COUNTS <= count < front_end.top_count:
            measured[sensor.name] = count
            message += f", {_resistance_kohm(count, front_end):,.0f} kOhm"
        if sensor.health is not Health.OK:
            grade = Grade.WARN if sensor.health is Health.SATURATED else Grade.FAIL
            yield Finding(sensor.name, grade, f"{message}. {SENSOR_AILMENTS[sensor.health]}")
        elif judged and _never_changed(heard, last.state.sensors.index(sensor)):
            doubt = "it never changed, as a quiet sensor may not; the swab test will tell"
            yield Finding(sensor.name, Grade.NOTE, f"{message}; {doubt}")
        elif judged:
            yield Finding(sensor.name, Grade.OK, message)
        else:
            yield Finding(
                sensor.name, Grade.NOTE, f"{message}; there were too few samples to judge"
            )
    if measured and last.state.state is not State.ALCOHOL:
        yield from _resistors(measured, front_end, last.state.state is State.WARMING_UP)
    yield _air(last)
    yield _supply([reading.supply_v for reading in recent], front_end.supply_v)
    celsius, percent = last.reading.temperature_c, last.reading.humidity_pct
    if celsius is None or percent is None:
        yield Finding("climate", Grade.NOTE, "no temperature and humidity sensor; it is optional")
    elif math.isnan(celsius):
        yield Finding(
            "climate", Grade.FAIL, "the temperature sensor does not answer; check its wires"
        )
    else:
        yield Finding("climate", Grade.OK, f"{celsius:.0f} C, {percent:.0f}% humidity")


def _never_changed(heard: list[Tick], column: int) -> bool:
    """The detector may wait half an hour before it calls such a sensor stuck."""
    counts = np.array([tick.reading.counts[column] for tick in heard])
    return len(np.unique(counts[~np.isnan(counts)])) == 1


def _resistance_kohm(count: float, front_end: FrontEnd) -> float:
    return float(front_end.convert(np.array(count), "counts", "kohm"))


def _resistors(counts: dict[str, float], front_end: FrontEnd, warming: bool) -> Iterator[Finding]:
    """Name other resistors if these leave clean air too near either end of the range."""
    full_count = min(front_end.top_count, front_end.supply_v / front_end.count_v)
    low = [name for name, count in counts.items() if count < _FEW_COUNTS]
    high = [name for name, count in counts.items() if count > _HIGH_SHARE * full_count]
    if not low and (warming or not high):  # a sensor that is warming up reads high
        return

    def advice(circuit: FrontEnd) -> str:
        typical_kohm = geometric_mean(_resistance_kohm(each, circuit) for each in counts.values())
        cure = what_to_fit(typical_kohm, circuit)
        return f"the sensors measure about {typical_kohm:,.0f} kOhm, so {cure}"

    problem = f"the signal of {', '.join(low or high)} is too {'small' if low else 'large'}"
    message = f"{problem}. With a load of {front_end.load_kohm:g} kOhm, {advice(front_end)}."
    if low and front_end == FrontEnd():  # the settings may not know that these are modules
        as_bought = replace(front_end, load_kohm=MODULE_LOAD_KOHM)
        message += f" But if they are modules with their own 1 kOhm load, {advice(as_bought)}."
    if low and front_end.bits < 15:
        message += " An ADS1115 would read them as they are."
    yield Finding("circuit", Grade.WARN, message)


def _chip(heard: list[Tick]) -> Finding:
    lost = [all(map(math.isnan, tick.reading.counts)) for tick in heard]
    lost = lost[lost.index(False) :] if False in lost else lost  # a board takes a while to start
    source = heard[-1].source
    if sum(lost) > _LOST_SHARE * len(lost):
        cure = "check its cable and power, and that its sketch prints at least twice a second"
        message = f"{source} missed {sum(lost)} of {len(lost)} samples; {cure}"
        # A slow sketch leaves gaps too, but the unit can work with those.
        failed = any(tick.reading.fault for tick in heard[-len(lost) :])
        return Finding("chip", Grade.FAIL if failed else Grade.WARN, message)
    if heard[-1].state.simulated:
        return Finding("chip", Grade.WARN, f"{source} is simulated: no real sensor is being read")
    return Finding("chip", Grade.OK, f"{source} answers")


def _air(last: Tick) -> Finding:
    match last.state.state:
        case State.CLEAR:
            return Finding("air", Grade.OK, "clear, which does not mean sober")
        case State.WARMING_UP:
            return Finding("air", Grade.NOTE, "not judged: the sensors are still warming up")
        case State.ALCOHOL:
            cure = "if you know of none, air the cabin and look again"
            return Finding("air", Grade.WARN, f"alcohol vapour is detected; {cure}")
        case State.FAULT:
            return Finding("air", Grade.FAIL, f"cannot be judged: {last.state.fault}")


def _supply(read_v: list[float | None], wanted_v: float) -> Finding:
    volts = _median([each for each in read_v if each is not None])
    if math.isnan(volts):
        message = "not measured; a divider on the eighth input would show a failing supply"
        return Finding("supply", Grade.NOTE, message)
    if abs(volts / wanted_v - 1) > _SUPPLY_TOLERANCE:
        cure = "give the heaters their own 2 A supply, with short, thick wires"
        message = f"the sensors have {volts:.2f} V, not {wanted_v:g} V; {cure}"
        return Finding("supply", Grade.FAIL, message)
    return Finding("supply", Grade.OK, f"the sensors have {volts:.2f} V")


def _median(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.median(known)) if known else math.nan
