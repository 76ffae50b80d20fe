"""Fits any scikit-learn estimator to a study, and judges it by leaving out each person in turn."""

from functools import lru_cache

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import SplineTransformer
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment.figures import Assessment
from ethanose.impairment.study import Cases, Task
from ethanose.impairment.workers import Jobs, share_out


def fit(estimator: BaseEstimator, task: Task, cases: Cases, X: np.ndarray) -> BaseEstimator:
    """Return a fitted copy. The classes weigh the same, however many of the study's people drank.

    An estimator that takes `groups` is told whose each row is.
    """
    target, extras = task.target(cases), {}
    if is_classifier(estimator) and has_fit_parameter(estimator, "sample_weight"):
        extras["sample_weight"] = compute_sample_weight("balanced", target)
    if has_fit_parameter(estimator, "groups"):
        extras["groups"] = cases.person
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return clone(estimator).fit(X, target, **extras)


def assess(
    name: str, estimator: BaseEstimator, task: Task, cases: Cases, X: np.ndarray, jobs: Jobs = 1
) -> Assessment:
    """Score each person with a model that has learned from the others. `X` has a row a case.

    This is scikit-learn's `cross_val_predict`, with a progress bar and weights for each split.
    """
    if reason := why_not(task, cases):
        raise EthanoseError(f"{task.name} cannot be judged: {reason}")
    splits = list(LeaveOneGroupOut().split(X, groups=cases.person))
    work = [(estimator, task, cases, X, *split) for split in splits]
    scores = np.concatenate(share_out(_held_out_scores, work, f"{task.name}: {name}", jobs))
    order = np.argsort(np.concatenate([test for _, test in splits]))
    return Assessment(name, task, cases, scores[order])


def _held_out_scores(
    estimator: BaseEstimator, task: Task, cases: Cases, X: np.ndarray, *split: np.ndarray
) -> np.ndarray:
    train, test = split
    fitted = fit(estimator, task, cases[train], X[train])
    if task.kind == "regression":
        return fitted.predict(X[test]).clip(min=0)
    probabilities = fitted.predict_proba(X[test])
    return probabilities[:, 1] if task.kind == "binary" else probabilities


def why_not(task: Task, cases: Cases) -> str | None:
    """Say what a study lacks for this task, or return None if it lacks nothing."""
    if len(np.unique(cases.person)) < 2:
        return "fewer than two people have usable recordings; add more"
    target = task.target(cases)
    if task.kind == "regression":
        return None if np.ptp(target) else "everyone has the same blood alcohol; check breath.csv"
    labels = [f"recordings {side} {task.limit_g_dl:g} g/dL" for side in ("at or below", "above")]
    if task.kind == "classes":
        labels = [f"a phase named '{name}'" for name in np.unique(cases.phase)]
    for k, label in enumerate(labels):
        if len(np.unique(cases.person[target == k])) < 2:
            return f"fewer than two people have {label}; add more"
    return None if len(labels) > 1 else "there is only one phase"


@lru_cache(maxsize=16)
def clock(task: Task, cases: Cases) -> Assessment:
    """Judge a model that sees only the time of day and the time since the study began."""
    # Splines are needed because alcohol rises and falls: the highest phase is the middle one.
    day = SplineTransformer(knots=np.linspace(0, 24, 13)[:, None], extrapolation="periodic")
    since = SplineTransformer(n_knots=6).fit_transform(cases.in_study_s[:, None])
    X = np.hstack([day.fit_transform(cases.hour[:, None]), since])
    model = Ridge() if task.kind == "regression" else LogisticRegression()
    return assess("clock time alone", model, task, cases, X)
