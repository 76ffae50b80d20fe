"""The part of `doctor` that listens to the sensors. The verdicts on them are the detector's."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ethanose.cures import SENSOR_AILMENTS
from ethanose.detection import FrontEnd, Health, State
from ethanose.owner.findings import Finding, Grade
from ethanose.progress import progress
from ethanose.unit.sensor_socket import Tick

JUDGED_S = 50.0  # from power-on: a stuck or floating input takes the detector this long to tell
LISTEN_S = 5.0
_DOWN_S = 8.0  # a Nano takes two to boot
_SUPPLY_TOLERANCE = 0.05
_LOST_SHARE = 0.2


def listen(ticks: Iterable[Tick]) -> list[Tick]:
    """Until the detector has had time to judge each sensor, or the source is plainly down."""
    heard: list[Tick] = []
    with progress("Listening to the sensors", 100) as advance:
        shown = 0
        for tick in ticks:
            heard.append(tick)
            start_s = heard[0].time_s
            length_s, so_far_s = max(JUDGED_S - start_s, LISTEN_S), tick.time_s - start_s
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
    judged = last.time_s >= JUDGED_S
    counts = np.transpose([reading.counts for reading in recent])
    for sensor, count in zip(last.state.sensors, map(_median, counts), strict=True):
        message = sensor.place if math.isnan(count) else f"{sensor.place}, {count:.0f} counts"
        if sensor.health is not Health.OK:
            grade = Grade.WARN if sensor.health is Health.SATURATED else Grade.FAIL
            yield Finding(sensor.name, grade, f"{message}: {SENSOR_AILMENTS[sensor.health]}")
        elif judged:
            yield Finding(sensor.name, Grade.OK, message)
        else:
            yield Finding(sensor.name, Grade.NOTE, f"{message}: too few samples to judge")
    yield _air(last)
    yield _supply([reading.supply_v for reading in recent], front_end.supply_v)
    celsius, percent = last.reading.temperature_c, last.reading.humidity_pct
    if celsius is None or percent is None:
        yield Finding("climate", Grade.NOTE, "no temperature and humidity sensor; it is optional")
    elif math.isnan(celsius):
        yield Finding("climate", Grade.FAIL, "its sensor does not answer; check its wiring")
    else:
        yield Finding("climate", Grade.OK, f"{celsius:.0f} C, {percent:.0f}% humidity")


def _chip(heard: list[Tick]) -> Finding:
    lost = [all(map(math.isnan, tick.reading.counts)) for tick in heard]
    lost = lost[lost.index(False) :] if False in lost else lost  # less a Nano's boot
    source = heard[-1].source
    if sum(lost) > _LOST_SHARE * len(lost):
        message = f"{source} lost {sum(lost)} of {len(lost)} samples; check its cable and power"
        return Finding("chip", Grade.FAIL, message)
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
            cure = "if there is none, air the cabin and calibrate"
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
