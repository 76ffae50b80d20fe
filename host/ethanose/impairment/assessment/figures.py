"""How good a model's held-out scores are: pooled over everyone, and for each person."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from ethanose.evaluation import intervals, metrics
from ethanose.evaluation.intervals import Interval
from ethanose.impairment.study import THRESHOLD, Cases, Task

_LUCK_COUNTS = 2  # see `_widened`
_A_TRIAL_S = 3600  # a phase is at most one trial, or one for each hour if it is longer


@dataclass(frozen=True, eq=False)
class Assessment:
    """A score for each case, from a model that never saw that case's person.

    A score is a risk or g/dL; for classes, it is a row with the probability of each class.
    """

    name: str
    task: Task
    cases: Cases
    scores: np.ndarray

    @cached_property
    def ranking(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth (0 or 1), score and person. Each class is ranked against all the others."""
        if self.task.kind != "classes":
            return self.task.is_above(self.cases.bac_g_dl), self.scores, self.cases.person
        classes = self.scores.shape[1]
        truth = self.task.target(self.cases)[:, None] == np.arange(classes)
        return truth.ravel(), self.scores.ravel(), self.cases.person.repeat(classes)

    @cached_property
    def auroc(self) -> Interval:
        """The AUROC of everyone's cases in one ranking."""
        return _widened(intervals.auroc_interval(*self.ranking), self.cases)

    @cached_property
    def auprc(self) -> Interval:
        return _widened(intervals.auprc_interval(*self.ranking), self.cases)

    @property
    def prevalence(self) -> float:
        """The share of cases that are positive, which is also the AUPRC of guessing."""
        return float(self.ranking[0].mean()) if len(self.cases) else np.nan

    @cached_property
    def by_person(self) -> dict[str, tuple[float, float]]:
        """The AUROC and AUPRC of each person who has both positive and negative cases."""
        truth, score, person = self.ranking
        own = {str(name): person == name for name in np.unique(person)}
        return {
            name: (metrics.auroc(truth[rows], score[rows]), metrics.auprc(truth[rows], score[rows]))
            for name, rows in own.items()
            if 0 < truth[rows].mean() < 1
        }

    @cached_property
    def person_means(self) -> list[Interval]:
        """The means of `by_person`: the AUROC, then the AUPRC."""
        people, areas = [*self.by_person], np.reshape([*self.by_person.values()], (-1, 2))
        theirs = self.cases[np.isin(self.cases.person, people)]
        return [_widened(intervals.mean_interval(column, people), theirs) for column in areas.T]

    @cached_property
    def treated(self) -> "Assessment":
        """The same scores, for the treatment arm alone."""
        rows = self.cases.treated
        return replace(self, cases=self.cases[rows], scores=self.scores[rows])

    @property
    def confusion(self) -> metrics.Confusion:
        return metrics.confusion(self.ranking[0], self.scores >= THRESHOLD)

    @property
    def errors(self) -> metrics.RegressionErrors:
        """The errors of a regression, in g/dL."""
        return metrics.regression_errors(self.cases.bac_g_dl, self.scores)


def _widened(resampled: Interval, cases: Cases) -> Interval:
    """Widen an interval from resampling people, to allow for the luck of training as well.

    Resampling takes the trained models as given. But each person also shaped everyone else's
    model, so two people who happen to be alike raise each other's scores, and luck counts twice.
    For a linear model with nothing to learn that doubles the variance, so it is doubled here. The
    bounds are Korn and Graubard's (1998), which stay apart even at a perfect score.
    """
    if np.isnan(resampled.low):
        return resampled
    share, upper = float(np.clip(resampled.value, 0, 1)), (1 + intervals.LEVEL) / 2
    people = len(np.unique(cases.person))
    z, t = stats.norm.ppf(upper), stats.t.ppf(upper, people - 1)
    variance = ((resampled.high - resampled.low) / (2 * z)) ** 2 * people / (people - 1)
    # Count the independent trials that would scatter this much, up to as many as the study has.
    hours = cases.in_phase_s // _A_TRIAL_S
    trials = float(len(set(zip(cases.person, cases.phase, hours, strict=True))))
    if variance > 1e-12 and 0 < share < 1:
        trials = min(trials, share * (1 - share) / (_LUCK_COUNTS * variance))
    trials *= (z / t) ** 2
    hits, misses = share * trials, (1 - share) * trials
    low = stats.beta.ppf(1 - upper, hits, misses + 1) if hits else 0
    high = stats.beta.ppf(upper, hits + 1, misses) if misses else 1
    return Interval(resampled.value, float(low), float(high))
