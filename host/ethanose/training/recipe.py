"""The default way from labelled recordings to a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ethanose import __version__
from ethanose.calibration.fitting import Survey, clean_air, sample_interval_s, unfitted
from ethanose.detection import Floats, FrontEnd, Model, Recording
from ethanose.detection.conditioning import condition
from ethanose.detection.decision.features import FeatureTable
from ethanose.detection.model import Band, Conditioning, Svm
from ethanose.errors import EthanoseError
from ethanose.evaluation.splits import group_folds
from ethanose.progress import track
from ethanose.simulation import is_simulated
from ethanose.training.examples import Examples, draw, fit_band
from ethanose.training.search.selection import Selection, Settings, select_features

QUICK_SEARCH = Settings(searches=150, generations=15, goal=0.99, patience=15)
WARM_UP_S = 45.0
LEAST_WINDOWS = 6  # of each class
MOST_SENSORS = 64
FEW_WINDOWS, _LEADERS = 1000, 10
_LEAST_ROWS, _SEARCH_ROWS, _FIT_ROWS = 200, 600, 2000
# In standard deviations; the paper's is 1. A wide kernel keeps stronger windows in their order.
_KERNEL_WIDTH = 3.0


@dataclass(frozen=True)
class Options:
    window_s: float = 5.0
    warm_up_s: float = WARM_UP_S
    front_end: FrontEnd = field(default_factory=FrontEnd)
    search: Settings = QUICK_SEARCH
    seed: int = 0
    jobs: int = -1
    checkpoint: Path | None = None
    on_search: Callable[[], object] | None = None


class Fitted(NamedTuple):
    model: Model
    selection: Selection
    pipeline: Pipeline  # the model's SVM, over the whole feature table


def train(recordings: Sequence[Recording], options: Options | None = None) -> Model:
    """A model from labelled recordings, with no held-out figures and no report."""
    options = options or Options()
    return fit(survey(recordings, options), options).model


def survey(recordings: Sequence[Recording], options: Options) -> list[Survey]:
    """Look at each recording by itself. Nothing passes between them, so folds may share this."""
    spec = blank_conditioning(recordings, options)
    return [Survey.of(each, spec) for each in track(recordings, "Surveying recordings")]


def blank_conditioning(recordings: Sequence[Recording], options: Options) -> Conditioning:
    first, sample_s = recordings[0], sample_interval_s(recordings)
    if len(first.sensors) > MOST_SENSORS:
        raise EthanoseError(
            f"{first.name}: has {len(first.sensors)} sensors, over the limit of {MOST_SENSORS}; "
            "choose some with `ethanose import --sensors`"
        )
    if options.window_s < 1.9 * sample_s:
        raise EthanoseError(
            f"{first.name}: has a sample every {sample_s:g} s, too few for windows of "
            f"{options.window_s:g} s; try --window {10 * sample_s:g}"
        )
    return unfitted(
        first.sensors, first.unit, options.front_end, sample_s, options.window_s, options.warm_up_s
    )


def shortfall(surveys: Sequence[Survey]) -> str | None:
    """Why these recordings cannot train a model, if they cannot."""
    if not all(each.classes for each in surveys):
        return "a recording has no labels; read the folder as a data set"
    labels = set().union(*(each.classes for each in surveys))
    if len(labels) < 2:
        has, lacks = ("alcohol", "clean air") if True in labels else ("clean air", "alcohol")
        return f"every recording is labelled {has}; add some of {lacks}"
    clean = sum(int(each.clean.sum()) for each in surveys)
    alcohol = sum(int((each.usable & each.alcohol).sum()) for each in surveys)
    if min(clean, alcohol) >= LEAST_WINDOWS:
        return None
    faults = [air.fault for each in surveys for air in each.windows.airs if air.fault]
    cure = "record for longer, or use a shorter --window, or --warm-up 0 if the sensors were warm"
    if len(faults) > clean + alcohol:
        cure = f"in most of the others {max(set(faults), key=faults.count)}"
    return (
        f"too few windows: {clean} clean and {alcohol} with alcohol, of the {LEAST_WINDOWS} "
        f"each that training needs; {cure}"
    )


def fit(surveys: Sequence[Survey], options: Options) -> Fitted:
    """Everything that is learned is learned here, from these recordings alone."""
    spec = fitted_conditioning(surveys, options)
    windows = _windows(surveys, spec)
    band, rng = fit_band(windows), np.random.default_rng(options.seed)
    examples = draw(windows, band, min(max(len(windows.alcohol), _LEAST_ROWS), _FIT_ROWS), rng)
    table = FeatureTable(spec.span)(examples.stats)
    some = examples.take(slice(_SEARCH_ROWS))
    folds = group_folds(some.alcohol, some.groups, 3, options.seed)
    selection = select(table[:_SEARCH_ROWS], some.alcohol, folds, options, _KERNEL_WIDTH)
    if len(windows.alcohol) < FEW_WINDOWS:
        # One window then decides each stepwise choice, so the ranking's leaders are kept too.
        columns = dict.fromkeys(selection.columns + selection.ranking[:_LEADERS])
        selection = replace(selection, columns=list(columns))
    return finish(surveys, spec, band, table, examples.alcohol, selection, options)


def fitted_conditioning(surveys: Sequence[Survey], options: Options) -> Conditioning:
    if reason := shortfall(surveys):
        raise EthanoseError(reason)
    low, span = min_max(np.concatenate([each.windows.levels[each.usable] for each in surveys]))
    blank = blank_conditioning([each.recording for each in surveys], options)
    return structs.replace(blank, clean_air=clean_air(surveys), low=low, span=span)


def min_max(rows: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Each column's lowest value and its span; 0 and 1 where it has none."""
    low = np.fmin.reduce(rows)
    span = np.fmax.reduce(rows) - low
    return tuple(np.nan_to_num(low).tolist()), tuple(np.where(span > 1e-9, span, 1.0).tolist())


