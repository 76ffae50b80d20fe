"""The default way from recordings to a model. Clean air is all that it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ethanose import __version__
from ethanose.calibration import dose, threshold
from ethanose.calibration.planting import Planter
from ethanose.calibration.scoring import CleanWindows
from ethanose.calibration.survey import Survey, clean_air, day_levels, sample_interval_s, unfitted
from ethanose.detection import Floats, FrontEnd, Model, Recording
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.decision.features import PAST_NAMES, FeatureTable
from ethanose.detection.model import Band, Conditioning
from ethanose.detection.tuning import LEVEL, SLOWEST_SAMPLE_S
from ethanose.errors import EthanoseError
from ethanose.evaluation.splits import group_folds
from ethanose.progress import track
from ethanose.training import examples
from ethanose.training.examples import Bags, Examples, Pool
from ethanose.training.search.selection import Selection, Settings, select_features
from ethanose.training.svm import fit_svm, svm_pipeline

QUICK_SEARCH = Settings(searches=40, generations=12, goal=0.99, patience=10, genes=8)
WARM_UP_S = 45.0
LEAST_WINDOWS = 6  # training needs this many windows of clean air
MOST_SENSORS = 64
PLANTED = 3200  # exposures, and as many harmless disturbances
FEW_WINDOWS = 1000
_SEARCH_ROWS = 1200
# The kernel's width is in standard deviations, and the paper's is 1. A wide kernel keeps giving
# stronger windows higher scores.
_KERNEL_WIDTH, _COST = 2.0, 40.0
# Under the drift line no exposure can begin. Above 4.5x one always does, because the SVM has no
# examples that strong.
BAND = Band(-LEVEL, 1.5)


@dataclass(frozen=True)
class Options:
    window_s: float = 5.0
    warm_up_s: float = WARM_UP_S
    front_end: FrontEnd = field(default_factory=FrontEnd)
    search: Settings = QUICK_SEARCH
    # None stands for 1, or for more if 1 would miss too many faint drinks.
    false_per_100_h: float | None = None
    planted: int = field(default_factory=lambda: PLANTED)
    leaders: int = 20  # this many of the best-ranked features are kept too
    seed: int = 0
    jobs: int = -1
    checkpoint: Path | None = None
    on_search: Callable[[], object] | None = None

    @property
    def rate_per_100_h(self) -> float:
        return 1.0 if self.false_per_100_h is None else self.false_per_100_h


class Fitted(NamedTuple):
    model: Model
    selection: Selection
    pipeline: Pipeline  # the model's SVM, over the whole feature table
    searched: list[str]  # the features that the selection's columns stand for
    notes: Sequence[str] = ()  # sentences that say what was left out


def train(recordings: Sequence[Recording], options: Options | None = None) -> Model:
    """A model from recordings, with no held-out figures and no report."""
    options = options or Options()
    return fit(survey(recordings, options), options).model


def survey(recordings: Sequence[Recording], options: Options) -> list[Survey]:
    """Survey each recording by itself. No survey depends on another, so folds may share them."""
    spec = blank_conditioning(recordings, options)
    return [Survey.of(each, spec) for each in track(recordings, "Surveying recordings")]


def blank_conditioning(recordings: Sequence[Recording], options: Options) -> Conditioning:
    first, sample_s = recordings[0], sample_interval_s(recordings)
    if len(first.sensors) > MOST_SENSORS:
        raise EthanoseError(
            f"{first.name}: has {len(first.sensors)} sensors, over the limit of {MOST_SENSORS}; "
            "choose some with `ethanose import --sensors`"
        )
    if options.window_s < 1.9 * sample_s and sample_s > SLOWEST_SAMPLE_S / 1.4:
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
    clean = sum(int(each.clean.sum()) for each in surveys)
    if clean >= LEAST_WINDOWS:
        return None
    if not any(False in each.classes for each in surveys):
        return "every recording is labelled alcohol; add some of clean air"
    faults = [air.fault for each in surveys for air in each.windows.airs if air.fault]
    cure = "record for longer, or use a shorter --window, or --warm-up 0 if the sensors were warm"
    if len(faults) > clean:
        cure = f"in most of the others {max(set(faults), key=faults.count)}"
    return f"only {clean} windows are clean air, and training needs {LEAST_WINDOWS}; {cure}"


def fit(surveys: Sequence[Survey], options: Options) -> Fitted:
    """Fit a model. Everything that it learns comes from these recordings alone."""
    spec = fitted_conditioning(surveys, options)
    air = CleanWindows.of(surveys, FeatureTable(spec.span))
    fitted = learn(air, spec, options)
    return fitted._replace(model=described(fitted.model, surveys, fitted.selection, options))


def learn(
    air: CleanWindows, spec: Conditioning, options: Options, offered: Sequence[int] = ()
) -> Fitted:
    """Choose the examples, then the features, and then the threshold.

    A first SVM, which reads every feature of the past, finds the hard examples. The genetic search
    then chooses among all the features on those examples. `offered` limits the search to some
    columns.
    """
    rng, names = np.random.default_rng(options.seed), spec.feature_names
    planter = air.planter(rng)
    pool = _pool(air, planter, options, rng)

    # Where the clean air is full of other vapours, the SVM decides every window.
    band = BAND if pool.mined else Band(-100.0, 100.0)

    def fitted(columns: Sequence[int], some: Examples) -> tuple[Model, Pipeline]:
        pipeline = svm_pipeline(columns, width=_KERNEL_WIDTH, cost=_COST if pool.mined else 1.0)
        svm = fit_svm(pipeline, some.table, some.alcohol, names)
        return Model(conditioning=spec, svm=svm, band=band), pipeline

    def mine(columns: Sequence[int]) -> Examples:
        for _ in range(2 if pool.mined else 0):
            pool.learn_from(Classifier(fitted(columns, pool.examples())[0]).score)
        return pool.examples()

    some = mine([names.index(name) for name in PAST_NAMES]).take(slice(_SEARCH_ROWS))
    # With few sensors, the highest, the middle and the lowest are one and the same.
    distinct = len(names) - 1 - np.unique(some.table[:, ::-1], axis=1, return_index=True)[1]
    offered = sorted(set(distinct.tolist()) & set(offered or range(len(names))))
    folds = air.folds(options.seed)
    parts = _parts(some, folds)
    selection = select(some.table[:, offered], some.alcohol, parts, options)
    # Forward selection turns on a few windows, so the best-ranked features are kept too.
    chosen = list(dict.fromkeys(selection.columns + selection.ranking[: options.leaders]))
    columns = [offered[each] for each in chosen]
    # This feature tells nothing alone, so the search misses it. But the SVM needs it to tell a cold
    # start from vapour.
    if pool.mined:
        columns = list(dict.fromkeys([*columns, names.index("time since warm")]))
    final = mine(columns)
    model, pipeline = fitted(columns, final)

    # Each recording is scored by an SVM that was fitted without its day.
    peaks = []
    for fold in np.unique(folds):
        others = final.take(folds[final.hosts] != fold)
        judge = fitted(columns, others)[0] if len(np.unique(others.alcohol)) == 2 else model
        peaks += air.peaks(judge, np.flatnonzero(folds == fold))
    wanted = threshold.for_rate([peak.score for peak in peaks], air.hours, options.rate_per_100_h)
    if options.false_per_100_h is None and not pool.mined:
        # Among other vapours no threshold is quiet, so the SVM's own boundary stays.
        wanted = 0.0
    elif options.false_per_100_h is None and wanted > threshold.LOWEST:
        # The margin may raise the threshold until one faint drink in ten is missed. Clean scores
        # that were really seen may raise it until one in five is.
        dear, dearer = (threshold.highest_that_catches(model, planter, x) for x in (0.9, 0.8))
        wanted = max(min(wanted, dear), min(wanted - threshold.MARGIN, dearer))
    model = structs.replace(model, threshold=max(wanted, threshold.LOWEST))
    searched, notes = [names[each] for each in offered], air.left_out() if pool.mined else []
    return Fitted(model, replace(selection, columns=chosen), pipeline, searched, notes)


def _pool(air: CleanWindows, planter: Planter, options: Options, rng: np.random.Generator) -> Pool:
    surveys, features = air.surveys, air.features
    seen = list(map(examples.seen, surveys, features, [each.usual for each in air.ranges]))
    exposed = examples.recorded(surveys, features, seen, 240)
    clean = examples.recorded(surveys, features, [each.clean for each in surveys], 30)
    if len(exposed) >= LEAST_WINDOWS and examples.crowded(features, air.harmless):
        return Pool(Bags.of(clean), Bags.of(exposed), rng, mined=False)
    clean = examples.recorded(surveys, features, air.harmless, 30)
    exposed = [exposed[i] for i in rng.permutation(len(exposed))[: options.planted // 3]]
    exposed += examples.planted_exposures(
        planter, options.planted, _knee_ppm(surveys, options), rng
    )
    clean += examples.planted_harmless(planter, options.planted)
    return Pool(Bags.of(clean), Bags.of(exposed), rng, mined=True)


def _knee_ppm(surveys: Sequence[Survey], options: Options) -> Floats | None:
    """The sensitivity that the last dose test among the recordings measured."""
    doses = [each.recording for each in surveys if each.recording.dose_ppm]
    if not doses:
        return None
    try:
        return np.nan_to_num(
            dose.measure(doses[-1], options.front_end).knee_ppm, nan=np.inf, posinf=np.inf
        )
    except EthanoseError as error:
        raise EthanoseError(f"{doses[-1].name}: {error}") from error


def _parts(some: Examples, folds: NDArray[np.intp]) -> Any:
    """Folds for the search: by day, or at random where too few days hold both classes."""
    try:
        return group_folds(some.alcohol, folds[some.hosts], 3)
    except EthanoseError:
        return 3


def fitted_conditioning(surveys: Sequence[Survey], options: Options) -> Conditioning:
    if reason := shortfall(surveys):
        raise EthanoseError(reason)
    low, span = min_max(np.concatenate([each.windows.raw[each.usable] for each in surveys]))
    blank = blank_conditioning([each.recording for each in surveys], options)
    air = clean_air(list(day_levels(surveys).values()), len(low))
    return structs.replace(blank, clean_air=air, low=low, span=span)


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


def described(
    model: Model, surveys: Sequence[Survey], selection: Selection, options: Options
) -> Model:
    """Return the model with a record of how it was made."""
    made: dict[str, object] = {
        "ethanose": __version__,
        "method": "default" if model.band else "paper",
        "recordings": len(surveys),
        "groups": len({each.group for each in surveys}),
        "seed": options.seed,
        "searches": selection.searches,
        "generations": options.search.generations,
    }
    if options.false_per_100_h is not None:
        made["false_alerts_per_100_h"] = options.false_per_100_h
    simulated = any(each.recording.simulated for each in surveys)
    # A fleet's pooled range suits none of its units, so each is left to learn its own.
    first, *others = {each.recording.unit_id for each in surveys} - {None} or {None}
    owner = {"calibrated": not others, "unit_id": None if others else first}
    return structs.replace(model, simulated=simulated, made=made, **owner)
