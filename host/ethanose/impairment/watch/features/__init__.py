"""The 783 features of tsfresh's comprehensive settings, for one window of one signal."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tsfresh.feature_extraction import ComprehensiveFCParameters, feature_calculators
from tsfresh.utilities.string_manipulation import convert_to_output_format

from ethanose.errors import EthanoseError
from ethanose.impairment.watch.features import entropy, peaks, shortcuts

MAX_SAMPLES = 100_000  # over an hour at 25 Hz; the entropies' time grows with the square

# One needs dates on the samples and the other an optional package: neither is among the 783.
_SETTINGS = {
    name: settings
    for name, settings in ComprehensiveFCParameters().items()
    if name not in ("linear_trend_timewise", "matrix_profile")
}
# tsfresh puts this default into the names, so it is spelled out here.
_SETTINGS["augmented_dickey_fuller"] = [
    setting | {"autolag": "AIC"} for setting in _SETTINGS["augmented_dickey_fuller"]
]
_KEYS = {
    name: [convert_to_output_format(setting) for setting in settings or [{}]]
    for name, settings in _SETTINGS.items()
}
_ONE_SETTING: dict[str, Callable[..., float]] = {
    "approximate_entropy": entropy.approximate_entropy,
    "sample_entropy": entropy.sample_entropy,
    "number_cwt_peaks": peaks.number_cwt_peaks,
}
_ALL_SETTINGS: dict[str, Callable[..., Iterable[float]]] = {
    "agg_linear_trend": shortcuts.agg_linear_trend,
    "augmented_dickey_fuller": shortcuts.augmented_dickey_fuller,
    "change_quantiles": shortcuts.change_quantiles,
    "lempel_ziv_complexity": shortcuts.lempel_ziv_complexity,
    "permutation_entropy": shortcuts.permutation_entropy,
}


def window_features(signal: ArrayLike) -> dict[str, float]:
    """What `tsfresh.extract_features` gives, in its order, without the column's prefix.

    `signal` has shape (samples,). A feature that the signal does not define is NaN.
    """
    x = np.array(signal, dtype=float)
    if x.ndim != 1 or not 0 < len(x) <= MAX_SAMPLES:
        raise EthanoseError(f"a window is one row of 1 to {MAX_SAMPLES:,} samples, not {x.shape}")
    if not np.isfinite(x).all():
        raise EthanoseError("a window holds NaN or infinity; drop or fill those samples")
    with warnings.catch_warnings(action="ignore"):  # of undefined features, as tsfresh does
        return {
            f"{name}__{key}" if key else name: float(value)
            for name, settings in _SETTINGS.items()
            for key, value in _calculate(name, x, settings)
        }


def _calculate(name: str, x: np.ndarray, settings: Any) -> Iterable[tuple[str, float]]:
    if name in _ALL_SETTINGS:
        return zip(_KEYS[name], _ALL_SETTINGS[name](x, settings), strict=True)
    calculator = getattr(feature_calculators, name)
    if calculator.fctype == "combiner":
        return calculator(x, settings)
    calculator = _ONE_SETTING.get(name, calculator)
    return zip(_KEYS[name], (calculator(x, **setting) for setting in settings or [{}]), strict=True)
