"""Fits classifiers on every road and source: one person out, or on everyone for a model."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment.held_out import Assessment, assess, why_not
from ethanose.impairment.assessment.workers import Jobs, share_out
from ethanose.impairment.driving.classifiers import NAMES, Classifier, fit, more_confident
from ethanose.impairment.driving.indicators.road_section import (
    BOTH,
    CAMERA,
    INTERPRETATIONS,
    VEHICLE,
    RoadSection,
)
from ethanose.impairment.driving.learning.dataset import Dataset, RoadData
from ethanose.impairment.driving.model import DrivingModel
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS
from ethanose.impairment.study.tasks import Task
from ethanose.progress import track
from ethanose.tables.layout import plain_name

AVERAGED = "roads averaged"


@dataclass(frozen=True)
class Result:
    road: str
    classifier: str
    source: str
    assessment: Assessment


def usable_roads(dataset: Dataset, task: Task, wanted: Collection[str] = ()) -> list[str]:
    """The wanted roads, or else each one that has enough people on both sides of the limit."""
    wanted = [plain_name(road) for road in wanted]
    for road in wanted or [ALL_ROADS]:
        if road not in dataset.roads:
            known = ", ".join(dataset.roads)
            raise EthanoseError(
                f"{dataset.study.folder}: has no road '{road}'; choose from {known}"
            )
        if reason := why_not(task, dataset.roads[road].cases):
            raise EthanoseError(f"{dataset.study.folder}: {reason}")
    return [
        road
        for road, data in dataset.roads.items()
        if (road in wanted if wanted else not why_not(task, data.cases))
    ]


def train(
    dataset: Dataset, task: Task, kind: str, fuse_data: bool = True, seed: int = 0
) -> DrivingModel:
    """Without `fuse_data`, two sources are fused by their interpretations."""
    sources = [source for source in dataset.sources if fuse_data or source != BOTH]
    plan = [(road, source) for road in usable_roads(dataset, task) for source in sources]
    roads: dict[str, dict[str, Classifier]] = {}
    for road, source in track(plan, "Training"):
        data = dataset.roads[road]
        fitted = fit(kind, source, data.stretches, task.target(data.cases), data.cases.person, seed)
        roads.setdefault(road, {})[source] = fitted
    ranges = {road: _ranges(dataset.roads[road].stretches) for road in roads}
    return DrivingModel(task, dataset.study.simulated, roads, ranges)


def evaluate(
    dataset: Dataset,
    task: Task,
    classifiers: Sequence[str] = tuple(NAMES),
    roads: Collection[str] = (),
    seed: int = 0,
    jobs: Jobs = 1,
) -> list[Result]:
    """With several types of road, the results end with their mean, which is what `score` gives."""
    plan = [(road, kind) for road in usable_roads(dataset, task, roads) for kind in classifiers]
    models = [
        (kind, source, dataset.roads[road], task, seed)
        for road, kind in plan
        for source in dataset.sources
    ]
    held_out, results = iter(share_out(_held_out, models, "Models", jobs)), []
    for road, kind in plan:
        scores = {source: next(held_out) for source in dataset.sources}
        if BOTH in scores:
            scores[INTERPRETATIONS] = more_confident(scores[VEHICLE], scores[CAMERA])
        data = dataset.roads[road]
        results += [_result(road, kind, source, task, data, scores[source]) for source in scores]
    return results + _averaged(dataset, task, results)


def _ranges(stretches: list[RoadSection]) -> dict[str, tuple[float, float]]:
    seen = defaultdict(list)
    for stretch in stretches:
        for name, value in stretch.indicators().items():
            seen[name].append(value)
    return {name: (min(values), max(values)) for name, values in seen.items()}


def _held_out(kind: str, source: str, data: RoadData, task: Task, seed: int) -> np.ndarray:
    target, people = task.target(data.cases), data.cases.person

    def fold(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        known, unseen = ([data.stretches[row] for row in rows] for rows in (train, test))
        return fit(kind, source, known, target[train], people[train], seed).risks(unseen)

    return assess(f"{NAMES[kind]}, {source}", task, data.cases, fold).scores


def _result(
    road: str, kind: str, source: str, task: Task, data: RoadData, scores: np.ndarray
) -> Result:
    name = f"{road}: {NAMES[kind]}, {source}"
    return Result(road, kind, source, Assessment.of(name, task, data.cases, scores))


def _averaged(dataset: Dataset, task: Task, results: list[Result]) -> list[Result]:
    by_road = [one for one in results if one.road != ALL_ROADS]
    if len({one.road for one in by_road}) < 2:
        return []
    covered = {phase for one in by_road for phase in dataset.roads[one.road].phases}
    phases = [phase for phase in dataset.study.phases if phase in covered]
    data, averaged = RoadData(dataset.study, phases, []), []
    for kind, source in dict.fromkeys((one.classifier, one.source) for one in by_road):
        risks = [
            dict(zip(dataset.roads[one.road].phases, one.assessment.scores, strict=True))
            for one in by_road
            if (one.classifier, one.source) == (kind, source)
        ]
        means = [np.mean([road[phase] for road in risks if phase in road]) for phase in phases]
        averaged.append(_result(AVERAGED, kind, source, task, data, np.array(means)))
    return averaged
