"""The table that the search chooses from, and that the classifier reads."""

from collections.abc import Callable

import numpy as np

from ethanose.detection.samples import Floats
from ethanose.detection.signal.windows import MEAN, STATISTICS

# Beside each sensor: whichever are now strongest, second and in the middle. A model that reads
# these does not depend on where the drink stands, or on one sensor staying alive.
RANKS = ("(strongest)", "(second)", "(middle)")
# After the eight statistics: the mean over the many-day clean level, with the drift left in.
# Where days are alike, it shows vapour that was there at power-on but inside the clean range.
COLUMNS = (*STATISTICS, "level")
LEVEL = len(STATISTICS)
_IS_LEVEL = np.isin(COLUMNS, ("mean", "max", "min", "level")).astype(float)
_SPAN_POWER = np.array([1, 2, 0, 0, 1, 1, 1, 1, 1.0])  # how each statistic scales with its signal

# Responses span decades. Each column is linear up to its knee, a few times clean air's own
# scatter, and logarithmic beyond, so that a few strong windows do not set the SVM's scale.
_KNEES = np.array([0.1, 1e-4, 1, 1, 0.01, 0.1, 0.1, 0.03, 0.1])


def feature_names(sensors: tuple[str, ...], ranked: bool) -> list[str]:
    sources, columns = (sensors + RANKS, COLUMNS) if ranked else (sensors, STATISTICS)
    return [f"{column} {source}" for source in sources for column in columns]


def shifted(stats: Floats, means: Floats) -> Floats:
    """The statistics of the same windows, moved up or down to have these means."""
    return stats + (means - stats[..., MEAN])[..., None] * _IS_LEVEL[: stats.shape[-1]]


def plain_table(stats: Floats) -> Floats:
    """(k, sensors x 8), the paper's. It has no rule for a missing sensor, so that reads 0."""
    return np.nan_to_num(stats).reshape(-1, stats.shape[1] * stats.shape[2])


def table_maker(span: tuple[float, ...], ranked: bool) -> Callable[[Floats], Floats]:
    return FeatureTable(span) if ranked else plain_table


class FeatureTable:
    """Makes (k, (sensors + 3) x 9) from conditioned statistics, which are NaN for a lost sensor.

    Dividing by `span` is the min-max scaling; its offset has left with the drift line. A lost
    sensor takes the values of the middle one.
    """

    def __init__(self, span: tuple[float, ...]) -> None:
        spans = np.array(span + (1.0,) * len(RANKS))
        self._divisors = spans[:, None] ** _SPAN_POWER * _KNEES
        self._sensors = np.arange(len(span))
        # Where each of RANKS lies in the order, by the number of sensors that work.
        self._places = np.array([(0, n > 1, n // 2) for n in range(len(span) + 1)])

    def __call__(self, stats: Floats) -> Floats:
        means = stats[..., MEAN]
        known = means == means
        order = (-means).argsort(axis=1, kind="stable")  # NaN sorts last
        rows = np.arange(len(stats))[:, None]
        ranked = order[rows, self._places[np.add.reduce(known, axis=1)]]
        sources = np.concatenate((np.where(known, self._sensors, ranked[:, 2:]), ranked), axis=1)
        return np.arcsinh(stats[rows, sources] / self._divisors).reshape(-1, self._divisors.size)