def select(
    table: Floats, alcohol: NDArray[np.bool_], folds: Any, options: Options, width: float = 1.0
) -> Selection:
    return select_features(
        StandardScaler().fit_transform(table) / width,
        alcohol,
        folds,
        options.search,
        seed=options.seed,
        jobs=options.jobs,
        checkpoint=options.checkpoint,
        on_search=options.on_search,
    )


def svm_pipeline(columns: Sequence[int], kernel: str = "rbf", width: float = 1.0) -> Pipeline:
    chosen = ColumnTransformer([("scale", StandardScaler(), list(columns))])
    return Pipeline(
        [("chosen", chosen), ("svm", SVC(kernel=kernel, gamma=1 / len(columns) / width**2))]
    )


def finish(
    surveys: Sequence[Survey],
    spec: Conditioning,
    band: Band | None,
    table: Floats,
    alcohol: NDArray[np.bool_],
    selection: Selection,
    options: Options,
) -> Fitted:
    """Fit the final SVM with scikit-learn, and write it down as a model."""
    pipeline = svm_pipeline(selection.columns, width=_KERNEL_WIDTH if band else 1.0).fit(
        table, alcohol.astype(int)
    )
    scaler, svc = pipeline["chosen"].named_transformers_["scale"], pipeline["svm"]
    svm = Svm(
        features=tuple(spec.feature_names[column] for column in selection.columns),
        mean=tuple(scaler.mean_.tolist()),
        scale=tuple(scaler.scale_.tolist()),
        gamma=svc.gamma,
        support_vectors=tuple(map(tuple, svc.support_vectors_.tolist())),
        weights=tuple(svc.dual_coef_[0].tolist()),
        intercept=float(svc.intercept_[0]),
    )
    made = {
        "ethanose": __version__,
        "method": "default" if band else "paper",
        "recordings": len(surveys),
        "groups": len({each.recording.group for each in surveys}),
        "seed": options.seed,
        "searches": selection.searches,
        "generations": options.search.generations,
    }
    simulated = any(is_simulated(each.recording) for each in surveys)
    model = Model(conditioning=spec, svm=svm, band=band, simulated=simulated, made=made)
    return Fitted(model, selection, pipeline)


def _windows(surveys: Sequence[Survey], spec: Conditioning) -> Examples:
    """The recordings as the finished model will condition them, less the recovery after vapour."""
    names = sorted({each.recording.group for each in surveys})
    parts = []
    for each in surveys:
        windows = condition(spec, each.recording)
        groups = np.full(len(each.alcohol), names.index(each.recording.group))
        kept = windows.usable & (each.alcohol | each.clean)
        parts.append(Examples(windows.stats, each.alcohol, groups).take(kept))
    joined = Examples.join(*parts)
    if joined.alcohol.all():
        raise EthanoseError("the clean recordings disagree too much to be of the same sensors")
    if len(np.unique(joined.groups[~joined.alcohol])) >= 3:
        return joined
    # Too few days for the search to hold any out: each class is cut into thirds in time.
    thirds = np.zeros_like(joined.groups)
    for rows in np.flatnonzero(joined.alcohol), np.flatnonzero(~joined.alcohol):
        thirds[rows] = 3 * np.arange(len(rows)) // max(len(rows), 1)
    return joined._replace(groups=thirds)
