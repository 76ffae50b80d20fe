"""Simulating by name."""

import difflib
from collections.abc import Iterator
from typing import Any

from ethanose.detection import Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.simulation.draws import Purpose, generator
from ethanose.simulation.drive import Drive
from ethanose.simulation.playback import blocks, record
from ethanose.simulation.scenarios import SCENARIOS


def describe(
    scenario: str, car: int = 0, drive: int = 0, duration_s: float | None = None, **changes: Any
) -> Drive:
    """The drive that a scenario draws, with `changes` as for `Drive.varied`."""
    if scenario not in SCENARIOS:
        guess = "".join(
            f"try {name}, or " for name in difflib.get_close_matches(scenario, SCENARIOS, 1)
        )
        raise EthanoseError(
            f"{scenario!r} is not a scenario; {guess}run `ethanose simulate` to list them"
        )
    Drive(car=car, drive=drive)  # refuses a bad seed before numpy does
    drawn = SCENARIOS[scenario].draw(generator(Purpose.SCENARIO, car, drive))
    length_s = drawn.duration_s if duration_s is None else duration_s
    return drawn.varied(name=scenario, car=car, drive=drive, duration_s=length_s, **changes)


def simulate(
    scenario: str, car: int = 0, drive: int = 0, duration_s: float | None = None, **changes: Any
) -> Recording:
    """A labelled recording in counts. `duration_s` cuts or extends it, and moves no event."""
    return record(describe(scenario, car, drive, duration_s, **changes))


def stream(scenario: str, car: int = 0, drive: int = 0, **changes: Any) -> Iterator[Samples]:
    """The samples of `simulate` in blocks of up to ten minutes, without end."""
    played = blocks(describe(scenario, car, drive, **changes))
    return (samples for samples, _ in played if len(samples))
