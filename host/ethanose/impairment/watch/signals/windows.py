"""Cuts a drive into the windows that a model is given."""

from typing import NamedTuple

import numpy as np

from ethanose.impairment.assessment.workers import Jobs, share_out
from ethanose.impairment.watch.recipe import Recipe, Signal
from ethanose.impairment.watch.signals.tracks import Track


class Windows(NamedTuple):
    """When each window ends, and for each signal a row a window: features, or filled samples."""

    ends_s: np.ndarray
    inputs: dict[Signal, np.ndarray]


def cut(track: Track, recipe: Recipe, jobs: Jobs = 1) -> Windows:
    """The windows that lie wholly within the drive and have enough of every signal."""
    learner = recipe.learner
    rates_hz = {signal: recipe.rate_hz(signal) for signal in recipe.signals}
    ends_s, kept = [], []
    for offset_s in np.arange(0, track.length_s - recipe.window_s + 1e-6, recipe.step_s):
        parts = [
            track.signals[signal][int(offset_s * rate_hz) :][: round(recipe.window_s * rate_hz)]
            for signal, rate_hz in rates_hz.items()
        ]
        # A signal that never moves is a stuck sensor, and no evidence of anything.
        if all(
            learner.is_covered(np.isfinite(p).mean()) and np.nanmax(p) > np.nanmin(p) for p in parts
        ):
            ends_s.append(track.start_s + offset_s + recipe.window_s)
            kept.append((recipe, parts))
    rows = share_out(_encode, kept, "Windows of this drive", jobs)
    inputs = {s: np.array([row[n] for row in rows]) for n, s in enumerate(recipe.signals)}
    return Windows(np.array(ends_s), inputs)


def _encode(recipe: Recipe, parts: list[np.ndarray]) -> list[np.ndarray]:
    return [recipe.learner.encode(part) for part in parts]
