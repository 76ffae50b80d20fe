"""Adding simulated vapour to a real clean recording, which is called planting it.

This measures what a model would catch in that air. The vapour passes through the simulated cabin
and sensors, sample by sample. Training makes its examples with other formulas, so a model has never
seen these.
"""

from dataclasses import replace

import numpy as np

from ethanose.cabin import RATE_HZ
from ethanose.detection import Floats, FrontEnd, Recording
from ethanose.simulation.draws import COUNT
from ethanose.simulation.drive import Drive
from ethanose.simulation.events import SPOTS, Breath, Drink, Event
from ethanose.simulation.playback import vapour_response

DRINK_S = 480.0  # how long a planted drink stays
_AIRED_PER_H = 60.0  # the fan is high, so that the vapour leaves with its source


def with_drink(
    recording: Recording,
    front_end: FrontEnd,
    start_s: float,
    strength: float,
    rng: np.random.Generator,
) -> Recording:
    """Plant a drink at a random place. Any sensor of the recording may be the nearest to it."""
    drink = Drink(1.0, DRINK_S, strength, str(rng.choice(list(SPOTS))))
    drive = _any_day(drink, rng).varied(air_changes_per_h=_AIRED_PER_H)
    return _planted(recording, front_end, vapour_response(drive), start_s, start_s + DRINK_S, rng)


def with_breath(
    recording: Recording,
    front_end: FrontEnd,
    knee_ppm: float,
    air_changes_per_h: float,
    rng: np.random.Generator,
) -> Recording:
    """Plant the breath of a driver with 0.08% blood alcohol, for the first half hour."""
    drive = _any_day(Breath(length_s=1800.0), rng)
    drive = drive.varied(knee_ppm=knee_ppm, air_changes_per_h=air_changes_per_h)
    start_s = float(recording.samples.time_s[0])
    return _planted(recording, front_end, vapour_response(drive), start_s, start_s + 1800, rng)


def _any_day(event: Event, rng: np.random.Generator) -> Drive:
    return Drive((event,), car=int(rng.integers(2**31)), drive=int(rng.integers(2**31)))


def _planted(
    recording: Recording,
    front_end: FrontEnd,
    response: Floats,
    start_s: float,
    end_s: float,
    rng: np.random.Generator,
) -> Recording:
    """Add `response` to the log conductances from `start_s`, and label the rows until `end_s`.

    The recording may have any number of sensors. One of them gets the strongest of the seven
    simulated responses, and the others get random ones.
    """
    samples, count = recording.samples, len(recording.sensors)
    nearest = response.mean(axis=0).argmax()
    others = np.resize(rng.permutation(np.delete(np.arange(COUNT), nearest)), count - 1)
    times = start_s + np.arange(len(response)) / RATE_HZ
    columns = response.T[rng.permutation([nearest, *others])]
    lift = np.array([np.interp(samples.time_s, times, each, 0, 0) for each in columns]).T
    levels = front_end.log_conductance(samples.values, recording.unit) + lift
    values = front_end.reading(levels, recording.unit)
    if recording.unit == "counts":
        values = np.minimum(values.round(), front_end.top_count)
    alcohol = (samples.time_s >= start_s) & (samples.time_s < end_s)
    return replace(recording, samples=replace(samples, values=values), alcohol=alcohol)
