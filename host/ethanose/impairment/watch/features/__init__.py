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

# Two calculators are not among the 783: one needs dates, and the other an optional package.
_SETTINGS = {
    name: settings
    for name, settings in ComprehensiveFCParameters().items()
    if name not in ("linear_trend_timewise", "matrix_profile")
}
# tsfresh puts this default into the names, so it is spelled out here.
_SETTINGS["augmented_dickey_fuller"] = [
    setting | {"autolag": "AIC"} for setting in _SETTINGS["augmented_dickey_fuller"]
]
_NAMES = [
    f"{name}__{convert_to_output_format(setting)}".removesuffix("__")
    for name, settings in _SETTINGS.items()
    for setting in settings or [{}]
]
_CALCULATORS = np.array([name.partition("__")[0] for name in _NAMES])
# These, and the functions in `shortcuts`, are faster equals of tsfresh's slowest calculators.
_ONE_SETTING: dict[str, Callable[..., float]] = {
    "approximate_entropy": entropy.approximate_entropy,
    "sample_entropy": entropy.sample_entropy,
    "number_cwt_peaks": peaks.number_cwt_peaks,
}


def window_features(signal: ArrayLike) -> dict[str, float]:
    """Return what `tsfresh.extract_features` does, in its order, without the column's prefix.

    `signal` is one row of samples. A feature that the signal does not define is NaN.
    """
    return dict(zip(_NAMES, feature_values(signal).tolist(), strict=True))


def feature_values(signal: ArrayLike, wanted: np.ndarray | None = None) -> np.ndarray:
    """Return the values alone. A calculator that gives no `wanted` feature is left as NaN."""
    x = np.array(signal, dtype=float)
    if x.ndim != 1 or not 0 < len(x) <= MAX_SAMPLES:
        raise EthanoseError(f"a window is one row of 1 to {MAX_SAMPLES:,} samples, not {x.shape}")
    if not np.isfinite(x).all():
        raise EthanoseError("a window holds NaN or infinity; drop or fill those samples")
    values = np.full(len(_NAMES), np.nan)
    with warnings.catch_warnings(action="ignore"):  # about undefined features, as tsfresh does
        for name in np.unique(_CALCULATORS if wanted is None else _CALCULATORS[wanted]):
            values[name == _CALCULATORS] = list(_calculate(name, x, _SETTINGS[name]))
    return values


def _calculate(name: str, x: np.ndarray, settings: Any) -> Iterable[float]:
    if hasattr(shortcuts, name):
        return getattr(shortcuts, name)(x, settings)
    calculator = getattr(feature_calculators, name)
    if calculator.fctype == "combiner":
        return (value for _, value in calculator(x, settings))
    calculator = _ONE_SETTING.get(name, calculator)
    return (calculator(x, **setting) for setting in settings or [{}])
