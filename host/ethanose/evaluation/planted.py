"""Measuring what a model would catch, where there are only recordings of clean air.

Simulated vapour is added to those recordings, which is called planting it, and they are replayed.
`judges` pairs each recording with the model that is to judge it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ethanose.calibration.survey import TAIL_S
from ethanose.detection import Model, Recording, State, replay
from ethanose.detection.signal.past import PAST_S
from ethanose.simulation.planting import DRINK_S, with_breath, with_drink

WITHIN_S = 240.0  # a planted drink counts as caught if it alerts this soon
EARLIEST_S = 240.0  # no drink is planted sooner than this after power-on
BREATH_S = 1800.0


class Catch(NamedTuple):
    """How many exposures were planted, and what became of them."""

    planted: int = 0
    caught: int = 0
    followed: int = 0  # those caught whose recording goes on for ten minutes after the drink
    cleared: int = 0  # those followed whose alert had ended by then

    def plus(self, other: "Catch") -> "Catch":
        return Catch(*(a + b for a, b in zip(self, other, strict=True)))


def part(recording: Recording, first_s: float, last_s: float) -> Recording:
    """Cut a stretch out of a recording, as if the unit had been powered on at its start."""
    rows = slice(*recording.samples.time_s.searchsorted([first_s, last_s]))
    samples = recording.samples[rows]
    return replace(
        recording, samples=replace(samples, time_s=samples.time_s - first_s), alcohol=None
    )


def _hosts(
    judges: Sequence[tuple[Model, Recording]], least_s: float, count: int, rng: np.random.Generator
) -> Iterator[tuple[Model, Recording]]:
    """Draw `count` clean recordings to plant on, from those that last `least_s` or more.

    The chance of each grows with the square root of its length, so that no long one dominates.
    """
    clean = [
        (model, each)
        for model, each in judges
        if each.samples.time_s[-1] >= least_s and (each.alcohol is None or not each.alcohol.any())
    ]
    weights = np.sqrt([each.samples.time_s[-1] for _, each in clean])
    for i in rng.choice(len(clean), count, p=weights / weights.sum()) if clean else ():
        yield clean[i]


def drinks(
    judges: Sequence[tuple[Model, Recording]], strength: float, count: int, seed: int
) -> Catch:
    """Plant `count` drinks and count those caught. The same seed plants the same drinks."""
    rng, total = np.random.default_rng(seed), Catch()
    for model, recording in _hosts(judges, EARLIEST_S + WITHIN_S, count, rng):
        time_s = recording.samples.time_s
        onset_s = rng.uniform(max(EARLIEST_S, time_s[0]), max(time_s[-1] - WITHIN_S, time_s[0]))
        # The detector looks back twenty minutes, so an earlier start would change nothing.
        first_s = max(onset_s - PAST_S - EARLIEST_S, 0.0)
        host = part(recording, first_s, onset_s + DRINK_S + TAIL_S + model.window_s)
        onset_s -= first_s
        windows = replay(model, with_drink(host, model.front_end, onset_s, strength, rng))
        raised_s = [w.time_s for w in windows if w.alert and w.alert.kind == "raised"]
        caught = any(0 < each - onset_s <= WITHIN_S for each in raised_s)
        followed = caught and windows[-1].time_s >= onset_s + DRINK_S + TAIL_S - model.window_s
        cleared = followed and windows[-1].state is not State.ALCOHOL
        total = total.plus(Catch(1, caught, followed, cleared))
    return total


def breaths(
    judges: Sequence[tuple[Model, Recording]],
    knee_ppm: float,
    air_changes_per_h: float,
    count: int,
    seed: int,
) -> Catch:
    """Plant `count` drivers with 0.08% blood alcohol, and count those caught.

    Each breathes for the first half hour of a recording, or until a shorter one ends.
    """
    rng, total = np.random.default_rng(seed), Catch()
    for model, recording in _hosts(judges, BREATH_S / 3, count, rng):
        host = part(recording, 0.0, recording.samples.time_s[0] + BREATH_S)
        windows = replay(
            model, with_breath(host, model.front_end, knee_ppm, air_changes_per_h, rng)
        )
        total = total.plus(Catch(1, any(window.alert for window in windows)))
    return total
