"""Simulating a scenario by its name, such as `open-drink`."""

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
    """Return the description of a scenario's drive, without simulating it.

    `car` chooses the sensors and `drive` the day. `changes` are passed to `Drive.varied`.
    """
    if scenario not in SCENARIOS:
        guess = "".join(
            f"try {name}, or " for name in difflib.get_close_matches(scenario, SCENARIOS, 1)
        )
        raise EthanoseError(
            f"{scenario!r} is not a scenario; {guess}run `ethanose simulate` to list them"
        )
    Drive(car=car, drive=drive)  # refuses a bad number with a clearer message than numpy's
    drawn = SCENARIOS[scenario].draw(generator(Purpose.SCENARIO, car, drive))
    length_s = drawn.duration_s if duration_s is None else duration_s
    return drawn.varied(name=scenario, car=car, drive=drive, duration_s=length_s, **changes)


def simulate(
    scenario: str, car: int = 0, drive: int = 0, duration_s: float | None = None, **changes: Any
) -> Recording:
    """Simulate a scenario, and return a labelled recording in ADC counts.

    `duration_s` makes the drive shorter or longer, and leaves its events at their times.
    """
    return record(describe(scenario, car, drive, duration_s, **changes))


def stream(scenario: str, car: int = 0, drive: int = 0, **changes: Any) -> Iterator[Samples]:
    """Yield the samples that `simulate` would give, up to ten minutes at a time and for ever."""
    played = blocks(describe(scenario, car, drive, **changes))
    return (samples for samples, _ in played if len(samples))
