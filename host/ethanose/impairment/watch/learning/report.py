"""The watch's report: the usual sections, then the AUROC over a drive and by window length."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.intervals import Interval
from ethanose.evaluation.report import Report
from ethanose.impairment.assessment import Assessment, Summary
from ethanose.impairment.watch.learning.experiments import Result, recipe_name
from ethanose.impairment.watch.score import running_mean

_POINTS = 12  # on the cumulative curve; each costs a bootstrap
_chart = partial(charts.lines, y_label="Pooled AUROC", level=0.5, markers=True)


def watch_report(summary: Summary, results: Sequence[Result]) -> Report:
    page, curves, sweeps = summary.report("The driver's watch"), [], []
    for task in (task for task in summary.by_task if task.kind == "binary"):
        own = [result for result in results if result.assessment.task == task]
        if mains := [result for result in own if result.main]:
            curves.append(_cumulative_chart(task.name, mains))
        if lines := _by_window(own):
            sweeps.append(_chart(task.name, lines, "Window (s)"))
    if curves:
        page.section(
            "As the drive goes on",
            "Each window's score is replaced by the mean of its drive so far. The curve pools all "
            "windows that have ended by then, and the band is its 95% interval over people.",
            *curves,
        )
    return page.section("Window length", *sweeps) if sweeps else page


def cumulative_auroc(result: Result) -> dict[float, Interval]:
    """Give the pooled AUROC of the running means, by the seconds that a drive has lasted."""
    recipe, one, _ = result
    cases, smoothed = one.cases, np.empty(len(one.cases))
    for person, phase in set(zip(cases.person, cases.phase, strict=True)):
        rows = (cases.person == person) & (cases.phase == phase)
        smoothed[rows] = running_mean(one.scores[rows])
    steps, areas = np.round((cases.in_phase_s + recipe.window_s / 2) / recipe.step_s), {}
    for last in np.unique(np.linspace(steps.min(), steps.max(), _POINTS).round()):
        so_far = Assessment(one.name, one.task, cases[steps <= last], smoothed[steps <= last])
        areas[last * recipe.step_s] = so_far.auroc
    return areas


def _cumulative_chart(title: str, results: Sequence[Result]) -> charts.Chart:
    lines, bands = {}, {}
    for result in results:
        curve, name = cumulative_auroc(result), result.assessment.name
        values, low, high = np.transpose([(at.value, at.low, at.high) for at in curve.values()])
        lines[name], bands[name] = (np.array([*curve]) / 60, values), (low, high)
    return _chart(title, lines, "Minutes into the drive", bands=bands)


def _by_window(results: Sequence[Result]) -> dict[str, tuple[list[int], list[float]]]:
    """Give the window lengths and their AUROCs, for each model that was tried with several."""
    lines: dict[str, tuple[list[int], list[float]]] = {}
    for recipe, one, _ in sorted(results, key=lambda result: result.recipe.window_s):
        lengths_s, areas = lines.setdefault(recipe_name(recipe, recipe), ([], []))
        lengths_s.append(recipe.window_s)
        areas.append(one.auroc.value)
    return {name: line for name, line in lines.items() if len(line[0]) > 1}
