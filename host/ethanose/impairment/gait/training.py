"""Fits a gait model to everyone, and tempers it by how it fared one person out."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from ethanose.impairment.assessment.held_out import Assessment
from ethanose.impairment.assessment.workers import Jobs
from ethanose.impairment.gait.differences import (
    Differences,
)
from ethanose.impairment.gait.learners import above_breath, fit, judge
from ethanose.impairment.gait.model import GaitModel
from ethanose.impairment.models.trees import Trees

_LEAST_SURENESS = 0.05  # a model no better than chance gives risks of 0.49 to 0.51


def train(
    differences: Differences,
    method: str,
    limit_ug_l: float,
    simulated: bool,
    seed: int = 0,
    jobs: Jobs = 1,
) -> tuple[GaitModel, Assessment]:
    """The model fitted to everyone, and how its method fares one person out."""
    task = above_breath(limit_ug_l)
    judged = judge(method, method, task, differences, seed, jobs)
    trees = Trees.of(fit(method, task, differences.X, judged.target, seed))
    sureness = _sureness(judged.scores, judged.target)
    return GaitModel(method, limit_ug_l, differences.names, trees, sureness, simulated), judged


def _sureness(votes: np.ndarray, target: np.ndarray) -> float:
    """Trees learn a small study by heart and then vote 0.00 or 1.00, right or wrong.

    Platt's scaling, through 0.5, draws the risk in as far as the held-out votes call for.
    """
    scaling = LogisticRegression(C=3, fit_intercept=False, class_weight="balanced")
    return max(float(scaling.fit(2 * votes[:, None] - 1, target).coef_[0, 0]), _LEAST_SURENESS)
