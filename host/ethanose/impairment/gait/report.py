"""Shows the gait experiments in the paper's own tables, in the terminal and on a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.metrics import fpr_at_full_recall
from ethanose.evaluation.report import Table
from ethanose.impairment.assessment import Assessment, Summary, as_table
from ethanose.impairment.gait.differences import Differences
from ethanose.impairment.study import THRESHOLD, Study
from ethanose.impairment.study.folder import UG_L_PER_G_DL

_CASE = "a walk, compared with the same person's sober walk in pieces of 8 s"


def show(
    study: Study,
    differences: Differences,
    models: Sequence[Assessment],
    ablations: Sequence[Assessment],
    path: Path | None,
    json: bool = False,
) -> None:
    """Print the figures and write the page, as `--json` and `--report` ask."""
    everything = [*models, *ablations]
    tables = list(_papers_tables(everything))
    Summary(study, everything, _CASE).print(json, tables)
    if not path:
        return
    page = Summary(study, models, _CASE).report("Gait").section("As the paper reports", *tables)
    if ablations:
        page.section("Devices and feature families", *_charts(ablations), as_table(ablations))
    rows = [
        [phase.person, phase.name, device, round(gait.walking_s), round(gait.steps_per_min)]
        for phase, walk in differences.walks.items()
        for device, gait in walk.items()
    ]
    columns = ["Person", "Phase", "Device", "Seconds of walking", "Steps a minute"]
    page.section("Walks", Table("The walking that was found", columns, rows)).write(path)


def _papers_tables(assessments: Sequence[Assessment]) -> Iterator[Table]:
    """Yield what it costs to miss nobody, and the errors beside those of guessing the median."""
    recalls, misses = [], {}
    for one in assessments:
        if one.task.kind == "binary":
            tn, fp, fn, tp = one.confusion
            cost = fpr_at_full_recall(*one.ranking[:2])
            recalls.append([one.task.name, one.name, cost, tp, fn, fp, tn])
        else:
            misses[one.name] = one.scores - one.cases.bac_g_dl
    if recalls:
        title = f"False positive rate (FPR) if nobody is missed, and walks at a risk of {THRESHOLD}"
        counts = ["Caught", "Missed", "False alarms", "Cleared"]
        yield Table(title, ["Task", "Model", "FPR at full recall", *counts], recalls)
    if misses:
        truth = assessments[0].cases.bac_g_dl
        misses["guessing the median"] = np.median(truth) - truth
        rows = [
            [name, UG_L_PER_G_DL * np.abs(miss).mean(), UG_L_PER_G_DL * np.sqrt(np.mean(miss**2))]
            for name, miss in misses.items()
        ]
        yield Table("Pooled errors, in µg a litre of breath", ["Model", "MAE", "RMSE"], rows)


def _charts(ablations: Sequence[Assessment]) -> Iterator[charts.Chart]:
    if binary := [one for one in ablations if one.task.kind == "binary"]:
        title = f"{binary[0].task.name}: {binary[0].name.partition(', ')[0]}"
        names = [one.name.partition(", ")[2] for one in binary]
        yield charts.bars(title, names, [one.auroc.value for one in binary], "AUROC", level=0.5)
    if regressions := [one for one in ablations if one.task.kind == "regression"]:
        errors = [UG_L_PER_G_DL * one.errors.mae for one in regressions]
        yield charts.bars("Breath alcohol", [one.name for one in regressions], errors, "MAE, µg/L")
