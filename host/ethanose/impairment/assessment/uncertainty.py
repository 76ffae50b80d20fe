"""95% intervals for figures of models that were each trained on the other people.

Resampling people takes the trained models as given. But each person also shaped everyone else's
model, so two people who happen to be alike raise each other's scores, and luck counts twice. For a
linear model with nothing to learn that doubles the variance, so it is doubled here. The bounds are
Korn and Graubard's (1998), which allow for few people and do not close up at a perfect score.
"""

from math import isnan

import numpy as np
from scipy import stats

from ethanose.evaluation.intervals import LEVEL, Interval
from ethanose.impairment.study.cases import Cases

_LUCK_COUNTS = 2
_A_TRIAL_S = 3600  # a phase is at most one trial, or one an hour if it is longer


def allowing_for_training(resampled: Interval, cases: Cases) -> Interval:
    """Widen the interval of a share, such as an AUROC, that came from resampling these people."""
    if isnan(resampled.low):
        return resampled
    share, upper = float(np.clip(resampled.value, 0, 1)), (1 + LEVEL) / 2
    people = len(np.unique(cases.person))
    z, t = stats.norm.ppf(upper), stats.t.ppf(upper, people - 1)
    variance = ((resampled.high - resampled.low) / (2 * z)) ** 2 * people / (people - 1)
    # As many independent trials as would scatter this much, if the study holds so many.
    hours = cases.in_phase_s // _A_TRIAL_S
    trials = float(len(set(zip(cases.person, cases.phase, hours, strict=True))))
    if variance > 1e-12 and 0 < share < 1:
        trials = min(trials, share * (1 - share) / (_LUCK_COUNTS * variance))
    trials *= (z / t) ** 2
    hits, misses = share * trials, (1 - share) * trials
    low = stats.beta.ppf(1 - upper, hits, misses + 1) if hits else 0
    high = stats.beta.ppf(upper, hits + 1, misses) if misses else 1
    return Interval(resampled.value, float(low), float(high))
