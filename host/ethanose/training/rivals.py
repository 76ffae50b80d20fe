"""The simpler detectors that a model is measured beside, on the same drives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from ethanose.calibration.fitting import Survey
from ethanose.detection import Model
from ethanose.detection.conditioning import condition
from ethanose.detection.model import Band, Conditioning, DriftLine, Svm
from ethanose.detection.signal.windows import MEAN
from ethanose.evaluation.drives import exposures
from ethanose.training import paper, recipe
from ethanose.training.recipe import Options

DEFAULT = "Ethanose"


def methods(options: Options) -> dict[str, Callable[[Sequence[Survey]], Model]]:
    as_paper = replace(options, warm_up_s=min(options.warm_up_s, paper.DROPPED_S))
    return {
        DEFAULT: lambda surveys: recipe.fit(surveys, options).model,
        "The paper's method": lambda surveys: paper.study(surveys, as_paper).fitted.model,
        "Best fixed threshold": lambda surveys: fixed_threshold(surveys, options),
        "Threshold, conditioned": lambda surveys: _best_threshold(
            surveys, recipe.fitted_conditioning(surveys, options)
        ),
    }


def fixed_threshold(surveys: Sequence[Survey], options: Options) -> Model:
    """On any scaled sensor above its usual clean level, after as long a wait as any surge took."""
    if options.warm_up_s:
        settled_s = [each.windows.end_s[each.usable][0] for each in surveys if each.usable.any()]
        options = replace(options, warm_up_s=float(max(settled_s)))
    spec = paper.conditioning(surveys, options, None)
    usual = spec.front_end.reading(np.array(spec.clean_air.centre), spec.unit)
    level = tuple(((usual - spec.low) / spec.span).tolist())
    spec = structs.replace(spec, drift_line=DriftLine(level, (0.0,) * len(level)))
    if spec.unit == "kohm":  # resistance falls with vapour, so the scale is turned over
        span = tuple(-each for each in spec.span)
        line = DriftLine(tuple(-each for each in level), (0.0,) * len(level))
        spec = structs.replace(spec, span=span, drift_line=line)
    return _best_threshold(surveys, spec)


def _best_threshold(surveys: Sequence[Survey], spec: Conditioning) -> Model:
    """The level with the fewest missed exposures plus falsely alerting recordings."""
    clean, exposed = [], []
    for each in surveys:
        windows = condition(spec, each.recording)
        level = np.fmax.reduce(windows.stats[..., MEAN], axis=1)
        level, end_s = np.where(windows.usable, level, 0.0), windows.end_s
        clean.append(level[each.clean].max(initial=0))
        for first_s, last_s in exposures(each.recording):
            during = (end_s > first_s) & (end_s <= last_s + spec.window_s)
            exposed.append(level[during].max(initial=0))
    levels = np.unique([0, *clean, *exposed, 1e-3])
    between = (levels[1:] + levels[:-1]) / 2
    errors = (between[:, None] < clean).sum(axis=1) + (between[:, None] >= exposed).sum(axis=1)
    best = float(np.median(between[errors == errors.min()]))
    # A band with no width leaves the SVM no say.
    silent = Svm((spec.feature_names[0],), (0.0,), (1.0,), 1.0, ((0.0,),), (0.0,), -1.0)
    return Model(conditioning=spec, svm=silent, band=Band(best, best))
