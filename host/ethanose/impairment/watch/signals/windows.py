"""Cuts a drive into windows, and makes each into a row of the numbers that a model reads."""

from typing import NamedTuple

import numpy as np

from ethanose.impairment.watch.recipe import Recipe
from ethanose.impairment.watch.signals.tracks import Track
from ethanose.impairment.workers import Jobs, share_out


class Windows(NamedTuple):
    ends_s: np.ndarray
    X: np.ndarray  # a row for each window, with the columns of one signal after another


def cut(track: Track, recipe: Recipe, jobs: Jobs = 1, wanted: np.ndarray | None = None) -> Windows:
    """Take the windows that lie wholly within the drive and have enough of every signal.

    `wanted` marks the columns that a trained LASSO uses. The others may be left as NaN.
    """
    ends_s, kept = [], []
    for offset_s in np.arange(0, track.length_s - recipe.window_s + 1e-6, recipe.step_s):
        parts = [
            samples[int(offset_s * recipe.rate_hz(signal)) :][: recipe.samples(signal)]
            for signal, samples in track.signals.items()
        ]
        if all(_is_usable(samples, recipe) for samples in parts):
            ends_s.append(track.start_s + offset_s + recipe.window_s)
            kept.append((parts, wanted))
    row = _features if recipe.method == "lasso" else _filled_samples
    return Windows(np.array(ends_s), np.array(share_out(row, kept, "Windows of this drive", jobs)))


def _is_usable(samples: np.ndarray, recipe: Recipe) -> bool:
    """The shares are the paper's. A signal that never moves comes from a stuck sensor."""
    share = np.isfinite(samples).mean()
    enough = share > 1 / 2 if recipe.method == "lasso" else share >= 1 / 3
    return enough and np.nanmax(samples) > np.nanmin(samples)


def _features(parts: list[np.ndarray], wanted: np.ndarray | None) -> np.ndarray:
    from ethanose.impairment.watch.features import feature_values  # tsfresh is slow to import

    marks = [None] * len(parts) if wanted is None else np.split(wanted, len(parts))
    each = zip(parts, marks, strict=True)
    return np.hstack([feature_values(samples[np.isfinite(samples)], own) for samples, own in each])


def _filled_samples(parts: list[np.ndarray], _: object) -> np.ndarray:
    """Bridge gaps with straight lines, and let the ends hold the nearest sample."""
    known = [np.flatnonzero(np.isfinite(samples)) for samples in parts]
    filled = [np.interp(range(len(x)), at, x[at]) for x, at in zip(parts, known, strict=True)]
    return np.hstack(filled, dtype=np.float32)
