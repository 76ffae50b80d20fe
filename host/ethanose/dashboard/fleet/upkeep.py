"""What a unit needs done to it: parts to mend, a swab test, an upgrade, or time to learn."""

import re
from collections import defaultdict
from datetime import date
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from ethanose import __version__
from ethanose.cures import SENSOR_AILMENTS, SWAB_CURE, SWAB_EVERY_DAYS, health_name, part_cure
from ethanose.detection import State
from ethanose.detection.health.wiring import WORKING
from ethanose.messaging.payloads import LearningInfo, UnitState


class Need(Enum):
    REPAIR = "Needs repair"
    SWAB = "Due a swab test"
    LEARNING = "Still learning its air"
    UPGRADE = "On an old release"

    def __init__(self, _: str) -> None:
        self.key = self.name.lower()


class Job(NamedTuple):
    need: Need
    problem: str
    cure: str  # backticks mark commands


def repairs(report: UnitState) -> tuple[Job, ...]:
    """One for each kind of broken sensor, and one for each other faulty part."""
    places = defaultdict(list)
    for sensor in report.sensors:
        if sensor.health not in WORKING:
            places[sensor.health].append(sensor.place)
    found = [
        (
            f"Sensor{'s' * (len(where) > 1)} at the {', '.join(where)}: {health_name(health)}.",
            str(SENSOR_AILMENTS[health]),
        )
        for health, where in places.items()
    ]
    for fault in report.faults:
        problem = f"{fault.part.capitalize()}: {fault.message.rstrip('.')}."
        found.append((problem, part_cure(fault.part)))
    if report.state is State.FAULT and not found:
        found.append((cannot_tell(report), part_cure("")))
    return tuple(Job(Need.REPAIR, *each) for each in found)


def cannot_tell(report: UnitState) -> str:
    return f"It cannot tell: {(report.fault or 'no reason was given').rstrip('.')}."


def routine_jobs(report: UnitState, today: date) -> tuple[Job, ...]:
    return _routine_jobs(report.last_swab, report.learning, report.software, today)


@lru_cache(4096)
def _routine_jobs(
    last_swab: date | None, learning: LearningInfo | None, software: str, today: date
) -> tuple[Job, ...]:
    """Many units of a fleet agree in these, and the upkeep page asks about every unit."""
    jobs = []
    if last_swab is None:
        jobs.append(Job(Need.SWAB, "It has never had a swab test.", SWAB_CURE))
    elif (days := (today - last_swab).days) > SWAB_EVERY_DAYS:
        jobs.append(Job(Need.SWAB, f"Its last swab test was {days} days ago.", SWAB_CURE))
    if learning and (learning.drives < learning.needed or learning.replaced):
        problem = f"It has learned from {learning.drives} of {learning.needed} drives."
        if learning.replaced:
            problem += f" These sensors are new to it: {', '.join(learning.replaced)}."
        cure = "Keep driving as usual."
        if weakest := learning.power_on_strength:
            cure += (
                " Until it has finished, it misses a drink that is already open at the start "
                f"unless that reads {weakest:.1f} times clean air or more."
            )
        jobs.append(Job(Need.LEARNING, problem, cure))
    if _numbers(software) < _numbers(__version__):
        problem = f"It runs release {software or 'unknown'}, and this is {__version__}."
        jobs.append(Job(Need.UPGRADE, problem, "Run the new release's installer on the unit."))
    return tuple(jobs)


@lru_cache
def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)[:3]]
