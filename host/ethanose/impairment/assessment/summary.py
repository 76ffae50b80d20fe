"""Shows assessments in the terminal, as JSON and on a report page, always beside the clock's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from ethanose.evaluation import charts
from ethanose.evaluation.metrics import fpr_at_full_recall
from ethanose.evaluation.report import Block, Note, Report, Table
from ethanose.impairment.assessment.figures import Assessment
from ethanose.impairment.assessment.held_out import clock
from ethanose.impairment.study import Study, Task

_MOST_CURVES = 5  # more cannot be told apart in one chart
_HOW_TO_READ = (
    "Each split holds out one person, who is scored by a model that learned from the others. "
    "A pooled figure puts the scores of all splits together. A mean of splits averages each "
    "person's own figure, over those who have cases on both sides of the limit. AUROC is the "
    "chance that a case above the limit scores higher than one within it, so 0.5 is guessing.",
    "Intervals are 95%. They come from resampling whole people, and are widened for the luck of "
    "training. Among many models, the best figure is partly luck. Leaving a person out tilts the "
    "others against them, so a model with nothing to learn tends to score below 0.5.",
    "The clock is a model that sees only the time of day and the time since the person's first "
    "phase. If everyone drinks on one schedule it is perfect, and only sober arms pull it down.",
)


@dataclass(frozen=True)
class Summary:
    """`case` says what was scored, such as "a window of 180 s"."""

    study: Study
    assessments: Sequence[Assessment]
    case: str

    @property
    def by_task(self) -> dict[Task, list[Assessment]]:
        tasks = dict.fromkeys(one.task for one in self.assessments)
        return {task: [one for one in self.assessments if one.task == task] for task in tasks}

    @property
    def scope(self) -> str:
        """Say whom the figures rest on, who is missing from them, and what a case is."""
        used = {person for one in self.assessments for person in np.unique(one.cases.person)}
        arms = Counter(arm for person, arm in self.study.people.items() if person in used)
        said = f"{len(used)} people ({', '.join(f'{n} {arm}' for arm, n in arms.items())})."
        if missing := [person for person in self.study.people if person not in used]:
            said += f" Left out for lack of usable recordings: {', '.join(missing)}."
        return f"{self.study.folder.resolve().name}: {said} Each case is {self.case}."

    def cautions(self) -> Iterator[str]:
        """Say what a reader must know before believing the figures."""
        if self.study.simulated:
            yield "This study is simulated: its figures test the method, and say nothing of people."
        unproven, beaten = [], []
        for task, group in self.by_task.items():
            if (share := group[0].prevalence) in (0, 1):
                yield (
                    f"{task.name} has no AUROC, because {'every' if share else 'no'} case is above "
                    f"{task.limit_g_dl:g} g/dL. A ranking needs cases on both sides of the limit."
                )
            elif task.kind != "classes":
                if not any(one.auroc.low > 0.5 for one in group):
                    unproven.append(task.name)
                if all(one.auroc.value <= clock(task, one.cases).auroc.value for one in group):
                    beaten.append(task.name)
        if unproven:
            yield (
                f"Chance could give these figures for {', '.join(unproven)}: no model has an "
                "interval above 0.5. A study of more people would tell."
            )
        if beaten:
            yield (
                f"Clock time alone scores as well as every model for {', '.join(beaten)}: this "
                "study cannot show that they sense alcohol and not the hour."
            )

    def print(self, json: bool, tables: Iterable[Table] = ()) -> None:
        """Print a line of JSON for each assessment, or else `tables`, the summary and cautions."""
        if json:
            print(*map(self._as_json, self.assessments), sep="\n")
            return
        for table in (*tables, as_table(self.assessments)):
            table.print()
        questions = [f"{task.name}: {task.question}" for task in self.by_task]
        print(self.scope, *questions, *self.cautions(), sep="\n")

    def _as_json(self, one: Assessment) -> str:
        line = {"task": one.task.name, "model": one.name, "simulated": self.study.simulated}
        line |= {"limit_g_dl": one.task.limit_g_dl, "omissions": self.study.omissions}
        line |= {"treatment": _fields(one.treated), "clock": _fields(clock(one.task, one.cases))}
        return msgspec.json.encode(line | _fields(one)).decode()  # NaN becomes null

    def report(self, title: str) -> Report:
        """Begin a page with a section for each task. The caller adds its own and writes it."""
        page, notes = Report(title, self.scope), [*self.cautions(), *self.study.omissions]
        page.section("Summary", *map(Note, notes), as_table(self.assessments), *_HOW_TO_READ)
        for task, group in self.by_task.items():
            page.section(task.name, task.question, *_task_blocks(group))
        return page


def as_table(assessments: Sequence[Assessment]) -> Table:
    """Give one row for each model, narrow enough for a terminal."""
    columns = ["Task", "Model", "AUROC, mean of splits", "Pooled AUROC", "AUPRC", "Clock AUROC"]
    rows: list[list[object]] = []
    for one in assessments:
        areas = one.person_means[0].value, one.auroc, one.auprc.value
        rows.append([one.task.name, one.name, *areas, clock(one.task, one.cases).auroc.value])
    if any(one.task.kind == "regression" for one in assessments):
        columns += ["MAE g/dL", "r"]
        for row, one in zip(rows, assessments, strict=True):
            errors = one.errors if one.task.kind == "regression" else None
            row += [errors.mae, errors.pearson_r] if errors else [None, None]
    return Table("Each split scores one person with a model that never saw them", columns, rows)


def _task_blocks(group: Sequence[Assessment]) -> Iterator[Block]:
    first = group[0]
    models = [*group, clock(first.task, first.cases)]
    has_ranking = 0 < first.prevalence < 1
    columns = ["Model", "Cases", "AUROC", "AUPRC", "AUPRC of guessing"]
    pools = {"Pooled over all splits": models}
    if 0 < first.cases.treated.mean() < 1:
        pools["Pooled, treatment arm only"] = [one.treated for one in models]
    for title, pool in pools.items() if has_ranking else ():
        rows = [[one.name, len(one.cases), one.auroc, one.auprc, one.prevalence] for one in pool]
        yield Table(title, columns, rows)
    if first.by_person:
        rows = [[one.name, len(one.by_person), *one.person_means] for one in models]
        yield Table("Mean of splits", ["Model", "People", "AUROC", "AUPRC"], rows)
    if first.task.kind == "regression":
        rows = [[one.name, *one.errors] for one in models]
        yield Table("Pooled errors", ["Model", "MAE g/dL", "RMSE g/dL", "R²", "r"], rows)
        points = {first.name: (first.cases.bac_g_dl, first.scores)}
        yield charts.scatter(f"Estimates of {first.name}", points, "True g/dL", "Estimated g/dL")
    if has_ranking:
        shown = [*group[:_MOST_CURVES], models[-1]]
        yield charts.roc("Pooled ROC", {one.name: one.ranking[:2] for one in shown})
    if people := first.by_person:
        areas = [auroc for auroc, _ in people.values()]
        yield charts.bars(f"One split each: {first.name}", [*people], areas, "AUROC", level=0.5)


def _fields(one: Assessment) -> dict[str, Any]:
    fields = {"cases": len(one.cases), "auroc": one.auroc, "auprc": one.auprc}
    fields |= dict(zip(("person_auroc", "person_auprc"), one.person_means, strict=True))
    people = {name: {"auroc": a, "auprc": p} for name, (a, p) in one.by_person.items()}
    fields |= {"prevalence": one.prevalence, "people": people}
    if one.task.kind == "binary":
        fields["fpr_at_full_recall"] = fpr_at_full_recall(*one.ranking[:2])
    return fields | (one.errors._asdict() if one.task.kind == "regression" else {})
