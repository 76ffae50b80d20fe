"""Trains a classifier for every road and source, or judges each on people it has not seen."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment import Assessment, assess, fit, why_not
from ethanose.impairment.driving.classifiers import NAMES, Classifier, more_confident
from ethanose.impairment.driving.indicators import BOTH, CAMERA, INTERPRETATIONS, VEHICLE
from ethanose.impairment.driving.learning.dataset import Dataset
from ethanose.impairment.driving.learning.learner import DrivingLearner
from ethanose.impairment.driving.model import DrivingModel
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS
from ethanose.impairment.study import Phase, Task
from ethanose.impairment.workers import Jobs, share_out
from ethanose.progress import track
from ethanose.tables.layout import plain_name

AVERAGED = "roads averaged"
_LONG_S = 60.0  # a worker with PyTorch holds 500 MB, which is too much to pay for saving less


class Model(NamedTuple):
    road: str
    method: str
    source: str

    @property
    def name(self) -> str:
        return f"{self.road}: {NAMES[self.method]}, {self.source}"


def usable_roads(dataset: Dataset, task: Task, wanted: Collection[str] = ()) -> list[str]:
    """List the wanted roads, or else all that have enough people on both sides of the limit."""
    wanted, folder = [plain_name(road) for road in wanted], dataset.study.folder
    for road in wanted or [ALL_ROADS]:
        if road not in dataset.roads:
            raise EthanoseError(f"{folder}: has no road '{road}', only {', '.join(dataset.roads)}")
        if reason := why_not(task, dataset.roads[road].cases):
            raise EthanoseError(f"{folder}: {reason}")
    usable = [road for road, data in dataset.roads.items() if not why_not(task, data.cases)]
    return [road for road in usable if road in (wanted or usable)]


def train(dataset: Dataset, task: Task, method: str, fuse_data: bool, seed: int) -> DrivingModel:
    """Without `fuse_data` there is no model of both sources, so the more confident one decides."""
    sources = [source for source in dataset.sources if fuse_data or source != BOTH]
    roads: dict[str, dict[str, Classifier]] = defaultdict(dict)
    for road, source in track([*product(usable_roads(dataset, task), sources)], "Training"):
        learner, data = DrivingLearner(task, method, source, seed), dataset.roads[road]
        roads[road][source] = fit(learner, task, data.cases, data.sections).classifier_
    ranges = {
        road: {
            name: (float(np.nanmin(values)), float(np.nanmax(values)))
            for (_, name), values in dataset.roads[road].indicators().items()
        }
        for road in roads
    }
    return DrivingModel(task, dataset.study.simulated, dict(roads), ranges)


def evaluate(
    dataset: Dataset,
    task: Task,
    methods: Sequence[str] = tuple(NAMES),
    roads: Collection[str] = (),
    seed: int = 0,
    jobs: Jobs = 1,
) -> dict[Model, Assessment]:
    """With several types of road, the results end with their mean, which is what `score` gives."""
    plan = product(usable_roads(dataset, task, roads), methods, dataset.sources)
    models, work, results = [Model(*each) for each in plan], [], {}
    for model in models:
        data, learner = dataset.roads[model.road], DrivingLearner(task, *model[1:], seed)
        work.append((model.name, learner, task, data.cases, data.sections))
    for model, one in zip(models, share_out(assess, work, "Models", jobs, _LONG_S), strict=True):
        cases = dataset.roads[model.road].cases  # the same object each time, to share its clock
        results[model] = Assessment(model.name, task, cases, one.scores)
        if model.source == BOTH:
            singles = (results[model._replace(source=each)].scores for each in (VEHICLE, CAMERA))
            fused = model._replace(source=INTERPRETATIONS)
            results[fused] = Assessment(fused.name, task, cases, more_confident(*singles))
    return results | dict(_averaged(dataset, task, results))


def _averaged(
    dataset: Dataset, task: Task, results: dict[Model, Assessment]
) -> Iterator[tuple[Model, Assessment]]:
    roads = {model.road for model in results} - {ALL_ROADS}
    if len(roads) < 2:
        return
    risks: dict[Model, dict[Phase, list[float]]] = defaultdict(lambda: defaultdict(list))
    for model in (model for model in results if model.road in roads):
        driven = dataset.roads[model.road].phases
        for phase, risk in zip(driven, results[model].scores, strict=True):
            risks[model._replace(road=AVERAGED)][phase].append(risk)
    phases = [phase for phase in dataset.study.phases if phase in next(iter(risks.values()))]
    cases = dataset.study.cases(phases)
    for model, own in risks.items():
        means = np.array([np.mean(own[phase]) for phase in phases])
        yield model, Assessment(model.name, task, cases, means)
