"""Assessments as a table, as JSON and as a report page. The clock stands beside every model."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

import msgspec
import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.metrics import fpr_at_full_recall
from ethanose.evaluation.report import Block, Note, Report, Table
from ethanose.impairment.assessment.figures import Figures
from ethanose.impairment.assessment.held_out import Assessment
from ethanose.impairment.study.folder import Study

SIMULATED = "This study is simulated: its figures test the method and say nothing about drivers."
_CLOCK = "clock time alone"


def as_table(assessments: Sequence[Assessment]) -> Table:
    """One row a model, narrow enough for a terminal."""
    columns = ["Task", "Model", "AUROC a person", "Pooled AUROC", "AUPRC", "Clock AUROC"]
    rows: list[list[object]] = [
        [
            *(one.task.name, one.name, one.figures.person_auroc.value, one.figures.auroc),
            *(one.figures.auprc.value, one.clock.auroc.value),
        ]
        for one in assessments
    ]
    if any(one.task.kind == "regression" for one in assessments):
        columns += ["MAE g/dL", "r"]
        for row, one in zip(rows, assessments, strict=True):
            errors = one.figures.errors if one.task.kind == "regression" else None
            row += [errors.mae, errors.pearson_r] if errors else [None, None]
    return Table("Each person scored by a model that never saw them", columns, rows)


def as_json(study: Study, assessments: Sequence[Assessment]) -> str:
    """One line a model. An undefined figure is null."""
    lines = (
        {"task": one.task.name, "model": one.name, "simulated": study.simulated}
        | _fields(one.figures)
        | {"treatment": _fields(one.figures.treated), "clock": _fields(one.clock)}
        for one in assessments
    )
    return "\n".join(msgspec.json.encode(line).decode() for line in lines)


def show(
    study: Study,
    assessments: Sequence[Assessment],
    json: bool,
    tables: Iterable[Table] = (),
    main: Sequence[Assessment] = (),
) -> None:
    """Print every assessment as JSON; or `tables`, then the `main` ones (or all) with cautions."""
    if json:
        print(as_json(study, assessments))
        return
    for table in (*tables, as_table(main or assessments)):
        table.print()
    for caution in cautions(study, main or assessments):
        print(caution)


def cautions(study: Study, assessments: Sequence[Assessment]) -> list[str]:
    """What a reader must know before believing the figures."""
    said = [SIMULATED] if study.simulated else []
    groups = [group for group in _by_task(assessments) if group[0].task.kind != "classes"]

    def where_no_model(succeeds: Callable[[Assessment], bool]) -> str:
        return ", ".join(group[0].task.name for group in groups if not any(map(succeeds, group)))

    if unproven := where_no_model(lambda one: one.figures.auroc.low > 0.5):
        said.append(
            f"Chance could give these figures for {unproven}: no model has an interval above 0.5. "
            "More people would tell."
        )
    if beaten := where_no_model(lambda one: one.figures.auroc.value > one.clock.auroc.value):
        said.append(
            f"Clock time alone scores as well as every model for {beaten}: this study "
            "cannot show that they sense alcohol and not the hour."
        )
    return said


def study_report(title: str, study: Study, assessments: Sequence[Assessment]) -> Report:
    """A page with a section for each task. Add sections to it, then write it."""
    arms, counts = np.unique(list(study.people.values()), return_counts=True)
    people = ", ".join(f"{count} {arm}" for arm, count in zip(arms, counts, strict=True))
    page = Report(title, f"{study.folder.resolve().name}: {len(study.people)} people ({people}).")
    page.section(
        "Summary",
        *map(Note, cautions(study, assessments)),
        as_table(assessments),
        "Intervals are 95%, from resampling whole people, and widened for the luck of training. "
        "Each is for one model: among many, the best is partly luck. Leaving a person out tilts "
        "the others against them, so a model with nothing to learn tends to score below 0.5.",
        "The clock is a model that sees only the time of day and the time since the person's first "
        "phase. Where everyone drinks on one schedule it is perfect within a person, and only the "
        "sober arms pull it down.",
    )
    for group in _by_task(assessments):
        page.section(group[0].task.name, *_task_blocks(group))
    return page


def _by_task(assessments: Sequence[Assessment]) -> list[list[Assessment]]:
    tasks = list(dict.fromkeys(one.task for one in assessments))
    ordered = sorted(assessments, key=lambda one: tasks.index(one.task))
    return [list(group) for _, group in groupby(ordered, key=lambda one: one.task)]


def _task_blocks(group: Sequence[Assessment]) -> list[Block]:
    first = group[0]
    named = {one.name: one.figures for one in group} | {_CLOCK: first.clock}
    pooled = ["Model", "Cases", "AUROC", "AUPRC", "AUPRC of guessing"]
    blocks: list[Block] = [Table("Pooled", pooled, [_pooled(*item) for item in named.items()])]
    if 0 < first.cases.treated.mean() < 1:
        rows = [_pooled(name, figures.treated) for name, figures in named.items()]
        blocks.append(Table("Pooled, treatment arm only", pooled, rows))
    if first.figures.by_person:
        rows = [[n, len(f.by_person), f.person_auroc, f.person_auprc] for n, f in named.items()]
        blocks.append(Table("Mean over people", ["Model", "People", "AUROC", "AUPRC"], rows))
    shown = dict([*named.items()][:-1][:5]) | {_CLOCK: first.clock}  # more curves cannot be read
    if first.task.kind == "regression":
        rows = [[name, *figures.errors] for name, figures in named.items()]
        blocks.append(Table("Errors", ["Model", "MAE g/dL", "RMSE g/dL", "R²", "r"], rows))
        points = {first.name: (first.target, first.scores)}
        blocks.append(charts.scatter("Held-out estimates", points, "True g/dL", "Estimated g/dL"))
    curves = {name: figures.ranking[:2] for name, figures in shown.items()}
    blocks.append(charts.roc("Pooled ROC", curves))
    if people := first.figures.by_person:
        areas = [auroc for auroc, _ in people.values()]
        blocks.append(
            charts.bars(f"Each person: {first.name}", [*people], areas, "AUROC", level=0.5)
        )
    return blocks


def _pooled(name: str, figures: Figures) -> list[object]:
    return [name, len(figures.cases), figures.auroc, figures.auprc, figures.prevalence]


def _fields(figures: Figures) -> dict[str, Any]:
    fields = {
        "cases": len(figures.cases),
        "auroc": figures.auroc,
        "auprc": figures.auprc,
        "prevalence": figures.prevalence,
        "person_auroc": figures.person_auroc,
        "person_auprc": figures.person_auprc,
        "people": {name: {"auroc": a, "auprc": p} for name, (a, p) in figures.by_person.items()},
    }
    if figures.task.kind == "binary":
        fields["fpr_at_full_recall"] = fpr_at_full_recall(*figures.ranking[:2])
    return fields | (figures.errors._asdict() if figures.task.kind == "regression" else {})
