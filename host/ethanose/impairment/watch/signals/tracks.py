"""Turns a person's drives into two evenly spaced signals: arousal and motion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.watch.reading.wrist import Wrist
from ethanose.impairment.watch.recipe import Recipe, Signal
from ethanose.impairment.watch.signals.arousal import shipped_model
from ethanose.impairment.watch.signals.heart import Heart

MAX_DRIVE_S = 48 * 3600
SLOWEST = 0.8  # the least share of a model's rate; a slower watch would repeat its samples
_REACH = 0.75  # in steps; enough for jitter, yet a single dropped sample stays missing


@dataclass(frozen=True)
class Track:
    """One drive. Each signal begins at `start_s`, and is NaN where the watch gave nothing."""

    start_s: float
    length_s: float
    signals: dict[Signal, np.ndarray]


def tracks(drives: Sequence[Wrist], sober: Sequence[Wrist], recipe: Recipe) -> list[Track]:
    """Normalise one person's drives as the recipe says. `sober` serves only as a reference."""
    if recipe.normalise == "phase":
        return [track for drive in drives for track in _against([drive], [drive], recipe)]
    return _against(drives, sober if recipe.normalise == "sober" else [*drives, *sober], recipe)


def _against(drives: Sequence[Wrist], reference: Sequence[Wrist], recipe: Recipe) -> list[Track]:
    for drive in (*drives, *reference):
        if np.ptp(drive.time_s) > MAX_DRIVE_S:
            raise EthanoseError(f"a drive lasts over {MAX_DRIVE_S // 3600} hours; check its times")
    hearts = [Heart.of(drive) for drive in reference]
    found = [_track(drive, hearts, recipe) for drive in drives]
    if recipe.normalise == "person":  # as in the paper: the heart is scaled, the signals are not
        return found
    usual = [_track(drive, hearts, recipe) for drive in reference]
    for signal in recipe.signals:
        values = np.concatenate([track.signals[signal] for track in usual])
        values = values[np.isfinite(values)]
        enough = len(values) >= recipe.samples(signal) / 3 and np.ptp(values) > 0
        mean, spread = (values.mean(), values.std()) if enough else (np.nan, np.nan)
        for track in found:
            track.signals[signal] = (track.signals[signal] - mean) / spread
    return found


def _track(drive: Wrist, reference: Sequence[Heart], recipe: Recipe) -> Track:
    start_s, end_s = drive.time_s[[0, -1]]
    length_s = np.floor(end_s - start_s) + 1
    signals: dict[Signal, np.ndarray] = {}
    for signal in recipe.signals:
        step_s = 1 / recipe.rate_hz(signal)
        grid_s = start_s + step_s * np.arange(round(length_s / step_s) + 1)
        if signal == "motion":
            signals[signal] = drive.motion_g.at(grid_s, _REACH * step_s)
        else:
            features = Heart.of(drive).features(grid_s, reference)
            signals[signal] = shipped_model().probability(features)
    return Track(float(start_s), float(length_s), signals)
