"""The cabin paper's method. docs/training.md lists where it differs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from sklearn.linear_model import LassoCV
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ethanose.calibration.survey import Survey, condition
from ethanose.detection import Floats, Recording
from ethanose.detection.decision.features import plain_table
from ethanose.detection.model import Conditioning, DriftLine, Model
from ethanose.errors import EthanoseError
from ethanose.evaluation.intervals import share_interval
from ethanose.evaluation.metrics import Confusion, auroc, confusion
from ethanose.evaluation.report import Table
from ethanose.training import recipe
from ethanose.training.recipe import Fitted, Options
from ethanose.training.search.selection import Settings
from ethanose.training.svm import fit_svm, svm_pipeline

FULL_SEARCH = Settings(searches=1000, generations=200)
DROPPED_S = 10.0
MOST_WINDOWS = 5000  # the paper had 1,440; an SVM's cost grows with their square or faster
FLATTERS = (
    "The paper's tables and its Figure 13 split the windows at random. Neighbouring windows are "
    "near copies, so those figures flatter the model. The held-out figure does not."
)
_FIGURES = ("True AUC", "Paper's AUC", "Accuracy", "Sensitivity", "Specificity")


class Part(NamedTuple):
    table: Floats
    alcohol: NDArray[np.bool_]

    def take(self, rows: NDArray[np.intp]) -> "Part":
        return Part(self.table[rows], self.alcohol[rows])


class Study(NamedTuple):
    """A model, and the 80% and 20% of windows that the paper's tables are made from."""

    fitted: Fitted
    train: Part
    test: Part
    drift_r2: list[float]  # for each sensor, the share of its clean variance that the line explains

    def counts(self) -> dict[str, Confusion]:
        """The saved model's verdicts on each part, as in the paper's Figure 13."""
        parts = {"train": self.train, "test": self.test}
        predict = self.fitted.pipeline.predict
        return {name: confusion(part.alcohol, predict(part.table)) for name, part in parts.items()}


def conditioning(
    surveys: Sequence[Survey], options: Options, drift: Recording | None
) -> tuple[Conditioning, list[float]]:
    """Equations 1 and 2: min-max of raw values, and a line through clean air, with its R2."""
    spec = structs.replace(recipe.fitted_conditioning(surveys, options), with_past=False)

    def settled(recording: Recording, clean_only: bool) -> tuple[Floats, Floats]:
        rows = recording.samples.time_s >= options.warm_up_s
        if clean_only and recording.alcohol is not None:
            rows &= ~recording.alcohol
        samples = recording.samples[rows]
        return samples.time_s, spec.front_end.convert(samples.values, recording.unit, spec.unit)

    recordings = [each.recording for each in surveys]
    low, span = recipe.min_max(np.concatenate([settled(each, False)[1] for each in recordings]))
    runs = [settled(each, True) for each in ([drift] if drift else recordings)]
    time_s, values = map(np.concatenate, zip(*runs, strict=True))
    if drift and len(np.unique(time_s)) < 2:
        raise EthanoseError(f"{drift.name}: has no clean air to fit a line to; give a longer run")
    lines = [_line(time_s, column) for column in ((values - low) / span).T]
    intercepts, slopes, r2 = zip(*lines, strict=True)
    line = DriftLine(intercepts, slopes)
    return structs.replace(spec, low=low, span=span, drift_line=line), list(r2)


def _line(time_s: Floats, values: Floats) -> tuple[float, float, float]:
    known = np.isfinite(values)
    design, values = np.stack((np.ones(known.sum()), time_s[known]), axis=1), values[known]
    fit = np.linalg.lstsq(design, values)[0]
    r2 = (
        1 - (values - design @ fit).var() / values.var() if known.any() and values.var() else np.nan
    )
    return float(fit[0]), float(fit[1]), float(r2)


