"""The watch's report page: the shared sections, the cumulative average and the sweep."""

from collections.abc import Sequence

import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.intervals import Interval
from ethanose.evaluation.report import Report
from ethanose.impairment.assessment.figures import Figures
from ethanose.impairment.assessment.summary import study_report
from ethanose.impairment.study.folder import Study
from ethanose.impairment.study.tasks import Task
from ethanose.impairment.watch.learning.experiments import Result, recipe_name
from ethanose.impairment.watch.risk import Risk

_POINTS = 12  # on the cumulative curve; each costs a bootstrap


def watch_report(study: Study, results: Sequence[Result]) -> Report:
    page = study_report("The driver's watch", study, [result.assessment for result in results])
    binary = [result for result in results if result.assessment.task.kind == "binary"]
    tasks = dict.fromkeys(result.assessment.task for result in binary)
    by_task = {task: [r for r in binary if r.assessment.task == task] for task in tasks}
    if curves := [
        _cumulative_chart(t, mains)
        for t, rs in by_task.items()
        if (mains := [r for r in rs if r.main])
    ]:
        page.section(
            "As the drive goes on",
            "Each window's score is replaced by the mean of its drive so far. The curve pools all "
            "windows that have ended by then; the band is its 95% interval over people.",
            *curves,
        )
    if sweeps := [chart for task, rs in by_task.items() if (chart := _sweep_chart(task, rs))]:
        page.section("Window length", *sweeps)
    return page


def cumulative_auroc(result: Result) -> dict[float, Interval]:
    """By seconds into the drive: the pooled AUROC of the cumulative averages up to then."""
    cases, scores, window_s = (
        result.assessment.cases,
        result.assessment.scores,
        result.recipe.window_s,
    )
    elapsed_s, smoothed = cases.in_phase_s + window_s / 2, np.empty(len(cases))
    for person, phase in set(zip(cases.person, cases.phase, strict=True)):
        rows = (cases.person == person) & (cases.phase == phase)
        smoothed[rows] = Risk(0, elapsed_s[rows], scores[rows], window_s).smoothed
    step_s, task = result.recipe.step_s, result.assessment.task
    steps = np.round(elapsed_s / step_s)
    return {
        last * step_s: Figures(task, cases[steps <= last], smoothed[steps <= last]).auroc
        for last in np.unique(np.linspace(steps.min(), steps.max(), _POINTS).round()).tolist()
    }


def _cumulative_chart(task: Task, results: Sequence[Result]) -> charts.Chart:
    lines, bands = {}, {}
    for result in results:
        curve, name = cumulative_auroc(result), result.assessment.name
        lines[name] = ([s / 60 for s in curve], [area.value for area in curve.values()])
        bands[name] = (
            [area.low for area in curve.values()],
            [area.high for area in curve.values()],
        )
    return charts.lines(
        task.name, lines, "Minutes into the drive", "AUROC", bands=bands, level=0.5, markers=True
    )


def _sweep_chart(task: Task, results: Sequence[Result]) -> charts.Chart | None:
    sweeps: dict[str, dict[int, float]] = {}
    for recipe, assessment, _ in results:
        sweeps.setdefault(recipe_name(recipe, recipe), {})[recipe.window_s] = (
            assessment.figures.auroc.value
        )
    lines = {
        name: (sorted(areas), [areas[length_s] for length_s in sorted(areas)])
        for name, areas in sweeps.items()
        if len(areas) > 1
    }
    return (
        charts.lines(task.name, lines, "Window (s)", "AUROC", level=0.5, markers=True)
        if lines
        else None
    )
