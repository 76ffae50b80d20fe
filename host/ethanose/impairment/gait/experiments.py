"""The paper's experiments, and the tables that it reports them in."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.metrics import confusion, fpr_at_full_recall
from ethanose.evaluation.report import Note, Report, Table
from ethanose.impairment.assessment.held_out import Assessment, why_not
from ethanose.impairment.assessment.summary import as_table, show, study_report
from ethanose.impairment.assessment.workers import Jobs
from ethanose.impairment.gait import CLASSIFIERS, LIMITS_UG_L, REGRESSORS
from ethanose.impairment.gait.differences import Differences
from ethanose.impairment.gait.features import FAMILIES
from ethanose.impairment.gait.learners import BREATH, above_breath, judge
from ethanose.impairment.study.folder import UG_L_PER_G_DL, Study
from ethanose.impairment.study.tasks import THRESHOLD

_PAIRS = (("phone", "watch"), ("phone", "glasses"))


@dataclass(frozen=True)
class Results:
    models: list[Assessment]
    ablations: list[Assessment]
    not_judged: list[str]  # why, for each limit that the study cannot test

    @property
    def all(self) -> list[Assessment]:
        return self.models + self.ablations


def run(
    differences: Differences, limit_ug_l: float, ablations: bool, seed: int = 0, jobs: Jobs = 1
) -> Results:
    """Every model at every limit. Ablations are at `limit_ug_l`."""
    models, not_judged = [], []
    by_labels: dict[tuple[str, bytes], Assessment] = {}
    for task in map(above_breath, sorted({*LIMITS_UG_L, limit_ug_l})):
        if reason := why_not(task, differences.cases):
            not_judged.append(f"{task.name} is not judged: {reason}.")
            continue
        for method in CLASSIFIERS:
            # Limits with no walk between them ask the same question.
            question = method, task.target(differences.cases).tobytes()
            if question not in by_labels:
                by_labels[question] = judge(method, method, task, differences, seed, jobs)
            models.append(
                Assessment.of(method, task, differences.cases, by_labels[question].scores)
            )
    models += [judge(method, method, BREATH, differences, seed, jobs) for method in REGRESSORS]
    parts = list(_ablations(differences, limit_ug_l, seed, jobs)) if ablations else []
    return Results(models, parts, not_judged)


def _ablations(
    differences: Differences, limit_ug_l: float, seed: int, jobs: Jobs
) -> Iterator[Assessment]:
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


def recall_table(assessments: Sequence[Assessment]) -> Table:
    """What it costs to miss nobody."""
    rows = []
    for one in assessments:
        if one.task.kind == "binary":
            counts = confusion(one.target, one.scores >= THRESHOLD)
            cost = fpr_at_full_recall(one.target, one.scores)
            rows.append([one.task.name, one.name, cost, counts.tp, counts.fn, counts.fp, counts.tn])
    columns = ["Task", "Model", "FPR at full recall", "Caught", "Missed", "False alarms", "Cleared"]
    return Table(
        f"False positives at full recall, and walks at a risk of {THRESHOLD}", columns, rows
    )


def error_table(assessments: Sequence[Assessment]) -> Table:
    """In the paper's unit, beside the error of always guessing the median."""
    regressions = [one for one in assessments if one.task.kind == "regression"]
    misses = {one.name: one.scores - one.target for one in regressions}
    for one in regressions[:1]:
        misses["guessing the median"] = np.median(one.target) - one.target
    rows = [
        [name, UG_L_PER_G_DL * np.abs(miss).mean(), UG_L_PER_G_DL * np.sqrt(np.mean(miss**2))]
        for name, miss in misses.items()
    ]
    return Table("Errors in µg of alcohol a litre of breath", ["Model", "MAE", "RMSE"], rows)


def tables(results: Results) -> list[Table]:
    return [table for table in (recall_table(results.all), error_table(results.all)) if table.rows]


def present(
    study: Study, differences: Differences, results: Results, page: Path | None, json: bool
) -> None:
    """Print the figures and write the page, as `--report` and `--json` ask."""
    show(study, results.all, json, tables(results))
    for reason in results.not_judged:
        print(reason, file=sys.stderr)
    if page:
        _report(study, differences, results).write(page)


def _report(study: Study, differences: Differences, results: Results) -> Report:
    page = study_report("Gait", study, results.models)
    page.section("As the paper reports", *map(Note, results.not_judged), *tables(results))
    if results.ablations:
        table = as_table(results.ablations)
        page.section("Devices and feature families", *_ablation_charts(results.ablations), table)
    rows = [
        [phase.person, phase.name, device, round(gait.walking_s), round(gait.steps_per_min)]
        for phase, walk in differences.walks.items()
        for device, gait in walk.items()
    ]
    columns = ["Person", "Phase", "Device", "Seconds of walking", "Steps a minute"]
    return page.section("Walks", Table("The walking that was found", columns, rows))


def _ablation_charts(ablations: Sequence[Assessment]) -> Iterator[charts.Chart]:
    if binary := [one for one in ablations if one.task.kind == "binary"]:
        names = [one.name.partition(", ")[2] for one in binary]
        areas = [one.figures.auroc.value for one in binary]
        title = f"{binary[0].task.name}: {CLASSIFIERS[0]}"
        yield charts.bars(title, names, areas, "Pooled AUROC", level=0.5)
    if regressions := [one for one in ablations if one.task.kind == "regression"]:
        errors = [UG_L_PER_G_DL * one.figures.errors.mae for one in regressions]
        yield charts.bars(BREATH.name, [one.name for one in regressions], errors, "MAE, µg/L")
