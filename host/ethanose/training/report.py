"""The page that `train-ga` writes beside a model, and its summary for the terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ethanose.calibration.survey import condition
from ethanose.detection import Recording, State
from ethanose.detection.health.wiring import WORKING
from ethanose.detection.signal.windows import MEAN
from ethanose.evaluation import charts, planted
from ethanose.evaluation.charts import Chart
from ethanose.evaluation.drives import Trial, exposures, outcome, outcome_table
from ethanose.evaluation.metrics import confusion
from ethanose.evaluation.report import Block, Headline, Note, Report, Table
from ethanose.simulation.planting import with_drink
from ethanose.training import paper
from ethanose.training.holdout import Pooled
from ethanose.training.job import Result, Training
from ethanose.training.recipe import Fitted

_UNITS = {"counts": "ADC counts", "v": "Volts", "kohm": "Kilo-ohms"}
_TOP = 15
_ABOUT_THE_PAPER: tuple[Block, ...] = (
    Note(paper.FLATTERS),
    "R2 is the share of a sensor's variation in clean air that its drift line explains. The true "
    "AUC is the chance that a window with alcohol scores higher than a clean one. What the paper "
    "calls AUC is the mean of the sensitivity and the specificity. LASSO is the paper's other way "
    "to choose features, and the number in brackets says how many each way chose.",
)


def summary(training: Training) -> list[str]:
    model, surveys = training.fitted.model, training.surveys
    hours = sum(len(each.alcohol) for each in surveys) * model.window_s / 3600
    said = [
        f"The model learned from {len(surveys)} recordings in {training.groups} groups, "
        f"{hours:.1f} hours in all."
    ]
    if training.splits:
        held_out = training.results["New model"].outcome
        count = held_out.false_alerts
        alerts = f"{count or 'no'} false alert{'s' * (count > 1)}"
        said.append(
            f"On groups that it had not seen, it raised {alerts} in {held_out.clean_h:.1f} hours "
            "of clean air."
        )
        if held_out.exposures:
            said.append(
                f"It caught {held_out.caught} of their {held_out.exposures} labelled exposures."
            )
    if not training.study:
        weakest = training.weakest_caught
        said.append(
            f"The weakest planted drink that it catches nine times in ten is {weakest:g}x."
            if weakest
            else "No planted drink, even at 10x clean air, is caught nine times in ten."
        )
    if training.splits and training.labelled:
        count = len(training.splits)
        over = f", the mean of {count} ways to split the groups" if count > 1 else ""
        said.append(f"Held-out AUC: {training.auc}{over}. 0.5 is chance, and 1 is perfect.")
    return said


def results_table(title: str, results: Mapping[str, Result]) -> Table:
    more: dict[str, dict[str, str]] = {}
    for name, each in results.items():
        cells = {}
        for strength, catch in each.drinks.items():
            cells[f"Planted {strength:g}x drinks caught in four minutes"] = (
                catch.caught,
                catch.planted,
            )
            cells[f"Of those at {strength:g}x, cleared in ten minutes"] = (
                catch.cleared,
                catch.followed,
            )
        if each.drinks:
            cells["Planted breath caught, at an assumed sensitivity"] = each.breath[1::-1]
        for row, (some, of) in cells.items():
            more.setdefault(row, {})[name] = f"{some} of {of}"
    return outcome_table(title, {name: each.outcome for name, each in results.items()}, more)


def tables(training: Training) -> list[Table]:
    return _results(training) + (
        paper.tables(training.study, training.seed) if training.study else []
    )


def write_report(training: Training, tables: Sequence[Table], path: Path) -> None:
    """`tables` are those of `tables(training)`."""
    report = Report(f"Training on {training.folder.resolve().name}", " ".join(summary(training)))
    notes = [Note(each) for each in training.cautions]
    trials = worst_first(training)
    if training.splits:
        report.section(
            "On groups that it had not seen",
            *notes,
            "Each group was judged by a model that was trained without it. The range, the "
            "features and the threshold were all fitted anew each time.",
            tables[0],
            *(_by_window(training) if training.labelled else ()),
        )
    else:
        report.section("Before you rely on it", *notes)
    by = "" if training.splits else ", as judged by the model that was trained on them"
    report.section(f"The recordings, worst first{by}", recordings_table(training, trials))
    if training.study:
        matrices = [
            charts.confusion_matrix(f"Figure 13: the {part} windows", counts, ("clean", "alcohol"))
            for part, counts in training.study.counts().items()
        ]
        report.section(
            "The paper's tables", *_ABOUT_THE_PAPER, *tables[bool(training.splits) :], *matrices
        )
    report.section("Signals, before and after conditioning", *_signals(training))
    report.section("The genetic search", *_search(training.fitted))
    report.section("Which sensors it needs", *_sensors(training))
    report.section(
        "The score through each recording", *(_timeline(training, each) for each in trials)
    )
    report.write(path)


def _results(training: Training) -> list[Table]:
    split = f", in the first of {len(training.splits)} splits" if len(training.splits) > 1 else ""
    title = f"On groups that the new model had not seen{split}"
    return [results_table(title, training.results)] if training.splits else []


def _by_window(training: Training) -> list[Block]:
    pooled, several = Pooled.of(training.splits[0]), len(training.splits) > 1
    counts, first = confusion(pooled.alcohol, pooled.scores > 0), ", first split" * several
    curves = {
        f"Split {n}" if several else "Held out": Pooled.of(each)[:2]
        for n, each in enumerate(training.splits, 1)
    }
    figures = {
        f"AUC{', mean of the splits' * several} (95% over groups)": training.auc,
        f"Alcohol windows flagged{first}": counts.sensitivity,
        f"Clean windows passed{first}": counts.specificity,
    }
    return [
        "Every window with a score counts below, even one in which a sensor is still rising or "
        "recovering.",
        Headline(figures),
        charts.roc("ROC curve of the windows, with its AUC in brackets", curves),
        charts.confusion_matrix(
            f"How the windows were judged{first}", counts, ("clean", "alcohol")
        ),
    ]


def worst_first(training: Training) -> list[Trial]:
    """Without a held-out split, the recordings are shown as the saved model judges them."""
    model = training.fitted.model
    own = (Trial.of(model, each.recording) for each in training.surveys)
    return sorted(training.splits[0] if training.splits else own, key=_badness, reverse=True)


def _name(training: Training, recording: Recording) -> str:
    """Its path within the data set, which tells apart files of one name."""
    path = Path(recording.name)
    return (
        path.relative_to(training.folder).as_posix()
        if path.is_relative_to(training.folder)
        else recording.name
    )


def _faulty(trial: Trial) -> list[str]:
    """The sensors that were lost for a minute or more, each with its most common fault."""
    named = []
    for i, sensor in enumerate(trial.model.sensors):
        faults = Counter(w.health[i] for w in trial.windows if w.health[i] not in WORKING)
        if faults.total() * trial.model.window_s >= 60:
            named.append(f"{sensor} {faults.most_common(1)[0][0]}")
    return named


def _badness(trial: Trial) -> tuple[float, ...]:
    each = outcome([trial])
    mistakes = each.exposures - each.caught + each.false_alerts
    return mistakes, len(_faulty(trial)), np.nan_to_num(each.slowest_s)


def recordings_table(training: Training, trials: Sequence[Trial]) -> Table:
    rows = []
    for trial in trials:
        each = outcome([trial])
        missed = each.exposures - each.caught
        verdict = (
            f"missed {missed} of {each.exposures}"
            if missed
            else "caught"
            if each.exposures
            else "none labelled"
        )
        delay_s = round(each.slowest_s) if each.caught else None
        rows.append(
            (
                _name(training, trial.recording),
                verdict,
                delay_s,
                each.false_alerts,
                ", ".join(_faulty(trial)),
            )
        )
    columns = "Recording", "Exposures", "Seconds to the alert", "False alerts", "Faulty sensors"
    return Table("What happened in each recording", columns, rows)


def _minutes(spans_s: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(first_s / 60, last_s / 60) for first_s, last_s in spans_s]


def _signals(training: Training) -> list[Chart]:
    """One recording with alcohol and one without, where there are such."""
    model, drawn = training.fitted.model, []
    examples = {bool(each.alcohol.any()): each.recording for each in reversed(training.surveys)}
    for _, recording in sorted(examples.items(), reverse=True):
        trial, samples = Trial.of(model, recording), recording.samples
        if training.study:
            scaled, label = (
                condition(model.conditioning, recording).now.stats[..., MEAN],
                "Scaled reading, minus the drift line",
            )
        else:
            scaled, label = (
                np.array([w.strengths for w in trial.windows], float),
                "Times the baseline",
            )
        for title, time_s, values, unit in (
            ("as recorded", samples.time_s, samples.values, _UNITS[recording.unit]),
            ("conditioned", trial.end_s, scaled.reshape(-1, len(model.sensors)), label),
        ):
            series = {s: (time_s / 60, values[:, i]) for i, s in enumerate(model.sensors)}
            spans = {charts.LABEL: _minutes(exposures(recording))}
            drawn.append(
                charts.timeline(
                    f"{_name(training, recording)}, {title}", series, "Minutes", unit, spans=spans
                )
            )
    return drawn


def _search(fitted: Fitted) -> list[str | Chart]:
    selection, names = fitted.selection, fitted.searched
    top = selection.ranking[:_TOP]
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
    ending = "until the leading features stopped changing"
    ending = ending if selection.stable else "which is as many as were allowed"
    return [
        f"{selection.searches:,} independent searches ran, {ending}. The accuracies here were "
        "measured on the windows that chose the features, so they flatter the model.",
        f"The model reads: {', '.join(fitted.model.svm.features)}.",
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


def _sensors(training: Training) -> list[Block]:
    """Replays a few exposures through the saved model, with each sensor lost in turn."""
    model, rng = training.fitted.model, np.random.default_rng(training.seed)
    recordings = [each.recording for each in training.surveys]
    exposed = [each for each in recordings if np.any(each.alcohol)][:4] or [
        with_drink(planted.part(each, 0, 1200), model.front_end, 600, 2.5, rng)
        for each in recordings[:4]
        if each.samples.time_s[0] < 600 < each.samples.time_s[-1]
    ]
    rows = []
    for lost in (None, *model.sensors):
        gone = np.where([sensor == lost for sensor in model.sensors], np.nan, 0.0)
        trials = [
            Trial.of(
                model,
                replace(each, samples=replace(each.samples, values=each.samples.values + gone)),
            )
            for each in exposed
        ]
        each, own = outcome(trials), [f for f in model.svm.features if f.endswith(f" {lost}")]
        rows.append((lost or "none", ", ".join(own), each.caught, each.false_alerts))
    needed = [name for name, _, caught, false in rows if caught < rows[0][2] or false > rows[0][3]]
    named = [name for name, own, _, _ in rows if own]
    verdict = (
        f"It does worse without {' or '.join(needed)}"
        if needed
        else "It does as well without any one sensor"
    )
    reads = f"has features of its own for {', '.join(named)}" if named else "names no sensor"
    others = (
        "ignores the rest" if training.study else "reads whichever are highest or in the middle"
    )
    kind = "labelled" if training.labelled else "planted"
    title = f"The saved model on {len(exposed)} recordings with {kind} exposures"
    columns = "Sensor lost", "Its own features", "Exposures caught", "False alerts"
    return [f"The saved model {reads}, and {others}. {verdict}.", Table(title, columns, rows)]


def _timeline(training: Training, trial: Trial) -> Chart:
    spans = {
        charts.LABEL: _minutes(exposures(trial.recording)),
        charts.ALERT: _minutes(trial.spans_s(State.ALCOHOL)),
        charts.FAULT: _minutes(trial.spans_s(State.FAULT)),
    }
    series = {"Score": (trial.end_s / 60, trial.scores.round(2))}
    return charts.timeline(
        _name(training, trial.recording), series, "Minutes", "Score", spans=spans, level=0
    )
