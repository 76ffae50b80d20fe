"""An evaluation of driving, for the terminal and as a report page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ethanose.evaluation import charts, metrics
from ethanose.evaluation.report import Block, Note, Report, Table
from ethanose.impairment.assessment import summary
from ethanose.impairment.assessment.held_out import Assessment
from ethanose.impairment.driving.classifiers import NAMES
from ethanose.impairment.driving.learning import significance
from ethanose.impairment.driving.learning.dataset import Dataset
from ethanose.impairment.driving.learning.experiments import Result
from ethanose.impairment.driving.learning.significance import Comparison, compare
from ethanose.impairment.study.tasks import THRESHOLD, Task


def show(dataset: Dataset, results: Sequence[Result], path: Path | None, json: bool) -> None:
    """Print the figures and write the page, as `--report` and `--json` ask."""
    assessments = [one.assessment for one in results]
    task, main = assessments[0].task, _leading(dataset, results)
    comparisons = compare(dataset, task)
    summary.show(dataset.study, assessments, json, (_counts(comparisons), _grid(results)), main)
    if path:
        page = summary.study_report("Driving behaviour and gaze", dataset.study, main)
        _add_roads(page, results)
        _add_indicators(page, dataset, task, comparisons)
        page.write(path)


def _leading(dataset: Dataset, results: Sequence[Result]) -> list[Assessment]:
    """Over the whole route: each classifier on all the data, then the first one's other sources."""
    route = [one for one in results if one.road == results[-1].road]
    full = [one for one in route if one.source == dataset.sources[-1]]
    rest = [one for one in route if one.classifier == route[0].classifier and one is not full[0]]
    return [one.assessment for one in full + rest]


def _grid(results: Sequence[Result]) -> Table:
    sources = list(dict.fromkeys(one.source for one in results))
    rows: dict[tuple[str, str], list[object]] = {}
    for one in results:
        row = rows.setdefault((one.road, one.classifier), [one.assessment.clock.auroc.value])
        row.insert(-1, one.assessment.figures.auroc.value)
    return Table(
        "Pooled AUROC, each person scored by a model that never saw them",
        ["Road", "Classifier", *map(str.capitalize, sources), "Clock alone"],
        [[*names, *areas] for names, areas in rows.items()],
    )


def _counts(comparisons: Sequence[Comparison]) -> Table:
    roads = list(dict.fromkeys(one.road for one in comparisons))
    families = list(dict.fromkeys(one.family for one in comparisons))
    rows = [
        [
            family,
            *(_tally([c for c in comparisons if (c.family, c.road) == (family, r)]) for r in roads),
        ]
        for family in families
    ]
    too_few = [[f"Fewer than {significance.MIN_PAIRS} people drove on both sides of the limit."]]
    title = "Indicators that differ across the limit, after correction"
    return Table(title, ["Indicators", *roads], rows or too_few)


def _tally(comparisons: Sequence[Comparison]) -> str:
    return f"{sum(one.significant for one in comparisons)} of {len(comparisons)}"


def _add_roads(page: Report, results: Sequence[Result]) -> None:
    grid = _grid(results)
    labels = [f"{road}, {kind}" for road, kind, *_ in grid.rows]
    areas = np.array([row[2:] for row in grid.rows])
    blocks: list[Block] = [
        "Data fusion gives one model both sources. Interpretation fusion takes the more confident "
        "of the vehicle's model and the camera's. With this many models the best one's figure is "
        "partly luck, so read it with its interval.",
        charts.heat_map(grid.title, areas, labels, grid.columns[2:], wide=True),
    ]
    columns = ["Classifier", "Source", "Drives", "AUROC", "Accuracy", "F1", "Precision", "Recall"]
    for road in dict.fromkeys(one.road for one in results):
        rows = []
        for one in (one for one in results if one.road == road):
            scored = one.assessment
            counts = metrics.confusion(scored.target, scored.scores >= THRESHOLD)
            named = [NAMES[one.classifier], one.source, len(scored.cases), scored.figures.auroc]
            rows.append([*named, counts.accuracy, counts.f1, counts.precision, counts.sensitivity])
        blocks.append(Table(road.capitalize(), columns, rows))
    last = results[-1]
    for one in results:
        if (one.road, one.source) == (last.road, last.source):
            counts = metrics.confusion(one.assessment.target, one.assessment.scores >= THRESHOLD)
            classes = ("within the limit", "above it")
            blocks.append(charts.confusion_matrix(one.assessment.name, counts, classes))
    page.section("Roads and sources", *blocks)


def _add_indicators(
    page: Report, dataset: Dataset, task: Task, comparisons: Sequence[Comparison]
) -> None:
    below, above = (
        _tally(compare(dataset, task, pairing))
        for pairing in (significance.repeated_below, significance.repeated_above)
    )
    blocks: list[Block] = [
        f"Each person's mean at or below {task.limit_g_dl:g} g/dL is paired with their mean above "
        "it. q is the p-value of the t test, or of Wilcoxon's where the differences are not "
        "normal, corrected for the false discovery rate over all roads and indicators.",
        f"Between a person's first drive and their later ones on the same side, {below} tests "
        f"find a difference within the limit and {above} above it. Many would point to practice, "
        "or to unequal doses.",
        _counts(comparisons),
    ]
    if dataset.left_out:
        blocks.append(Note(f"Left out: {', '.join(dataset.left_out)}."))
    columns = [
        "Indicator",
        "People",
        "Within",
        "Above",
        "p, t",
        "p, Wilcoxon",
        "Test",
        "q",
        "Differs",
    ]
    for road in dict.fromkeys(one.road for one in comparisons):
        rows = [
            [
                c.indicator,
                c.people,
                c.before,
                c.after,
                c.t_p,
                c.wilcoxon_p,
                c.test,
                c.q,
                c.significant,
            ]
            for c in comparisons
            if c.road == road
        ]
        blocks.append(Table(road.capitalize(), columns, rows))
    page.section("Indicators", *blocks)
