"""The paper's three classifiers and four regressors, and the training of a model to save."""

from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ethanose.impairment.assessment import Assessment, assess, fit
from ethanose.impairment.gait import DEFAULT_LIMIT_UG_L
from ethanose.impairment.gait.differences import Differences
from ethanose.impairment.gait.model import GaitModel
from ethanose.impairment.models.trees import Trees
from ethanose.impairment.study import Task
from ethanose.impairment.study.folder import UG_L_PER_G_DL
from ethanose.impairment.workers import Jobs

BREATH = Task("Breath alcohol", "regression", DEFAULT_LIMIT_UG_L / UG_L_PER_G_DL)
# The paper gives no settings. With dozens of walks and a thousand features, some feature separates
# the classes by luck. If each tree sees only a random few, they cannot all depend on that one.
_SOME_FEATURES = 0.1
_LEAST_SURENESS = 0.05  # with this, a model no better than chance gives risks of 0.49 to 0.51


def above_breath(limit_ug_l: float) -> Task:
    return Task(f"Above {limit_ug_l:g} µg/L", "binary", limit_ug_l / UG_L_PER_G_DL)


def learner(method: str, task: Task, seed: int = 0) -> Any:
    classifies = task.kind == "binary"
    if method == "gradient-boosting":
        boosting = GradientBoostingClassifier if classifies else GradientBoostingRegressor
        return boosting(max_depth=2, max_features=_SOME_FEATURES, subsample=0.8, random_state=seed)
    if method == "lasso":
        return make_pipeline(StandardScaler(), LassoCV(eps=0.05, cv=2, tol=0.01))
    if method == "adaboost" and classifies:
        stump = tree.DecisionTreeClassifier(max_depth=1, max_features=_SOME_FEATURES)
        return ensemble.AdaBoostClassifier(stump, random_state=seed)
    if method == "adaboost":
        weak = tree.DecisionTreeRegressor(max_depth=3, max_features=_SOME_FEATURES)
        return ensemble.AdaBoostRegressor(weak, random_state=seed)
    if classifies:
        return tree.DecisionTreeClassifier(criterion="entropy", random_state=seed)
    return tree.DecisionTreeRegressor(random_state=seed)


def judge(
    name: str, method: str, task: Task, differences: Differences, seed: int = 0, jobs: Jobs = 1
) -> Assessment:
    return assess(name, learner(method, task, seed), task, differences.cases, differences.X, jobs)


def train(
    differences: Differences, method: str, limit_ug_l: float, simulated: bool, seed: int, jobs: Jobs
) -> tuple[GaitModel, Assessment]:
    """Return a model fitted to everyone, and how its method does on people it has not seen."""
    task, cases = above_breath(limit_ug_l), differences.cases
    judged = judge(method, method, task, differences, seed, jobs)
    trees = Trees.of(fit(learner(method, task, seed), task, cases, differences.X))
    # Trees learn a small study by heart, and then vote 0 or 1 whether right or wrong. Platt's
    # scaling draws the risk towards 0.5, as far as the votes on unseen people call for.
    scaling = LogisticRegression(C=3, fit_intercept=False)
    slope = fit(scaling, task, cases, 2 * judged.scores[:, None] - 1).coef_[0, 0]
    sureness = float(np.maximum(slope, _LEAST_SURENESS))
    return GaitModel(method, limit_ug_l, differences.names, trees, sureness, simulated), judged
