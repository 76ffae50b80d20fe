"""Plans for data sets, which are lists of drives to train a model on."""

from typing import Any

import numpy as np

from ethanose.calibration.lifts import log_uniform
from ethanose.errors import EthanoseError
from ethanose.simulation.api import describe
from ethanose.simulation.draws import Purpose, generator
from ethanose.simulation.drive import Drive

MOST_DRIVES = 1000
SHORTEST_S = 600.0  # enough for the warm-up, some clean air, a drink and airing the cabin
_CLEAN = ("clean", "winter-morning", "window-open", "clean")
_STRENGTHS = ((3.0, 5.0), (1.6, 2.0), (5.0, 8.0), (2.0, 3.0))


def varied_drives(
    count: int = 8, car: int = 0, seed: int = 0, duration_s: float = 1800.0, **changes: Any
) -> list[Drive]:
    """Plan drives of one car on different days. Every second one has a drink, faint or strong."""
    drives = []
    for index, day in enumerate(_days(count, seed, duration_s)):
        turn = index // 2 % len(_CLEAN)
        if index % 2 == 0:
            drives.append(describe(_CLEAN[turn], car, day, duration_s, **changes))
            continue
        drive = describe("open-drink", car, day, duration_s, **changes)
        rng = generator(Purpose.DATA_SET, car, day)
        drives.append(
            drive.varied(
                start_s=round(180 + rng.uniform(0.1, 0.3) * (duration_s - 180)),
                length_s=round(rng.uniform(0.35, 0.5) * (duration_s - 180)),
                strength=log_uniform(rng, *_STRENGTHS[turn]),
            )
        )
    return drives


def paper_drives(
    count: int = 4, car: int = 0, seed: int = 0, duration_s: float = 1800.0, **changes: Any
) -> list[Drive]:
    """Plan drives as the paper made them: every second one has alcohol from start to end."""
    return [
        describe("vapour-at-power-on", car, day, duration_s, length_s=np.inf, **changes)
        if index % 2
        else describe("clean", car, day, duration_s, **changes)
        for index, day in enumerate(_days(count, seed, duration_s))
    ]


def _days(count: int, seed: int, duration_s: float) -> range:
    """Choose the drives' numbers, which decide their days.

    No two seeds share a number, and all lie far above those that a person would type. So a drive
    that is simulated later to test a model is not one that the model was trained on.
    """
    if not 2 <= count <= MOST_DRIVES:
        raise EthanoseError(f"a data set has 2 to {MOST_DRIVES} drives, not {count}")
    if not 0 <= seed <= 1_000_000:
        raise EthanoseError(f"the seed is {seed}; it must be from 0 to 1000000")
    if duration_s < SHORTEST_S:
        raise EthanoseError(f"a data set's drives must last {SHORTEST_S / 60:g} minutes or more")
    first = 1_000_000 + seed * MOST_DRIVES
    return range(first, first + count)
