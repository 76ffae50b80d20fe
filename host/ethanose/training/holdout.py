"""Judges each group with a model that has seen nothing of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.calibration.survey import Survey
from ethanose.detection import Floats, Model
from ethanose.errors import EthanoseError
from ethanose.evaluation.drives import Trial
from ethanose.evaluation.intervals import Interval, auroc_interval
from ethanose.evaluation.splits import group_folds

FOLDS = 5
Fold = tuple[list[Survey], list[Survey]]  # to train on, and to judge


def folds(surveys: Sequence[Survey], seed: int) -> list[Fold]:
    """Deal whole groups into folds, and spread those that hold alcohol evenly over them."""
    held = sorted({(label, each.group) for each in surveys for label in each.classes})
    clean, exposed = (
        [group for label, group in held if label == wanted] for wanted in (False, True)
    )
    if len(clean) < 2:
        raise EthanoseError("only one group holds clean air; record on another day too")
    if len(exposed) >= 2:
        labels, groups = map(np.array, zip(*held, strict=True))
        outs = [set(groups[test]) for _, test in group_folds(labels, groups, FOLDS, seed)]
    else:
        dealt = [*np.random.default_rng(seed).permutation(clean), *(set(exposed) - set(clean))]
        outs = [
            set(dealt[fold :: min(FOLDS, len(clean))]) for fold in range(min(FOLDS, len(clean)))
        ]
    return [
        ([s for s in surveys if s.group not in out], [s for s in surveys if s.group in out])
        for out in outs
    ]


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