def study(surveys: Sequence[Survey], options: Options, drift: Recording | None = None) -> Study:
    if not any(each.alcohol.any() for each in surveys):
        raise EthanoseError(
            "the paper's method needs recordings that are labelled alcohol; add some"
        )
    spec, drift_r2 = conditioning(surveys, options, drift)
    tables, labels = [], []
    for each in surveys:
        windows = condition(spec, each.recording)
        kept = windows.end_s - spec.window_s >= spec.warm_up_s
        kept &= ~np.isnan(windows.raw).all(axis=1)
        tables.append(plain_table(windows.now.stats[kept]))
        labels.append(each.alcohol[kept])
    whole = Part(np.concatenate(tables), np.concatenate(labels))
    count = min(len(whole.alcohol), MOST_WINDOWS)
    train, test = map(
        whole.take,
        train_test_split(
            np.arange(len(whole.alcohol)),
            train_size=count - round(count / 5),
            test_size=round(count / 5),
            stratify=whole.alcohol,
            random_state=options.seed,
        ),
    )
    if min(train.alcohol.sum(), (~train.alcohol).sum()) < 5:
        raise EthanoseError("too few windows of one class for five folds; record more of it")
    splits = StratifiedShuffleSplit(3, test_size=0.3, random_state=options.seed)
    selection = recipe.select(*train, splits, options)
    pipeline, names = svm_pipeline(selection.columns), spec.feature_names
    model = Model(conditioning=spec, svm=fit_svm(pipeline, *train, names), band=None)
    model = recipe.described(model, surveys, selection, options)
    return Study(Fitted(model, selection, pipeline, names), train, test, drift_r2)


def tables(study: Study, seed: int) -> list[Table]:
    """The paper's Tables 3 to 5. What it calls AUC is the mean of sensitivity and specificity."""
    columns, names = study.fitted.selection.columns, study.fitted.model.conditioning.feature_names
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    crossed = [
        _train_and_test(svm_pipeline(columns), study.train.take(a), study.train.take(b))
        for a, b in folds.split(*study.train)
    ]
    by_fold = dict(zip("12345", crossed, strict=True)) | {"Average": np.mean(crossed, axis=0)}

    scaled = StandardScaler().fit_transform(study.train.table)
    # The statistics are collinear, so weak penalties converge slowly; the path stops short.
    lasso = LassoCV(cv=folds, eps=1e-2, max_iter=100_000).fit(scaled, study.train.alcohol * 1)
    by_lasso = np.flatnonzero(lasso.coef_).tolist()
    compared = {
        f"{method} ({len(chosen)}) + {shape} SVM": _train_and_test(
            svm_pipeline(chosen, kernel), study.train, study.test
        )
        for method, chosen in (("Genetic", columns), ("LASSO", by_lasso))
        for shape, kernel in (("radial", "rbf"), ("linear", "linear"))
        if chosen
    }
    sensors = study.fitted.model.sensors
    accuracies = [
        (part, sum(counts), share_interval(round(counts.accuracy * sum(counts)), sum(counts)))
        for part, counts in study.counts().items()
    ]
    return [
        Table(
            "The drift line of each sensor",
            ("Sensor", "R2"),
            list(zip(sensors, study.drift_r2, strict=True)),
        ),
        Table(
            "The saved model's accuracy", ("Part", "Windows", "Accuracy (95% interval)"), accuracies
        ),
        _table("Table 3: five folds of the 80% of windows", "Fold", by_fold),
        Table(
            "Table 4: the features that LASSO keeps",
            ("Feature", "Coefficient"),
            [(names[column], lasso.coef_[column]) for column in by_lasso],
        ),
        _table("Table 5: on the 80% and the 20% of windows", "Selection (features)", compared),
    ]


def _table(title: str, first: str, figures: dict[str, Floats]) -> Table:
    rows = [
        (name, part, *row)
        for name, both in figures.items()
        for part, row in zip(("train", "test"), both, strict=True)
    ]
    return Table(title, (first, "Part", *_FIGURES), rows)


def _train_and_test(pipeline: Pipeline, train: Part, test: Part) -> Floats:
    pipeline.fit(*train)
    rows = []
    for part in train, test:
        scores = pipeline.decision_function(part.table)
        counts = confusion(part.alcohol, scores > 0)
        areas = auroc(part.alcohol, scores), counts.balanced_accuracy
        rows.append((*areas, counts.accuracy, counts.sensitivity, counts.specificity))
    return np.array(rows)
