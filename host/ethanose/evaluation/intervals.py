"""95% intervals. The bootstrap draws whole groups, because rows within one are not independent."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, nan

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

LEVEL = 0.95
RESAMPLES = 1000
# Fewer groups have so few distinct resamples that the interval would look certain and be wrong.
MIN_GROUPS = 5

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    """A figure and its bounds, which are NaN where there are too few groups to tell."""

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
    """The percentile interval of `statistic(weights)`, each row weighted by its group's draws."""
    names, group_of_row = np.unique(groups, return_inverse=True)
    n_groups = len(names)
    if not n_groups:
        return Interval(nan, nan, nan)
    with np.errstate(invalid="ignore"):  # a resample may lack a class: 0/0, left out below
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
    """The mean of the values that are not NaN. Over `predicted[y == 1]` it is the sensitivity."""
    numbers = np.asarray(values, dtype=float)
    known = ~np.isnan(numbers)
    numbers = numbers[known]
    return bootstrap(lambda w: w @ numbers / w.sum(), np.asarray(groups)[known], seed)


def auroc_interval(y: ArrayLike, score: ArrayLike, groups: ArrayLike, seed: int = 0) -> Interval:
    """The pooled AUROC."""

    def area(positives: Floats, above: Floats, at_or_above: Floats, negatives: float) -> float:
        return 1 - positives @ (above + at_or_above) / (2 * positives.sum() * negatives)

    return _ranking_interval(area, y, score, groups, seed)


def auprc_interval(y: ArrayLike, score: ArrayLike, groups: ArrayLike, seed: int = 0) -> Interval:
    """The pooled average precision."""

    def area(positives: Floats, above: Floats, at_or_above: Floats, negatives: float) -> float:
        found = positives.cumsum()
        precision = found / np.maximum(found + at_or_above, 1)
        return positives @ precision / found[-1] if negatives else nan

    return _ranking_interval(area, y, score, groups, seed)


def share_interval(hits: int, trials: int) -> Interval:
    """Clopper and Pearson's exact interval for independent trials, such as whole recordings."""
    if not trials:
        return Interval(nan, nan, nan)
    low, high = stats.binomtest(hits, trials).proportion_ci(LEVEL)
    return Interval(hits / trials, float(low), float(high))


def poisson_upper(events: int, exposure: float) -> float:
    """The one-sided bound on a rate: no false alert in 10 hours still allows 0.3 an hour."""
    return float(stats.gamma.ppf(LEVEL, events + 1) / exposure) if exposure > 0 else nan


def _ranking_interval(
    area: Callable[[Floats, Floats, Floats, float], float],
    y: ArrayLike,
    score: ArrayLike,
    groups: ArrayLike,
    seed: int,
) -> Interval:
    """Sort once, so that a resample costs a running sum.

    For each distinct score of a positive, from the highest down, `area` is given the weight of
    the positives there and of the negatives above and at or above it; then that of all negatives.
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
