"""The paper's three classifiers and four regressors, judged one person out."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, ensemble, tree
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from ethanose.impairment.assessment.held_out import Assessment, assess, estimator_scores
from ethanose.impairment.assessment.workers import Jobs
from ethanose.impairment.gait import DEFAULT_LIMIT_UG_L
from ethanose.impairment.gait.differences import Differences
from ethanose.impairment.study.folder import UG_L_PER_G_DL
from ethanose.impairment.study.tasks import Task

BREATH = Task("Breath alcohol", "regression", DEFAULT_LIMIT_UG_L / UG_L_PER_G_DL)
# The paper gives no settings. With dozens of walks and a thousand features, some feature parts
# the classes by luck; trees that each see a random few cannot all lean on it.
_SOME_FEATURES = 0.1


def above_breath(limit_ug_l: float) -> Task:
    return Task(f"Above {limit_ug_l:g} µg/L", "binary", limit_ug_l / UG_L_PER_G_DL)


def fit(method: str, task: Task, X: np.ndarray, target: np.ndarray, seed: int) -> Any:
    """Classes weigh alike, so that 0.5 is a threshold whatever share of a study drank."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if task.kind == "regression":
            return _regressor(method, seed).fit(X, target)
        weights = compute_sample_weight("balanced", target)
        return _classifier(method, seed).fit(X, target, sample_weight=weights)


def judge(
    name: str, method: str, task: Task, differences: Differences, seed: int = 0, jobs: Jobs = 1
) -> Assessment:
    target = task.target(differences.cases)
    fit_predict = partial(_fit_predict, method, task, differences.X, target, seed)
    return assess(name, task, differences.cases, fit_predict, jobs)


def _fit_predict(
    method: str,
    task: Task,
    X: np.ndarray,
    target: np.ndarray,
    seed: int,
    train: np.ndarray,
    test: np.ndarray,
) -> np.ndarray:
    fitted = fit(method, task, X[train], target[train], seed)
    return estimator_scores(fitted, X[test], task).clip(0)


def _classifier(method: str, seed: int) -> Any:
    if method == "gradient-boosting":
        return ensemble.GradientBoostingClassifier(
            max_depth=2, max_features=_SOME_FEATURES, subsample=0.8, random_state=seed
        )
    if method == "adaboost":
        stump = tree.DecisionTreeClassifier(max_depth=1, max_features=_SOME_FEATURES)
        return ensemble.AdaBoostClassifier(stump, random_state=seed)
    return tree.DecisionTreeClassifier(criterion="entropy", random_state=seed)


def _regressor(method: str, seed: int) -> Any:
    if method == "gradient-boosting":
        return ensemble.GradientBoostingRegressor(
            max_depth=2, max_features=_SOME_FEATURES, subsample=0.8, random_state=seed
        )
    if method == "adaboost":
        weak = tree.DecisionTreeRegressor(max_depth=3, max_features=_SOME_FEATURES)
        return ensemble.AdaBoostRegressor(weak, random_state=seed)
    if method == "lasso":
        return make_pipeline(StandardScaler(), LassoCV(eps=0.05, cv=2, tol=0.01))
    return tree.DecisionTreeRegressor(random_state=seed)
