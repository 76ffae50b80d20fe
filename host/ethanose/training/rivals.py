"""The simpler detectors that a model is measured beside, on the same drives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from ethanose.calibration import threshold
from ethanose.calibration.scoring import CleanWindows
from ethanose.calibration.survey import Survey
from ethanose.detection import Model
from ethanose.detection.decision.features import ORDERS, PAST, FeatureTable
from ethanose.detection.model import Conditioning, Svm
from ethanose.training import paper, recipe
from ethanose.training.recipe import Options

DEFAULT, PAPER, THRESHOLD = "Ethanose", "The paper's method", "Best threshold"
# The best threshold may use any one comparison of a sensor with its past. The sensor may be the
# highest, the next or the middle one.
_CANDIDATES = [
    f"{each} {order}" for each in PAST if each.startswith(("over", "rise")) for order in ORDERS[:3]
]


def methods(options: Options, labelled: bool) -> dict[str, Callable[[Sequence[Survey]], Model]]:
    """Name each method's way to fit a model. The paper's needs recordings labelled alcohol."""
    as_paper = replace(options, warm_up_s=min(options.warm_up_s, paper.DROPPED_S))
    fits: dict[str, Callable[[Sequence[Survey]], Model]] = {
        DEFAULT: lambda surveys: recipe.fit(surveys, options).model,
        THRESHOLD: lambda surveys: best_threshold(surveys, options),
        PAPER: lambda surveys: paper.study(surveys, as_paper).fitted.model,
    }
    return {name: fit for name, fit in fits.items() if labelled or name != PAPER}


def best_threshold(surveys: Sequence[Survey], options: Options) -> Model:
    """The whole detector, with one threshold on one feature in place of the SVM.

    Each candidate gets the same budget of false alerts as the SVM, and the one that then catches
    the most faint planted drinks is taken. A margin for new days is added, as for the SVM.
    """
    spec = recipe.fitted_conditioning(surveys, options)
    air = CleanWindows.of(surveys, FeatureTable(spec.span))
    planter = air.planter(np.random.default_rng(options.seed))
    drinks = threshold.drinks(planter, threshold.FAINT, spec.window_s)
    tried = []
    for feature in _CANDIDATES:
        model = on_one_feature(spec, feature)
        peaks = [peak.score for peak in air.peaks(model, range(len(air.surveys)))]
        level = threshold.for_rate(peaks, air.hours, options.rate_per_100_h)
        scores = threshold.best_scores(model, drinks) - level
        tried.append(
            ((scores > 0).mean(), np.median(scores), structs.replace(model, threshold=level))
        )
    return max(tried, key=lambda each: each[:2])[2]


def on_one_feature(spec: Conditioning, feature: str) -> Model:
    """Make a model that is a plain threshold on one feature.

    One distant support vector gives a score that only rises with the feature. As in a trained SVM,
    a score of 1 stands for about a tenth in log conductance.
    """
    svm = Svm((feature,), (0.0,), (10.0,), 0.5, ((1.0,),), (66.0,), -40.0)
    return Model(conditioning=spec, svm=svm, band=recipe.BAND)
