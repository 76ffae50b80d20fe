"""The table that the search chooses from, and that the classifier reads."""

from typing import NamedTuple

import numpy as np

from ethanose.detection.samples import Floats
from ethanose.detection.signal.past import PAST_S, Rows, Trace, windows_in
from ethanose.detection.signal.windows import MEAN, STATISTICS

# The paper's eight statistics, taken over the drift line, and the mean over the many-day level.
# Each is given for every sensor, and for whichever sensors are now strongest, second and in the
# middle, so that a model need not depend on where the drink stands.
COLUMNS = (*STATISTICS, "level")
RANKS = ("(strongest)", "(second)", "(middle)")
# What a sensor's level is compared with. Wind makes dips and rebounds, so vapour has to beat the
# recent highs. The highs leave out the latest minutes, which may hold the start of the vapour.
PAST = (
    "rise in 15 s",
    "rise in 1 min",
    "bend",  # that rise less the one of the minute before, which takes out linear drift
    "over 3 min high",
    "over 10 min high",
    "over 20 min high",
    "over 10 min mean",
    "over 5 min low",
    "over 20 min low",
    "over usual",
    "over range",
    "flicker",  # over the last two minutes, as near a source
)
ORDERS = ("(highest)", "(next)", "(median)", "(lowest)")  # across the sensors
PAST_NAMES = (*(f"{each} {order}" for order in ORDERS for each in PAST), "time since warm")

_IS_LEVEL = np.isin(COLUMNS, ("mean", "max", "min", "level")).astype(float)
_SPAN_POWER = np.array([1, 2, 0, 0, 1, 1, 1, 1, 1.0])  # how each statistic scales with its signal
# Responses span decades. Each column is linear up to its knee and logarithmic beyond, so that a
# few strong windows do not set the SVM's scale.
_KNEES = np.array([0.1, 1e-4, 1, 1, 0.01, 0.1, 0.1, 0.03, 0.1])
_PAST_KNEES = np.array([0.03 if each == "flicker" else 0.3 for each in PAST])


def feature_names(sensors: tuple[str, ...], ranked: bool) -> list[str]:
    sources, columns = (sensors + RANKS, COLUMNS) if ranked else (sensors, STATISTICS)
    return [f"{column} {source}" for source in sources for column in columns]


def plain_table(stats: Floats) -> Floats:
    """(k, sensors x 8), the paper's. It has no rule for a missing sensor, so that reads 0."""
    return np.nan_to_num(stats).reshape(-1, stats.shape[1] * stats.shape[2])


class Present(NamedTuple):
    """k windows as the classifier gets them. Arrays are (k, sensors) unless they say otherwise."""

    levels: Floats  # NaN where a sensor is not to be scored
    doubt: Floats  # how much of a level may be noise, or what is left of the surge
    past_s: Floats  # how far back a sensor's past goes; NaN while it is not warm, and has none
    usual: Floats
    top: Floats
    stats: Floats  # (k, sensors, 8)
    warm_s: Floats  # (k,) since the warm-up ended

    def take(self, rows: Rows | slice) -> "Present":
        return Present(*(each[rows] for each in self))


class Features(NamedTuple):
    table: Floats  # (k, columns), NaN where no sensor is scored
    excess: Floats  # (k, sensors) over the drift line
    line: Floats  # (k, sensors) the mean of the minutes before the latest one

    @property
    def strongest(self) -> Floats:
        return np.fmax.reduce(self.excess, axis=1)


class FeatureTable:
    """Dividing by `span` is the min-max scaling; its offset has left with the drift line."""

    def __init__(self, span: tuple[float, ...]) -> None:
        spans = np.array(span + (1.0,) * len(RANKS))
        self._divisors = spans[:, None] ** _SPAN_POWER * _KNEES
        self._sensors = np.arange(len(span))
        # Where each of ORDERS lies among the sorted sensors, by the number that are scored.
        self._places = np.array([(0, n > 1, n // 2, max(n - 1, 0)) for n in range(len(span) + 1)])

    def __call__(self, now: Present, trace: Trace, rows: Rows) -> Features:
        level = np.where(now.top == now.top, now.levels - now.doubt, np.nan)
        past = trace.before(rows, now.past_s, level)
        compared, drift_line, line = _compare(level, past, now, trace.window_s)
        excess = level - drift_line
        known = excess == excess
        each, places = np.arange(len(rows))[:, None], self._places[np.add.reduce(known, axis=1)]

        stats = np.concatenate((now.stats, now.stats[..., :1]), axis=2)
        stats += (excess - stats[..., MEAN])[..., None] * _IS_LEVEL
        stats[..., -1] = level - now.usual
        ranked = (-excess).argsort(axis=1, kind="stable")[each, places[:, :3]]  # NaN sorts last
        # A lost sensor takes the values of the middle one.
        sources = np.concatenate((np.where(known, self._sensors, ranked[:, 2:]), ranked), axis=1)
        columns = (
            (stats[each, sources] / self._divisors).reshape(len(rows), -1),
            (np.sort(-compared, axis=1)[each, places] / -_PAST_KNEES).reshape(len(rows), -1),
            np.minimum(now.warm_s, PAST_S)[:, None] / 120,
        )
        return Features(np.arcsinh(np.concatenate(columns, axis=1)), excess, line)


def _compare(
    level: Floats, past: Floats, now: Present, window_s: float
) -> tuple[Floats, Floats, Floats]:
    """(k, sensors, len(PAST)), the drift line and the recent mean.

    The drift line is what vapour has to beat: the ten-minute high, but no more than clean air
    can read.
    """
    s15, m1, m2, m3, m5, m10 = (windows_in(s, window_s) for s in (15, 60, 120, 180, 300, 600))
    high, low, total = np.maximum.reduce, np.minimum.reduce, np.add.reduce
    recent, high_10 = past[..., m1 - 1 : m3], high(past[..., m1 - 1 : m10], axis=2)
    then = past[..., s15 - 1], past[..., m1 - 1], 2 * past[..., m1 - 1] - past[..., m2 - 1]
    highs = high(recent, axis=2), high_10, high(past[..., m3 - 1 :], axis=2)
    others = total(past[..., :m10], axis=2) / m10, low(past[..., :m5], axis=2), low(past, axis=2)
    # In the order of PAST. The last only keeps a place for the flicker.
    references = np.array((*then, *highs, *others, now.usual.T, now.top.T, high_10))
    compared = level[..., None] - references.T
    # A smooth rise or fall bends little from one 10 s to the next, and one step bends only twice.
    spaced = past[..., : m2 : windows_in(10, window_s)]
    bends = np.sort(np.abs(spaced[..., 2:] - 2 * spaced[..., 1:-1] + spaced[..., :-2]), axis=2)
    flicker = bends[..., bends.shape[2] // 2].T if bends.shape[2] else 0.0
    compared[..., -1] = np.maximum(flicker - now.doubt, 0.0) + 0 * level
    line = np.where(np.isnan(now.past_s), now.levels, total(recent, axis=2).T / recent.shape[2])
    return compared, np.minimum(high_10.T, now.top), line
