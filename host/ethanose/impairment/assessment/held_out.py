"""Leave one person out, beside what the clock alone achieves on the same cases."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import SplineTransformer

from ethanose.errors import EthanoseError
from ethanose.evaluation.splits import leave_one_group_out
from ethanose.impairment.assessment.figures import Figures
from ethanose.impairment.assessment.workers import Jobs, share_out
from ethanose.impairment.study.cases import Cases
from ethanose.impairment.study.tasks import Task

FitPredict = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Learns from the first rows and scores the second: P(above), g/dL, or a row of P(class)."""


@dataclass(frozen=True)
class Assessment:
    """One model's held-out scores for one task."""

    name: str
    figures: Figures

    @classmethod
    def of(cls, name: str, task: Task, cases: Cases, scores: np.ndarray) -> "Assessment":
        """From scores that are already held out, such as the mean of two assessments'."""
        return cls(name, Figures(task, cases, scores))

    @property
    def task(self) -> Task:
        return self.figures.task

    @property
    def cases(self) -> Cases:
        return self.figures.cases

    @property
    def scores(self) -> np.ndarray:
        return self.figures.scores

    @property
    def target(self) -> np.ndarray:
        return self.task.target(self.cases)

    @property
    def clock(self) -> Figures:
        """A model that sees no sensor, only the time of day and the time since the study began."""
        return _clock(self.task, self.cases)


def assess(
    name: str, task: Task, cases: Cases, fit_predict: FitPredict, jobs: Jobs = 1
) -> Assessment:
    """Score each person with a model that has learned from the others."""
    if (reason := why_not(task, cases)) is not None:
        raise EthanoseError(f"{task.name} cannot be judged one person out: {reason}")
    splits = leave_one_group_out(None, cases.person)
    parts = share_out(fit_predict, splits, f"{task.name}: {name}", jobs)
    order = np.argsort(np.concatenate([test for _, test in splits]))
    return Assessment.of(name, task, cases, np.concatenate(parts)[order])


def assess_estimator(
    name: str, task: Task, cases: Cases, estimator: Any, X: np.ndarray
) -> Assessment:
    """`assess` for a scikit-learn classifier or regressor and a row of features for each case."""
    fit_predict = partial(_fit_predict, estimator, X, task.target(cases), task)
    return assess(name, task, cases, fit_predict)


def estimator_scores(fitted: Any, X: np.ndarray, task: Task) -> np.ndarray:
    """What a `FitPredict` returns, from a scikit-learn estimator."""
    if task.kind == "regression":
        return fitted.predict(X)
    probabilities = fitted.predict_proba(X)
    return probabilities[:, 1] if task.kind == "binary" else probabilities


def why_not(task: Task, cases: Cases) -> str | None:
    """What a study lacks for this task, if anything."""
    if len(np.unique(cases.person)) < 2:
        return "fewer than two people have usable recordings; add more"
    target = task.target(cases)
    if task.kind == "regression":
        return None if np.ptp(target) else "everyone has the same blood alcohol; check breath.csv"
    limit = f"{task.limit_g_dl:g} g/dL"
    labels = [f"recordings at or below {limit}", f"recordings above {limit}"]
    if task.kind == "classes":
        labels = [f"a phase named '{name}'" for name in np.unique(cases.phase)]
    for k, label in enumerate(labels):
        if len(np.unique(cases.person[target == k])) < 2:
            return f"fewer than two people have {label}; add more"
    return None if len(labels) > 1 else "there is only one phase"


def _fit_predict(
    estimator: Any,
    X: np.ndarray,
    target: np.ndarray,
    task: Task,
    train: np.ndarray,
    test: np.ndarray,
) -> np.ndarray:
    return estimator_scores(clone(estimator).fit(X[train], target[train]), X[test], task)


@lru_cache(maxsize=16)
def _clock(task: Task, cases: Cases) -> Figures:
    # Splines, since alcohol rises and falls: the phase above the limit is the middle one.
    day = SplineTransformer(knots=np.linspace(0, 24, 13)[:, None], extrapolation="periodic")
    since = SplineTransformer(n_knots=6).fit_transform(cases.in_study_s[:, None])
    X = np.hstack([day.fit_transform(cases.hour[:, None]), since])
    model = Ridge() if task.kind == "regression" else LogisticRegression(class_weight="balanced")
    return assess_estimator("clock time alone", task, cases, model, X).figures
