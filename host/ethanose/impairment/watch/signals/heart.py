"""The smartwatch paper's 13 heart features, each over the minute up to a given time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.ndimage import median_filter

from ethanose.impairment.watch.reading.wrist import Series, Wrist

WINDOW_S = 60
_STATISTICS = ("mean", "std", "median", "p20", "p80")
HR_FEATURES = tuple(f"hr_{name}" for name in _STATISTICS)
FEATURES = tuple(f"ibi_{name}" for name in (*_STATISTICS, "min", "max", "rmssd")) + HR_FEATURES

_BPM = (30.0, 220.0)  # what a heart can do
_MISBEAT = 0.3  # a missed or doubled beat is 50% off its neighbours; breathing moves it far less
_HOLD_S = 5.0  # a Garmin may report heart rate only when it changes, or every 10 s
_MIN_BEATS = 15  # a quarter of a resting minute
_MIN_RATES = WINDOW_S // 2


@dataclass(frozen=True)
class Heart:
    """Interbeat intervals, and heart rate once a second, without their outliers."""

    ibi_s: Series
    rate_bpm: Series

    @classmethod
    def of(cls, wrist: Wrist) -> "Heart":
        beats, rates = wrist.ibi_s, wrist.heart_rate_bpm
        beats = beats.where((beats.values >= 60 / _BPM[1]) & (beats.values <= 60 / _BPM[0]))
        beats = beats.where(abs(beats.values / median_filter(beats.values, 11) - 1) <= _MISBEAT)
        rates = rates.where((rates.values >= _BPM[0]) & (rates.values <= _BPM[1]))
        if not len(rates.values):
            rates = Series(beats.time_s, 60 / median_filter(beats.values, 5))
        if not len(rates.values):
            return cls(beats, rates)
        grid_s = np.arange(rates.time_s[0], rates.time_s[-1] + 0.5)
        held = Series(grid_s, rates.at(grid_s, _HOLD_S))
        return cls(beats, held.where(np.isfinite(held.values)))

    def features(self, ends_s: np.ndarray, reference: Sequence["Heart"]) -> np.ndarray:
        """Give 13 columns in z-scores of the reference, with NaN where samples are too few."""
        beats = _z_scores(self.ibi_s, [heart.ibi_s for heart in reference])
        rates = _z_scores(self.rate_bpm, [heart.rate_bpm for heart in reference])
        # Beats either side of a dropout are not successive.
        follows = np.diff(beats.time_s, prepend=-np.inf) < 1.5 * self.ibi_s.values
        steps = np.where(follows, np.diff(beats.values, prepend=np.nan), np.nan)
        value = pl.col("value")
        quantiles = [value.quantile(q, "linear") for q in (0.5, 0.2, 0.8)]
        shared = [value.mean(), value.std(), *quantiles]
        extra = [value.min(), value.max(), pl.col("step").pow(2).mean().sqrt()]
        of_beats = _rolling(beats, ends_s, shared + extra, _MIN_BEATS, step=steps)
        return np.hstack([of_beats, _rolling(rates, ends_s, shared, _MIN_RATES)])


def _z_scores(series: Series, reference: Sequence[Series]) -> Series:
    usual = np.concatenate([part.values for part in reference])
    if len(usual) < WINDOW_S or not np.ptp(usual):  # too little to go by, or a stuck sensor
        return Series(series.time_s, np.full_like(series.values, np.nan))
    return Series(series.time_s, (series.values - usual.mean()) / usual.std())


def _rolling(
    series: Series, ends_s: np.ndarray, statistics: list[pl.Expr], least: int, **more: np.ndarray
) -> np.ndarray:
    samples = pl.DataFrame({"time": series.time_s, "value": series.values, **more}).fill_nan(None)
    asked = pl.DataFrame({"time": ends_s.astype(float), "asked": True})
    rows = pl.concat([samples, asked], how="diagonal").sort("time", maintain_order=True)
    windows = (
        rows.with_columns(pl.col("time").mul(1000).round().cast(pl.Int64))
        .rolling("time", period=f"{1000 * WINDOW_S}i")
        .agg(pl.col("value").count(), *(one.alias(str(n)) for n, one in enumerate(statistics)))
    )
    table = windows.filter(rows["asked"]).drop("time").to_numpy().astype(float)
    return np.where(table[:, :1] >= least, table[:, 1:], np.nan)
