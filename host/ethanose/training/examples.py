"""The windows that the default recipe learns from: the owner's own, and planted exposures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ethanose.calibration.lifts import log_uniform
from ethanose.calibration.planting import Episode, Planter
from ethanose.calibration.survey import Survey
from ethanose.detection import Floats
from ethanose.detection.decision.features import Features
from ethanose.detection.signal.past import windows_in
from ethanose.detection.signal.windows import RANGE

Score = Callable[[Floats, Floats], Floats]  # takes a table, and its strongest sensor's excess

# A window that is labelled alcohol is an example only if some sensor rose this far. Otherwise it
# would teach that clean air is alcohol.
_SEEN = 0.14
_TAUGHT = 0.35  # planted vapour is taught as alcohol once it is stronger than any draught
_CROWDED_SHARE = 0.1


class Bags(NamedTuple):
    """Windows in groups, called bags. A bag is one exposure, or one stretch of clean air.

    An exposure is caught if any of its windows scores high, and a clean stretch is a false alert if
    any of its windows does. So the example that stands for a bag is its highest window.
    """

    table: Floats
    strongest: Floats
    starts: NDArray[np.intp]  # each bag's first row
    hosts: NDArray[np.intp]  # each bag's recording

    @classmethod
    def of(cls, parts: Sequence[tuple[Floats, Floats, int]]) -> "Bags":
        tables, strongest, hosts = zip(*(each for each in parts if len(each[0])), strict=True)
        starts = np.cumsum([0, *map(len, tables[:-1])])
        return cls(np.concatenate(tables), np.concatenate(strongest), starts, np.array(hosts))

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.diff(self.starts, append=len(self.table))

    def any_rows(self, rng: Generator) -> NDArray[np.intp]:
        return self.starts + rng.integers(self.sizes)

    def highest_rows(self, score: Score) -> tuple[NDArray[np.intp], Floats]:
        scores = score(self.table, self.strongest)
        order = np.lexsort((-scores, np.repeat(np.arange(len(self.starts)), self.sizes)))
        return order[self.starts], scores[order[self.starts]]


class Examples(NamedTuple):
    table: Floats
    alcohol: NDArray[np.bool_]
    hosts: NDArray[np.intp]

    def take(self, rows: NDArray | slice) -> "Examples":
        return Examples(self.table[rows], self.alcohol[rows], self.hosts[rows])


@dataclass
class Pool:
    """Every window that may become an example, and those that have been chosen so far."""

    clean: Bags
    exposed: Bags
    rng: Generator
    # Whether examples are picked by their scores. It is false where nothing is planted, and every
    # window is an example of its own label.
    mined: bool

    def __post_init__(self) -> None:
        count = len(self.exposed.starts)
        bags = self.rng.permutation(len(self.clean.starts))[: count // 2 if self.mined else None]
        self._clean_rows = self.clean.any_rows(self.rng)[bags]
        self._exposed_rows = self.exposed.any_rows(self.rng)

    def learn_from(self, score: Score) -> None:
        """Choose better examples with the help of a model's score.

        It adds the clean windows that the model gets most wrong, and moves each exposure's example
        to the window in which that exposure is easiest to catch.
        """
        rows, scores = self.clean.highest_rows(score)
        hardest = rows[np.argsort(-scores, kind="stable")]
        fresh = hardest[~np.isin(hardest, self._clean_rows)][: len(self.exposed.starts) // 4]
        self._clean_rows = np.concatenate((self._clean_rows, fresh))
        self._exposed_rows = self.exposed.highest_rows(score)[0]

    def examples(self) -> Examples:
        """Return the chosen examples, in random order."""
        parts = [
            (
                bags.table[rows],
                np.full(len(rows), label),
                bags.hosts[bags.starts.searchsorted(rows, "right") - 1],
            )
            for bags, rows, label in (
                (self.clean, self._clean_rows, False),
                (self.exposed, self._exposed_rows, True),
            )
        ]
        examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        return examples.take(self.rng.permutation(len(examples.alcohol)))


def recorded(
    surveys: Sequence[Survey],
    features: Sequence[Features],
    kept: Sequence[NDArray[np.bool_]],
    bag_s: float,
) -> list[tuple[Floats, Floats, int]]:
    """The windows that are `kept`, cut into bags."""
    parts = []
    for host, (survey, each, mask) in enumerate(zip(surveys, features, kept, strict=True)):
        rows, size = np.flatnonzero(mask), windows_in(bag_s, survey.window_s)
        strongest = each.strongest
        parts += [
            (each.table[r], strongest[r], host)
            for r in np.split(rows, range(size, len(rows), size))
        ]
    return [each for each in parts if len(each[0])]


def seen(survey: Survey, features: Features, usual: Floats) -> NDArray[np.bool_]:
    """The labelled windows in which some sensor shows the vapour."""
    stats = survey.windows.now.stats
    over = np.fmax(features.excess + stats[..., RANGE], survey.windows.now.levels - usual)
    return survey.usable & survey.alcohol & (np.fmax.reduce(over, axis=1) > _SEEN)


def crowded(features: Sequence[Features], clean: Sequence[NDArray[np.bool_]]) -> bool:
    """Whether the clean recordings hold so many other vapours that planted ones would mislead."""
    excess = np.concatenate([f.strongest[rows] for f, rows in zip(features, clean, strict=True)])
    return bool((excess > _SEEN).mean() > _CROWDED_SHARE)


def planted_exposures(
    planter: Planter, count: int, knee_ppm: Floats | None, rng: Generator
) -> list[tuple[Floats, Floats, int]]:
    """Bags of breath, and of drinks that are faint, strong, slow or there at power-on."""

    def taught(
        episode: Episode, rows: NDArray[np.bool_] | NDArray[np.intp]
    ) -> tuple[Floats, Floats, int]:
        return episode.table[rows], episode.strongest[rows], episode.host

    parts = []
    for turn in range(count):
        faint, strong = log_uniform(rng, 1.48, 1.7), log_uniform(rng, 1.7, 20.0)
        match turn % 10:
            case 0:
                episode = planter.drink(faint)
                parts.append(taught(episode, np.flatnonzero(episode.lift > _TAUGHT)[:2]))
            case 1 | 2:
                episode = planter.drink(faint)
                parts.append(taught(episode, episode.lift > _TAUGHT))
            case 3:
                episode = planter.drink_in_weather(faint * rng.uniform(1, 1.5))
                parts.append(taught(episode, episode.lift > _TAUGHT))
            case 4 | 5:  # its first window or a random one, so that it is caught at once and stays
                episode = planter.drink(strong)
                rows = np.flatnonzero(episode.lift > 0.5)
                parts.append(taught(episode, rows[:1] if turn % 2 else rng.permutation(rows)[:1]))
            case 6:
                episode = planter.drink(rng.uniform(1.9, 3), ramp_s=rng.uniform(200, 800))
                parts.append(taught(episode, episode.lift > 0.55))
            case 7:
                episode = planter.drink_at_power_on(log_uniform(rng, 2.5, 8))
                rows = np.flatnonzero(episode.strongest > 0.05)
                parts.append(taught(episode, rows[:1]))
            case _:
                episode = planter.breath(knee_ppm)
                parts.append(taught(episode, episode.lift > 0.5))
    return parts


def planted_harmless(planter: Planter, count: int) -> list[tuple[Floats, Floats, int]]:
    episodes = [planter.harmless() if turn % 3 else planter.high_day() for turn in range(count)]
    return [(each.table, each.strongest, each.host) for each in episodes]
