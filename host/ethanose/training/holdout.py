"""Judges each group with a model that has seen nothing of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.calibration.fitting import Survey
from ethanose.detection import Floats, Model
from ethanose.evaluation.drives import Trial
from ethanose.evaluation.intervals import Interval, auroc_interval
from ethanose.evaluation.splits import group_folds

FOLDS = 5
Fold = tuple[list[Survey], list[Survey]]  # to train on, and to judge


def folds(surveys: Sequence[Survey], seed: int) -> list[Fold]:
    """EthanoseError unless each class is in two groups or more."""
    held = [
        ("alcohol" if label else "clean", each.recording.group)
        for each in surveys
        for label in each.classes
    ]
    labels, groups = map(np.array, zip(*held, strict=True))
    parts = []
    for _, test in group_folds(labels, groups, FOLDS, seed):
        out = set(groups[test])
        train = [each for each in surveys if each.recording.group not in out]
        parts.append((train, [each for each in surveys if each.recording.group in out]))
    return parts


def judge(parts: Sequence[Fold], fit: Callable[[Sequence[Survey]], Model]) -> list[Trial]:
    trials = []
    for train, test in parts:
        model = fit(train)
        trials += [Trial.of(model, each.recording) for each in test]
    return sorted(trials, key=lambda trial: trial.recording.name)


class Pooled(NamedTuple):
    """Every window that has a score."""

    alcohol: NDArray[np.bool_]
    scores: Floats
    groups: NDArray[np.str_]

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Pooled":
        scores = np.concatenate([trial.scores for trial in trials])
        alcohol = np.concatenate([trial.alcohol for trial in trials])
        names = [trial.recording.group for trial in trials]
        groups = np.repeat(names, [len(trial.windows) for trial in trials])
        scored = ~np.isnan(scores)
        return cls(alcohol[scored], scores[scored], groups[scored])


def auc(splits: Sequence[Sequence[Trial]], seed: int) -> Interval:
    """The pooled AUC and its interval over groups, averaged over the splits."""
    each = [auroc_interval(*Pooled.of(trials), seed) for trials in splits]
    return Interval(*np.mean([(i.value, i.low, i.high) for i in each], axis=0).tolist())
