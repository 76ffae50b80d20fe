"""The windows that the default recipe trains on: real ones, weakened ones and lost sensors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection.baseline.line import GATE
from ethanose.detection.decision.features import LEVEL, shifted
from ethanose.detection.model import Band
from ethanose.detection.samples import Floats
from ethanose.detection.signal.windows import MAX, MEAN

_FAINT = 0.18  # log conductance: the weakest vapour that is taught as alcohol, 1.2x
_CERTAIN = 0.3  # 1.35x, unless the clean recordings reach it
_CROWDED_SHARE = 0.15
_DROPPED_SHARE = 0.2


class Examples(NamedTuple):
    stats: Floats  # (n, sensors, columns)
    alcohol: NDArray[np.bool_]
    groups: NDArray[np.intp]

    def take(self, rows: NDArray | slice) -> "Examples":
        return Examples(self.stats[rows], self.alcohol[rows], self.groups[rows])

    @property
    def strongest(self) -> Floats:
        return np.fmax.reduce(self.stats[..., MEAN], axis=1)

    @property
    def highest(self) -> Floats:
        """Over the baseline, or over the many-day clean level if that is lower."""
        return np.fmax.reduce(np.fmax(self.stats[..., MAX], self.stats[..., LEVEL]), axis=1)

    @classmethod
    def join(cls, *parts: "Examples") -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def fit_band(windows: Examples) -> Band:
    """Clean recordings that hold other vapours push up the level at which alcohol is certain."""
    highest = float(np.quantile(windows.strongest[~windows.alcohol], 0.99))
    return Band(GATE, max(_CERTAIN, 1.5 * highest))


def draw(windows: Examples, band: Band, count: int, rng: np.random.Generator) -> Examples:
    """`count` examples in random order, half of them alcohol, all at or under the ceiling."""
    clean = windows.take(~windows.alcohol)
    # Vapour that the sensors did not see must not teach that clean air is alcohol.
    seen = windows.take(windows.alcohol & (windows.highest > GATE))
    # Faint vapour is only made up where the clean recordings do not reach such levels themselves.
    quiet = max(1 - float((clean.strongest > GATE).mean()) / _CROWDED_SHARE, 0.0)
    half = count // 2
    made_up = round(quiet * half / 2) if len(seen.alcohol) else half
    hardest = np.argsort(-clean.strongest, kind="stable")[: max(len(clean.alcohol) // 4, 1)]
    levels = rng.uniform(_FAINT, band.ceiling, made_up)
    parts = [
        _pick(clean, half - made_up // 2, rng),
        _pick(clean.take(hardest), made_up // 2, rng),
        _at_most(_pick(seen, half - made_up, rng), band.ceiling),
        _weak_exposures(clean, seen, levels, rng),
    ]
    examples = _drop_sensors(Examples.join(*parts), rng)
    return examples.take(rng.permutation(len(examples.alcohol)))


def _pick(windows: Examples, count: int, rng: np.random.Generator) -> Examples:
    """Without repeats, until every window has been used."""
    return windows.take(np.resize(rng.permutation(len(windows.alcohol)), count).astype(np.intp))


def _at_most(windows: Examples, ceiling: float) -> Examples:
    """The classifier shows the SVM nothing stronger than the ceiling."""
    means = (
        windows.stats[..., MEAN] * np.minimum(ceiling / windows.strongest.clip(1e-9), 1)[:, None]
    )
    return windows._replace(stats=shifted(windows.stats, means))


def _weak_exposures(
    clean: Examples, seen: Examples, levels: Floats, rng: np.random.Generator
) -> Examples:
    """Clean windows lifted as vapour would lift them, so that only the level tells them apart."""
    hosts = _pick(clean, len(levels), rng)
    # From evenly mixed vapour to a plume that one sensor has to itself, anywhere in the cabin.
    patterns = rng.uniform(size=hosts.stats.shape[:2]) ** rng.uniform(0, 3, (len(levels), 1))
    if len(seen.alcohol):
        real = np.nan_to_num(_pick(seen, len(levels), rng).stats[..., MEAN]).clip(0)
        patterns[::2] = real[::2]
    patterns = np.where(np.isnan(hosts.stats[..., MEAN]), 0, patterns) + 1e-9
    means = patterns * (levels / patterns.max(axis=1))[:, None]
    return Examples(shifted(hosts.stats, means), np.ones(len(levels), bool), hosts.groups)


def _drop_sensors(examples: Examples, rng: np.random.Generator) -> Examples:
    """Lose up to a third of the sensors in some windows, where the label still holds after."""
    count, sensors = examples.stats.shape[:2]
    lost = rng.integers(1, max(sensors // 3, 1) + 1, (count, 1))
    lost[rng.uniform(size=count) > _DROPPED_SHARE] = 0
    drop = rng.uniform(size=(count, sensors)).argsort(axis=1) < lost
    dropped = examples._replace(stats=np.where(drop[..., None], np.nan, examples.stats))
    holds = dropped.strongest > np.where(examples.alcohol, GATE, -np.inf)
    return examples._replace(stats=np.where(holds[:, None, None], dropped.stats, examples.stats))
