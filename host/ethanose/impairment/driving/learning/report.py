"""Shows an evaluation of driving, in the terminal and on a report page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.report import Block, Table
from ethanose.impairment.assessment import Assessment, Summary, clock
from ethanose.impairment.driving.classifiers import NAMES
from ethanose.impairment.driving.learning import significance
from ethanose.impairment.driving.learning.dataset import Dataset
from ethanose.impairment.driving.learning.experiments import Model
from ethanose.impairment.driving.learning.significance import Comparison, compare
from ethanose.impairment.study import Task

Results = dict[Model, Assessment]
_CASE = "one drive's whole time on a type of road, which the LSTM reads in windows of 10 s"


def show(dataset: Dataset, task: Task, results: Results, path: Path | None, json: bool) -> None:
    """Print the figures and write the page, as `--json` and `--report` ask."""
    comparisons = compare(dataset, task)
    # The summary is of the whole route: each method on all data, then the first one's sources.
    route = [model for model in results if model.road == [*results][-1].road]
    leading = [model for model in route if model.source == dataset.sources[-1]]
    leading += [each for each in route if each.method == route[0].method and each not in leading]
    summary = Summary(dataset.study, [results[model] for model in leading], _CASE)
    printed = Summary(dataset.study, [*results.values()], _CASE) if json else summary
    printed.print(json, (_counts(comparisons), _grid(results)))
    if path:
        page = summary.report("Driving behaviour and gaze")
        page.section("Roads and sources", *_roads(results))
        page.section("Indicators", *_indicators(dataset, task, comparisons)).write(path)


def _grid(results: Results) -> Table:
    sources = dict.fromkeys(model.source.capitalize() for model in results)
    rows: dict[tuple[str, str], list[object]] = {}
    for model, one in results.items():
        row = rows.setdefault(model[:2], [*model[:2], clock(one.task, one.cases).auroc.value])
        row.insert(-1, one.auroc.value)
    title = "Pooled AUROC, each person scored by a model that never saw them"
    return Table(title, ["Road", "Classifier", *sources, "Clock alone"], [*rows.values()])


def _counts(comparisons: Sequence[Comparison]) -> Table:
    roads, rows = dict.fromkeys(one.road for one in comparisons), []
    for family in dict.fromkeys(one.family for one in comparisons):
        own = [one for one in comparisons if one.family == family]
        rows.append([family, *(_tally([c for c in own if c.road == road]) for road in roads)])
    too_few = [[f"Fewer than {significance.MIN_PAIRS} people drove on both sides of the limit."]]
    title = "Indicators that differ across the limit, after correction"
    return Table(title, ["Indicators", *roads], rows or too_few)


def _tally(comparisons: Sequence[Comparison]) -> str:
    return f"{sum(one.significant for one in comparisons)} of {len(comparisons)}"


def _roads(results: Results) -> Iterator[Block]:
    yield (
        "Data fusion gives one model both sources. Interpretation fusion takes the more confident "
        "of the vehicle's model and the camera's. Every figure here pools all splits. With this "
        "many models the best one's figure is partly luck, so read it with its interval."
    )
    grid = _grid(results)
    labels, areas = [f"{r[0]}, {r[1]}" for r in grid.rows], np.array([r[2:] for r in grid.rows])
    yield charts.heat_map(grid.title, areas, labels, grid.columns[2:], wide=True)
    columns = ["Classifier", "Source", "Drives", "AUROC", "Accuracy", "F1", "Precision", "Recall"]
    tables: dict[str, list[list[object]]] = {}
    for (road, method, source), one in results.items():
        counts = one.confusion
        shares = counts.accuracy, counts.f1, counts.precision, counts.sensitivity
        row = [NAMES[method], source, len(one.cases), one.auroc, *shares]
        tables.setdefault(road, []).append(row)
    yield from (Table(road.capitalize(), columns, rows) for road, rows in tables.items())
    last = [*results][-1]
    for model, one in results.items():
        if (model.road, model.source) == (last.road, last.source):
            yield charts.confusion_matrix(one.name, one.confusion, ("within the limit", "above it"))


def _indicators(dataset: Dataset, task: Task, found: Sequence[Comparison]) -> Iterator[Block]:
    yield (
        f"Each person's mean at or below {task.limit_g_dl:g} g/dL is paired with their mean above "
        "it. q is the p-value of the t test, or of Wilcoxon's where the differences are not "
        "normal, corrected for the false discovery rate over all roads and indicators."
    )
    below = _tally(compare(dataset, task, significance.repeated_below))
    above = _tally(compare(dataset, task, significance.repeated_above))
    yield (
        f"Between a person's first drive and their later ones on the same side, {below} tests "
        f"find a difference within the limit and {above} above it. Many would point to practice, "
        "or to unequal doses."
    )
    yield _counts(found)
    columns = ["Indicator", "People", "Within", "Above", "p, t", "p, Wilcoxon", "Test", "q"]
    for road in dict.fromkeys(one.road for one in found):
        rows = [[*one[2:], one.significant] for one in found if one.road == road]
        yield Table(road.capitalize(), [*columns, "Differs"], rows)
