"""The gait paper's experiments."""

from collections.abc import Iterator
from dataclasses import replace

from ethanose.impairment.assessment import Assessment, why_not
from ethanose.impairment.gait import CLASSIFIERS, LIMITS_UG_L, REGRESSORS
from ethanose.impairment.gait.differences import Differences
from ethanose.impairment.gait.features import FAMILIES
from ethanose.impairment.gait.learners import BREATH, above_breath, judge
from ethanose.impairment.study import Study
from ethanose.impairment.workers import Jobs

_PAIRS = (("phone", "watch"), ("phone", "glasses"))


def every_model(
    study: Study, differences: Differences, limit_ug_l: float, seed: int, jobs: Jobs
) -> Iterator[Assessment]:
    """Judge each classifier at the paper's limits and at `limit_ug_l`, then each regressor."""
    judged: dict[tuple[str, bytes], Assessment] = {}
    for task in map(above_breath, sorted({*LIMITS_UG_L, limit_ug_l})):
        if reason := why_not(task, differences.cases):
            study.omit(f"{task.name} is not judged: {reason}.")
            continue
        for method in CLASSIFIERS:
            # Two limits with no walk between them ask the same question.
            question = method, task.target(differences.cases).tobytes()
            if question not in judged:
                judged[question] = judge(method, method, task, differences, seed, jobs)
            yield replace(judged[question], task=task)
    yield from (judge(method, method, BREATH, differences, seed, jobs) for method in REGRESSORS)


def ablations(
    differences: Differences, limit_ug_l: float, seed: int, jobs: Jobs
) -> Iterator[Assessment]:
    """Judge models that have only some of the devices, or only some families of features."""
    worn = differences.devices
    sets = [each for each in (*zip(worn, strict=True), *_PAIRS) if set(each) < set(worn)]
    devices = {" + ".join(each): differences.only(*each) for each in sets}
    families = {}
    for family in FAMILIES:
        families[f"only {family}"] = differences.only(family)
        families[f"without {family}"] = differences.without(family)
    task, best = above_breath(limit_ug_l), CLASSIFIERS[0]
    if why_not(task, differences.cases) is None:
        for name, part in (devices | families).items():
            yield judge(f"{best}, {name}", best, task, part, seed, jobs)
    for name, part in devices.items():
        for method in REGRESSORS:
            yield judge(f"{method}, {name}", method, BREATH, part, seed, jobs)
