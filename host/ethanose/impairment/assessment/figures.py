"""The figures of held-out scores: for each person, averaged over people, and pooled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ethanose.evaluation import metrics
from ethanose.evaluation.intervals import Interval, auprc_interval, auroc_interval, mean_interval
from ethanose.impairment.assessment.uncertainty import allowing_for_training
from ethanose.impairment.study.cases import Cases
from ethanose.impairment.study.tasks import Task


@dataclass(frozen=True)
class Figures:
    """Each figure is worked out when it is first asked for. Intervals are over people."""

    task: Task
    cases: Cases
    scores: np.ndarray

    @cached_property
    def ranking(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Truth (0 or 1), score and person. Classes are stacked, each against the rest."""
        if self.task.kind != "classes":
            return self.task.is_above(self.cases.bac_g_dl), self.scores, self.cases.person
        classes = self.scores.shape[1]
        truth = self.task.target(self.cases)[:, None] == np.arange(classes)
        return truth.ravel(), self.scores.ravel(), self.cases.person.repeat(classes)

    @cached_property
    def auroc(self) -> Interval:
        """Pooled over everyone."""
        return allowing_for_training(auroc_interval(*self.ranking), self.cases)

    @cached_property
    def auprc(self) -> Interval:
        return allowing_for_training(auprc_interval(*self.ranking), self.cases)

    @property
    def prevalence(self) -> float:
        """The AUPRC of guessing."""
        return float(self.ranking[0].mean()) if len(self.cases) else np.nan

    @cached_property
    def by_person(self) -> dict[str, tuple[float, float]]:
        """AUROC and AUPRC, for those who have cases on both sides."""
        truth, score, person = self.ranking
        own = {str(name): person == name for name in np.unique(person)}
        return {
            name: (metrics.auroc(truth[rows], score[rows]), metrics.auprc(truth[rows], score[rows]))
            for name, rows in own.items()
            if 0 < truth[rows].mean() < 1
        }

    @cached_property
    def person_auroc(self) -> Interval:
        """The mean over people."""
        return self._mean_over_people([auroc for auroc, _ in self.by_person.values()])

    @cached_property
    def person_auprc(self) -> Interval:
        return self._mean_over_people([auprc for _, auprc in self.by_person.values()])

    @cached_property
    def treated(self) -> "Figures":
        """The same scores, for the treatment arm alone."""
        rows = self.cases.treated
        return self if rows.all() else Figures(self.task, self.cases[rows], self.scores[rows])

    @property
    def errors(self) -> metrics.RegressionErrors:
        """Of a regression, in g/dL."""
        return metrics.regression_errors(self.cases.bac_g_dl, self.scores)

    def _mean_over_people(self, areas: list[float]) -> Interval:
        people = list(self.by_person)
        theirs = self.cases[np.isin(self.cases.person, people)]
        return allowing_for_training(mean_interval(areas, people), theirs)
