"""The page that `train-ga` writes beside a model, and its summary for the terminal."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ethanose.detection import Model, Recording, State
from ethanose.detection.conditioning import condition
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.signal.windows import MEAN
from ethanose.evaluation import charts
from ethanose.evaluation.charts import Chart
from ethanose.evaluation.drives import Trial, exposures, outcome, outcome_table
from ethanose.evaluation.metrics import auroc, confusion
from ethanose.evaluation.report import Headline, Note, Report, Table
from ethanose.training.holdout import Pooled
from ethanose.training.job import Training
from ethanose.training.search.selection import Selection

_UNITS = {"counts": "ADC counts", "v": "Volts", "kohm": "Kilo-ohms"}
_TOP = 15


def summary(training: Training) -> list[str]:
    model, surveys = training.fitted.model, training.surveys
    said = [
        f"{len(surveys)} recordings in {training.groups} groups, "
        f"{sum(len(each.alcohol) for each in surveys):,} windows of {model.window_s:g} s.",
        f"Features: {', '.join(model.svm.features)}.",
    ]
    if training.splits:
        trials, count = training.splits[0], len(training.splits)
        scored = f"{len(Pooled.of(trials).scores):,} scored windows"
        over = f", mean of {count} splits" if count > 1 else ""
        said.append(f"Held-out AUC: {training.auc}, whole groups held out, {scored}{over}.")
    return said


def tables(training: Training) -> list[Table]:
    return _alerts(training) + training.paper_tables


def write_report(training: Training, path: Path) -> None:
    model = training.fitted.model
    report = Report(
        f"Training on {training.folder.resolve().name}", " ".join(summary(training)[:2])
    )
    notes = [Note(each) for each in training.cautions]
    # Without a held-out split the timelines show the final model on its own training data.
    trials = training.splits[0] if training.splits else _own_trials(training)
    if training.splits:
        pooled = Pooled.of(trials)
        counts = confusion(pooled.alcohol, pooled.scores > 0)
        curves = {f"Split {n}": Pooled.of(each)[:2] for n, each in enumerate(training.splits, 1)}
        figures = {"Sensitivity": counts.sensitivity, "Specificity": counts.specificity}
        report.section(
            "On groups that it had not seen",
            Headline({"AUC (95% over groups)": training.auc, **figures}),
            *notes,
            "Scaling, drift, the clean-air range, the features and the threshold were all fitted "
            "without the group being judged. Every window with a score counts, including those "
            "in which a sensor is still rising or recovering.",
            *_alerts(training),
            charts.roc("ROC, by window", curves),
            charts.confusion_matrix("Windows, at a score of 0", counts, ("clean", "alcohol")),
        )
    else:
        report.section("Before you rely on it", *notes)
    if training.paper_tables:
        report.section("The paper's tables", *training.paper_tables)
    report.section("Signals, before and after conditioning", *_signals(training))
    report.section("The genetic search", *_search(training.fitted.selection, model))
    report.section(
        "Which sensors it needs",
        "Each row takes one sensor's values away from the classifier. A feature in brackets "
        "follows whichever sensor is strongest, second or in the middle at that moment.",
        _sensors(model, trials),
    )
    report.section(
        "Each recording" if training.splits else "Each recording, by the model trained on it",
        *map(_timeline, trials),
    )
    report.write(path)


def _alerts(training: Training) -> list[Table]:
    splits = {f"Split {n}": outcome(each) for n, each in enumerate(training.splits, 1)}
    return [outcome_table("Alerts on held-out recordings", splits)] if splits else []


def _own_trials(training: Training) -> list[Trial]:
    return [Trial.of(training.fitted.model, each.recording) for each in training.surveys]


def _labelled(recording: Recording) -> dict[str, list[tuple[float, float]]]:
    spans = [(first_s / 60, last_s / 60) for first_s, last_s in exposures(recording)]
    return {"labelled alcohol": spans} if spans else {}


def _signals(training: Training) -> list[Chart]:
    """One recording with alcohol, and one without where there is one."""
    spec = training.fitted.model.conditioning
    examples = {bool(each.alcohol.any()): each.recording for each in reversed(training.surveys)}
    drawn = []
    for _, recording in sorted(examples.items(), reverse=True):
        name, windows = Path(recording.name).name, condition(spec, recording)
        scaled = windows.stats[..., MEAN] / (1 if spec.drift_line else np.array(spec.span))
        for title, time_s, values, unit in (
            ("as recorded", recording.samples.time_s, recording.samples.values, recording.unit),
            ("conditioned", windows.end_s, scaled, "Scaled, less drift"),
        ):
            series = {s: (time_s / 60, values[:, i]) for i, s in enumerate(spec.sensors)}
            label, spans = _UNITS.get(unit, unit), _labelled(recording)
            drawn.append(charts.lines(f"{name}, {title}", series, "Minutes", label, spans=spans))
    return drawn


def _search(selection: Selection, model: Model) -> list[str | Chart]:
    names, top = model.conditioning.feature_names, selection.ranking[:_TOP]
    generations = np.arange(1, selection.best_fitness.shape[1] + 1)
    searches = np.arange(1, selection.searches + 1)
    steps = np.arange(1, len(selection.forward) + 1)
    tried = np.array([step.accuracy for step in selection.forward])
    kept = np.array([step.kept for step in selection.forward])
    fitness = {
        "Best": (generations, selection.best_fitness.mean(axis=0)),
        "Population": (generations, selection.mean_fitness.mean(axis=0)),
    }
    ranks = {names[column]: (searches, selection.rank_history[:, column]) for column in top[:6]}
    forward = {"Tried": (steps, tried), "Kept": (steps[kept], tried[kept])}
    ending = "until the five leading features held" if selection.stable else "to the limit"
    return [
        f"{selection.searches:,} independent searches ran, {ending}. Accuracies here are on the "
        "folds that chose the features, so they flatter.",
        charts.lines("Fitness, averaged over searches", fitness, "Generation", "Accuracy"),
        charts.bars(
            "Most chosen features (dashed: chance)",
            [names[column] for column in top],
            selection.frequencies[top],
            "Appearances",
            level=selection.chance_frequency,
        ),
        charts.lines("Stability of the ranks", ranks, "Searches so far", "Rank"),
        charts.lines("Forward selection", forward, "Features tried", "Accuracy", markers=True),
    ]


def _sensors(model: Model, trials: Sequence[Trial]) -> Table:
    without: list[list[np.ndarray]] = [[] for _ in model.sensors]
    for trial in trials:
        scored = ~np.isnan(trial.scores)
        stats = condition(trial.model.conditioning, trial.recording).stats[scored]
        classifier = Classifier(trial.model)
        for i, parts in enumerate(without):
            lost = stats.copy()
            lost[:, i] = np.nan
            parts.append(classifier.score(lost))
    pooled = Pooled.of(trials)
    cases = [
        ("none", pooled.scores),
        *zip(model.sensors, map(np.concatenate, without), strict=True),
    ]
    rows = []
    for sensor, scores in cases:
        scores = np.nan_to_num(scores, nan=-1e9)  # its only sensor is the lost one
        counts = confusion(pooled.alcohol, scores > 0)
        reads = ", ".join(f for f in model.svm.features if f.split(" ", 1)[1] == sensor)
        area = auroc(pooled.alcohol, scores)
        rows.append((sensor, reads, area, counts.sensitivity, counts.specificity))
    columns = ("Sensor lost", "Its own features", "AUC", "Sensitivity", "Specificity")
    return Table("With one sensor lost", columns, rows)


def _timeline(trial: Trial) -> Chart:
    minutes, width = trial.end_s / 60, trial.model.window_s / 60
    spans = _labelled(trial.recording)
    for state, name in (State.ALCOHOL, "alerting"), (State.FAULT, "fault"):
        edges = np.flatnonzero(np.diff(trial.in_state(state), prepend=False, append=False))
        if len(edges):
            starts, ends = minutes[edges[::2]] - width, minutes[edges[1::2] - 1]
            spans[name] = list(zip(starts, ends, strict=True))
    series = {"Score": (minutes, trial.scores.round(2))}
    name = Path(trial.recording.name).name
    return charts.lines(name, series, "Minutes", "Score", spans=spans, level=0)
