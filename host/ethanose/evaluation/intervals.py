"""95% confidence intervals, which say how far a figure could be from the truth.

Most come from the bootstrap, which works a figure out again on many random resamples of the data.
It resamples whole groups, because the rows within a group are not independent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, nan

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

LEVEL = 0.95
RESAMPLES = 1000
# With fewer groups there are so few different resamples that the interval would be far too narrow.
MIN_GROUPS = 5

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    """A figure and its two bounds. The bounds are NaN if there are too few groups to tell."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        if isnan(self.value):
            return "n/a"
        if isnan(self.low):
            return f"{self.value:{spec}} (too few groups for an interval)"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


def bootstrap(statistic: Callable[[Floats], float], groups: ArrayLike, seed: int = 0) -> Interval:
    """Return a statistic with the interval that holds 95% of its resampled values.

    `statistic` is given a weight for each row, which is how often that row's group was drawn.
    """
    names, group_of_row = np.unique(groups, return_inverse=True)
    n_groups = len(names)
    if not n_groups:
        return Interval(nan, nan, nan)
    with np.errstate(invalid="ignore"):  # a resample that lacks a class gives NaN, and is ignored
        value = float(statistic(np.ones(len(group_of_row))))
        if n_groups < MIN_GROUPS or isnan(value):
            return Interval(value, nan, nan)
        rng = np.random.default_rng(seed)
        draws = (rng.integers(n_groups, size=n_groups) for _ in range(RESAMPLES))
        counts = (np.bincount(drawn, minlength=n_groups).astype(float) for drawn in draws)
        values = [statistic(count[group_of_row]) for count in counts]
    low, high = np.nanquantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Interval(value, float(low), float(high))


def mean_interval(values: ArrayLike, groups: ArrayLike, seed: int = 0) -> Interval:
    """Return the mean of the values that are not NaN, with its interval.

    For example, the mean of `predicted[y == 1]` is the sensitivity.
    """
    numbers = np.asarray(values, dtype=float)
    known = ~np.isnan(numbers)
    numbers = numbers[known]
    return bootstrap(lambda w: w @ numbers / w.sum(), np.asarray(groups)[known], seed)


def auroc_interval(y: ArrayLike, score: ArrayLike, groups: ArrayLike, seed: int = 0) -> Interval:
    """Return the area under the ROC curve of all rows together, with its interval."""

    def area(positives: Floats, above: Floats, at_or_above: Floats, negatives: float) -> float:
        return 1 - positives @ (above + at_or_above) / (2 * positives.sum() * negatives)

    return _ranking_interval(area, y, score, groups, seed)


def auprc_interval(y: ArrayLike, score: ArrayLike, groups: ArrayLike, seed: int = 0) -> Interval:
    """Return the average precision of all rows together, with its interval."""

    def area(positives: Floats, above: Floats, at_or_above: Floats, negatives: float) -> float:
        found = positives.cumsum()
        precision = found / np.maximum(found + at_or_above, 1)
        return positives @ precision / found[-1] if negatives else nan

    return _ranking_interval(area, y, score, groups, seed)


def share_interval(hits: int, trials: int) -> Interval:
    """Return the share of hits, with Clopper and Pearson's exact interval.

    The trials must be independent of each other, as whole recordings are.
    """
    if not trials:
        return Interval(nan, nan, nan)
    low, high = stats.binomtest(hits, trials).proportion_ci(LEVEL)
    return Interval(hits / trials, float(low), float(high))


def poisson_upper(events: int, exposure: float) -> float:
    """Return the highest rate that could have given so few events, with 95% confidence.

    `exposure` is the time observed. No false alert in 10 hours, for example, still allows 0.3 an
    hour.
    """
    return float(stats.gamma.ppf(LEVEL, events + 1) / exposure) if exposure > 0 else nan


def _ranking_interval(
    area: Callable[[Floats, Floats, Floats, float], float],
    y: ArrayLike,
    score: ArrayLike,
    groups: ArrayLike,
    seed: int,
) -> Interval:
    """Bootstrap a figure that depends only on the order of the scores.

    The rows are sorted once, so that each resample needs only running sums. `area` is given three
    arrays, with an entry for each different score of a positive row, from the highest down. They
    hold the weight of the positives at that score, of the negatives above it, and of the negatives
    at or above it. Its last argument is the weight of all negatives.
    """
    positive, falling = np.asarray(y, dtype=bool), -np.asarray(score, dtype=float)
    if np.isnan(falling).any():
        raise ValueError("a score is NaN")
    if positive.all() or not positive.any():
        return Interval(nan, nan, nan)
    order = np.lexsort((falling, ~positive))
    n_positive = positive.sum()
    of_positives, of_negatives = np.split(falling[order], [n_positive])
    levels, level_of_positive = np.unique(of_positives, return_inverse=True)
    above = np.searchsorted(of_negatives, levels, side="left")
    at_or_above = np.searchsorted(of_negatives, levels, side="right")

    def statistic(weights: Floats) -> float:
        positives = np.bincount(level_of_positive, weights[:n_positive]).astype(float, copy=False)
        negatives = np.concatenate(([0], weights[n_positive:].cumsum()))
        return area(positives, negatives[above], negatives[at_or_above], negatives[-1])

    return bootstrap(statistic, np.asarray(groups)[order], seed)
