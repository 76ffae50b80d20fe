"""Cuts a drive into the windows that a model is given."""

from typing import NamedTuple

import numpy as np

from ethanose import progress
from ethanose.impairment.watch.recipe import Recipe, Signal
from ethanose.impairment.watch.signals import Track


class Windows(NamedTuple):
    """When each window ends, and for each signal a row a window: features, or filled samples."""

    ends_s: np.ndarray
    inputs: dict[Signal, np.ndarray]


def cut(track: Track, recipe: Recipe, show_progress: bool = False) -> Windows:
    """The windows that lie wholly within the drive and have enough of every signal."""
    learner = recipe.learner
    ends_s, rows = [], []
    offsets_s = np.arange(0, track.length_s - recipe.window_s + 1e-6, recipe.step_s)
    for offset_s in progress.track(offsets_s, "Windows") if show_progress else offsets_s:
        parts = []
        for signal in recipe.signals:
            rate_hz = recipe.rate_hz(signal)
            parts.append(
                track.signals[signal][int(offset_s * rate_hz) :][: round(recipe.window_s * rate_hz)]
            )
        # A signal that never moves is a stuck sensor, and no evidence of anything.
        if all(
            learner.is_covered(np.isfinite(p).mean()) and np.nanmax(p) > np.nanmin(p) for p in parts
        ):
            ends_s.append(track.start_s + offset_s + recipe.window_s)
            rows.append([learner.encode(part) for part in parts])
    inputs = {s: np.array([row[n] for row in rows]) for n, s in enumerate(recipe.signals)}
    return Windows(np.array(ends_s), inputs)
