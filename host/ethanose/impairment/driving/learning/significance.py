"""Paired tests of each indicator on each road, with people as the pairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from ethanose.impairment.driving.learning.dataset import Dataset
from ethanose.impairment.study import Task

ALPHA = 0.05
MIN_PAIRS = 3  # the least that Shapiro and Wilk's test takes

Pairing = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Splits one person's values into the two sides to compare, given which are above the limit."""


class Comparison(NamedTuple):
    """`q` is the p-value of the test that suits, corrected over every road and indicator."""

    road: str
    family: str
    indicator: str
    people: int
    before: float
    after: float
    t_p: float
    wilcoxon_p: float
    test: str
    q: float = np.nan

    @property
    def significant(self) -> bool:
        return self.q < ALPHA


def below_and_above(values: np.ndarray, above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values[~above], values[above]


def repeated_below(values: np.ndarray, above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare the first drive with the later ones, which differ if people learn the route."""
    return values[~above][:1], values[~above][1:]


def repeated_above(values: np.ndarray, above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return repeated_below(values, ~above)


def compare(dataset: Dataset, task: Task, pairing: Pairing = below_and_above) -> list[Comparison]:
    """As in the paper, Wilcoxon's test stands in for t where the differences are not normal."""
    found = []
    for road, data in dataset.roads.items():
        above, person = task.is_above(data.cases.bac_g_dl), data.cases.person
        for (family, indicator), values in data.indicators().items():
            own = ((person == name) & ~np.isnan(values) for name in np.unique(person))
            sides = (pairing(values[rows], above[rows]) for rows in own)
            pairs = np.array([(a.mean(), b.mean()) for a, b in sides if len(a) and len(b)])
            if len(pairs) >= MIN_PAIRS:
                found.append(_paired(road, family, indicator, *pairs.T))
    suited = [one.t_p if one.test == "t" else one.wilcoxon_p for one in found]
    corrected = stats.false_discovery_control(suited) if found else []  # Benjamini and Hochberg
    return [one._replace(q=float(q)) for one, q in zip(found, corrected, strict=True)]


def _paired(
    road: str, family: str, indicator: str, before: np.ndarray, after: np.ndarray
) -> Comparison:
    change = np.round(after - before, 12)
    moved = change[change != 0]
    # Given a tie, SciPy would choose a slow permutation test. Its exact test errs on the safe side.
    method = "exact" if len(moved) <= 50 else "auto"
    wilcoxon_p = float(stats.wilcoxon(moved, method=method).pvalue) if len(moved) else 1.0
    t_p, test = np.nan, "Wilcoxon"
    if np.ptp(change):
        t_p = float(stats.ttest_rel(after, before).pvalue)
        test = "t" if stats.shapiro(change).pvalue >= ALPHA else test
    means = float(before.mean()), float(after.mean())
    return Comparison(road, family, indicator, len(change), *means, t_p, wilcoxon_p, test)
