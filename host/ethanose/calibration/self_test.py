"""A check that a unit can make of a model before it trusts it."""

import numpy as np

from ethanose.calibration import lifts
from ethanose.detection import Detector, Model, Samples, State

_STRENGTH = 3.0
_WINDOWS = 96  # before the drink and after it: eight minutes each, at 5 s a window


def catches_planted(model: Model) -> bool:
    """Whether the model calls its own usual air clear, and then alerts on a drink in it."""
    spec, rng = model.conditioning, np.random.default_rng(0)
    onset_s = spec.warm_up_s + _WINDOWS * spec.window_s
    time_s = np.arange(0, onset_s + _WINDOWS * spec.window_s, spec.window_s / 10)
    levels = np.array(spec.clean_air.centre) + rng.normal(
        0, 0.005, (len(time_s), len(spec.sensors))
    )
    levels += lifts.drink(rng, (time_s - onset_s)[:, None], len(spec.sensors), _STRENGTH)
    samples = Samples(time_s, spec.front_end.reading(levels, "kohm"))
    windows = Detector(model, unit="kohm").feed(samples)
    before = {each.state for each in windows if onset_s / 2 < each.time_s <= onset_s}
    return before == {State.CLEAR} and windows[-1].state is State.ALCOHOL
