"""Every method finds an effect that was planted in a simulated study, and none where none was.

Each check has a quick form, with a strong effect in a small study, and a soak that prints the
figures in the docs. One study without an effect can land far from 0.5, so several are averaged.
"""

import numpy as np
import pytest

from ethanose.impairment import gait
from ethanose.impairment.assessment import assess, clock
from ethanose.impairment.driving.classifiers import NAMES
from ethanose.impairment.driving.learning import experiments as driving
from ethanose.impairment.driving.learning.dataset import read_dataset
from ethanose.impairment.driving.learning.learner import DrivingLearner
from ethanose.impairment.gait.differences import read_differences
from ethanose.impairment.gait.learners import BREATH, above_breath, judge
from ethanose.impairment.study.simulated import simulate_study
from ethanose.impairment.study.tasks import EARLY_WARNING
from ethanose.impairment.watch.learning import experiments as watch
from ethanose.impairment.watch.learning.cohort import read_cohort
from ethanose.impairment.watch.recipe import Recipe


def watches(folder, effect, seed, full):
    people, minutes, window_s = (10, 2, 60) if full else (5, 1, 30)
    if full and effect:  # the smaller study is too short to learn an effect of the usual size from
        people, minutes, window_s = 15, 5, 180
    study = simulate_study(folder, ["watch"], people, effect, minutes, seed)
    recipes = [
        Recipe(method, window_s=window_s, epochs=10 if full else 4) for method in ("lasso", "cnn")
    ]
    return [
        each.assessment for each in watch.evaluate(read_cohort(study), [EARLY_WARNING], recipes)
    ]


def walks(folder, effect, seed, full):
    study = simulate_study(folder, ["gait"], 20 if full else 8, effect, seed=seed)
    differences = read_differences(study, ["phone", "watch"] if full else ["glasses"])
    kinds = (above_breath(240), gait.CLASSIFIERS), (BREATH, gait.REGRESSORS)
    return [
        judge(f"{method} ({task.kind})", method, task, differences)
        for task, methods in kinds
        for method in methods
    ]


def drives(folder, effect, seed, full):
    people, minutes = (10, 3) if full else (6, 1)
    dataset = read_dataset(simulate_study(folder, ["driving"], people, effect, minutes, seed), {})
    if full:  # the two slow methods are judged on whole drives only
        quick = driving.evaluate(dataset, EARLY_WARNING, ["logistic", "xgboost"])
        slow = driving.evaluate(dataset, EARLY_WARNING, ["forest", "lstm"], ["all"])
        return [*quick.values(), *slow.values()]
    whole = dataset.roads["all"]
    learners = [DrivingLearner(EARLY_WARNING, method, "data fusion") for method in NAMES]
    return [assess(one.method, one, one.task, whole.cases, whole.sections) for one in learners]


def mean_areas(source, folder, effect, studies, full):
    found = [source(folder / str(seed), effect, seed, full) for seed in range(studies)]
    means = {}
    for same in zip(*found, strict=True):
        areas = [one.auroc.value for one in same]
        means[same[0].name] = np.mean(areas)
        by_clock = np.mean([clock(one.task, one.cases).auroc.value for one in same])
        print(
            f"{source.__name__}, effect {effect}, {same[0].name}: {np.mean(areas):.2f} "
            f"({min(areas):.2f} to {max(areas):.2f}), clock {by_clock:.2f}"
        )
    return means


def forms(*quick, soak):
    slow = [pytest.mark.soak, pytest.mark.timeout(1800)]
    return [
        pytest.param(False, *quick, id="quick"),
        pytest.param(True, *soak, id="full", marks=slow),
    ]


@pytest.mark.parametrize("source", [watches, walks, drives])
@pytest.mark.parametrize(("full", "effect", "studies"), forms(3, 1, soak=(1, 3)))
def test_a_planted_effect_is_found(tmp_path, source, full, effect, studies):
    means = mean_areas(source, tmp_path, effect, 1 if source is watches else studies, full)
    assert {name: area for name, area in means.items() if not area > (0.7 if full else 0.8)} == {}


@pytest.mark.parametrize("source", [watches, walks, drives])
@pytest.mark.parametrize(("full", "studies"), forms(2, soak=(6,)))
def test_no_effect_is_invented(tmp_path, source, full, studies):
    # Far under 0.5 is no skill either: a model with nothing to learn gives the others' mean.
    means = mean_areas(source, tmp_path, 0, studies, full)
    assert {name: area for name, area in means.items() if not area < (0.68 if full else 0.75)} == {}
