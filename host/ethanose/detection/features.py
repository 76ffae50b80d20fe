"""The table that the search chooses from, and that the classifier reads."""

import numpy as np

from ethanose.detection.samples import Floats
from ethanose.detection.windows import MEAN, STATISTICS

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
    return stats + (means - stats[..., MEAN])[..., None] * _IS_LEVEL


def plain_table(stats: Floats) -> Floats:
    """(k, sensors x 8), the paper's. It has no rule for a missing sensor, so that reads 0."""
    return np.nan_to_num(stats).reshape(-1, stats.shape[1] * stats.shape[2])


def feature_table(stats: Floats, span: Floats) -> Floats:
    """(k, (sensors + 3) x 9) from conditioned statistics, NaN for a lost sensor.

    Dividing by `span` is the min-max scaling; its offset has left with the drift line. A lost
    sensor takes the values of the middle one.
    """
    means = stats[..., MEAN]
    known = means == means
    order = (-means).argsort(axis=1, kind="stable")  # NaN sorts last
    count = known.sum(axis=1)
    ranks = np.zeros((len(stats), len(RANKS)), dtype=np.intp)
    ranks[:, 1], ranks[:, 2] = count > 1, count // 2
    rows = np.arange(len(stats))[:, None]
    ranked = stats[rows, order[rows, ranks]]
    own = np.where(known[..., None], stats, ranked[:, 2:]) / span[:, None] ** _SPAN_POWER
    table = np.arcsinh(np.concatenate((own, ranked), axis=1) / _KNEES)
    return table.reshape(-1, (len(span) + len(RANKS)) * len(COLUMNS))
