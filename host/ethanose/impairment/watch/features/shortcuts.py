"""Faster equals of tsfresh's slower calculators, mostly by leaving out repeated work.

Each has the name of the one it replaces. It takes the signal and all of tsfresh's settings for
that calculator, and gives one value for each setting.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import linregress
from statsmodels.tsa.adfvalues import mackinnonp
from tsfresh.feature_extraction import feature_calculators

Settings = Sequence[dict[str, Any]]
_WELL_POSED = 1e-5  # below this, rounding and not the data would choose the lag


def augmented_dickey_fuller(x: np.ndarray, settings: Settings) -> list[float]:
    """statsmodels fits a regression for each lag; one QR factorisation holds all their errors."""
    longest = min(int(np.ceil(12 * (len(x) / 100) ** 0.25)), len(x) // 2 - 2)
    if len(x) > 4 * longest > 0:
        r, rows = _lag_regression(x, longest)
        if np.abs(np.diag(r)).min() > _WELL_POSED * np.abs(r).max():
            errors = np.cumsum(r[::-1, -1] ** 2)[::-1][2:]
            lag = int(np.argmin(rows * np.log(errors) + 2 * np.arange(longest + 1)))  # AIC
            r, rows = _lag_regression(x, lag)
            of_level = np.linalg.inv(r[:-1, :-1])[1]
            spread = abs(r[-1, -1]) / np.sqrt(rows - lag - 2) * np.linalg.norm(of_level)
            statistic = of_level @ r[:-1, -1] / spread
            found = {"teststat": statistic, "pvalue": mackinnonp(statistic), "usedlag": lag}
            return [found[setting["attr"]] for setting in settings]
    return [value for _, value in feature_calculators.augmented_dickey_fuller(x, settings)]


def _lag_regression(x: np.ndarray, lags: int) -> tuple[np.ndarray, int]:
    """Factorise a constant, the level, the earlier steps and the next step. Return R, and rows."""
    steps = sliding_window_view(np.diff(x), lags + 1)[:, ::-1]
    columns = np.column_stack([np.ones(len(steps)), x[lags:-1], steps[:, 1:], steps[:, 0]])
    return np.asarray(np.linalg.qr(columns, mode="r")), len(steps)


def agg_linear_trend(x: np.ndarray, settings: Settings) -> list[float]:
    @cache
    def trend(f_agg: str, chunk_len: int) -> Any:
        whole = len(x) - len(x) % chunk_len
        parts = x[:whole].reshape(-1, chunk_len), x[None, whole:]
        chunks = np.concatenate([getattr(part, f_agg)(axis=1) for part in parts if part.size])
        return linregress(np.arange(len(chunks)), chunks)

    return [
        getattr(trend(s["f_agg"], s["chunk_len"]), s["attr"]) if s["chunk_len"] < len(x) else np.nan
        for s in settings
    ]


def change_quantiles(x: np.ndarray, settings: Settings) -> Iterator[float]:
    @cache
    def steps_within(ql: float, qh: float) -> np.ndarray:
        inside = (edges[ql] <= x) & (x <= edges[qh])
        return np.diff(x)[inside[1:] & inside[:-1]]

    shares = list({setting[end] for setting in settings for end in ("ql", "qh")})
    edges = dict(zip(shares, np.quantile(x, shares), strict=True))
    for setting in settings:
        steps = steps_within(setting["ql"], setting["qh"])
        steps = np.abs(steps) if setting["isabs"] else steps
        yield getattr(steps, setting["f_agg"])() if len(steps) else 0.0


def lempel_ziv_complexity(x: np.ndarray, settings: Settings) -> Iterator[float]:
    for setting in settings:
        edges = np.linspace(x.min(), x.max(), setting["bins"] + 1)[1:]
        phrases: dict[tuple[int, int], int] = {}  # a trie: (phrase, next symbol) -> longer phrase
        phrase = 0
        for symbol in np.searchsorted(edges, x).tolist():
            key = phrase, symbol
            if not (phrase := phrases.get(key, 0)):
                phrases[key] = len(phrases) + 1
        yield len(phrases) / len(x)


def longest_strike_above_mean(x: np.ndarray, settings: None) -> list[float]:
    others = np.flatnonzero(x <= x.mean())
    return [np.diff(others, prepend=-1, append=len(x)).max() - 1]


def longest_strike_below_mean(x: np.ndarray, settings: None) -> list[float]:
    return longest_strike_above_mean(-x, settings)


def permutation_entropy(x: np.ndarray, settings: Settings) -> Iterator[float]:
    for setting in settings:
        size = setting["dimension"]
        if len(x) < size:
            yield np.nan
            continue
        # The same unstable sort as tsfresh's, since it decides the order of tied samples.
        orders = np.argsort(sliding_window_view(x, size)[:: setting["tau"]].copy())
        shares = np.unique(orders @ size ** np.arange(size), return_counts=True)[1] / len(orders)
        yield -np.sum(shares * np.log(shares))
