"""How vapour gets from its source to the sensors, and leaves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection import Floats
from ethanose.simulation.draws import COUNT
from ethanose.simulation.events import Conditions, Vapour
from ethanose.simulation.lag import Lag, Wander

AIRED_RATIO = 1.1  # the label ends when the air would raise no sensor more than this
_PLUME_S = 5.0
_GUSTS, _GUST_S = 0.2, 8.0  # a plume sways: its spread in ln ppm, and how fast
_PUFFS, _PUFF_S = 0.7, 5.0  # breath near the head flickers far more


class AirBlock(NamedTuple):
    ppm: Floats  # (rows, sensors), as ethanol
    alcohol: NDArray[np.bool_]  # (rows,)
    temperature_c: Floats  # (rows, 1)
    humidity_pct: Floats  # (rows, 1)


class Air:
    """A well-mixed cabin that ventilation empties, with a plume around each source."""

    def __init__(self, rng: np.random.Generator, breath_rng: np.random.Generator) -> None:
        self._drink, self._other = _Carried(), _Carried()
        self._gusts = Wander(rng, COUNT, _GUST_S)
        self._puffs = Wander(breath_rng, COUNT, _PUFF_S)
        self._climate = Wander(rng, 2, 900.0)

    def next_block(self, now: Conditions) -> AirBlock:
        sway = np.exp(_GUSTS * self._gusts.next_block() - _GUSTS**2 / 2)
        puffs = np.exp(_PUFFS * self._puffs.next_block() - _PUFFS**2 / 2)
        drink_ppm = self._drink.ppm(now.drink, now, sway, puffs)
        # Without the sway, or the label would flicker as it ends.
        lingers = now.car.ratio(self._drink.steady_ppm).max(axis=1) > AIRED_RATIO
        climate = self._climate.next_block()
        return AirBlock(
            ppm=drink_ppm + self._other.ppm(now.other, now, sway, puffs),
            alcohol=now.drink_present[:, 0] | lingers,
            temperature_c=now.temperature_c + 0.5 * climate[:, :1],
            humidity_pct=np.clip(now.day.humidity_pct + 3 * climate[:, 1:], 0, 100),
        )


class _Carried:
    def __init__(self) -> None:
        self._plume, self._mixed = Lag(), Lag()

    def ppm(self, source: Vapour, now: Conditions, sway: Floats, puffs: Floats) -> Floats:
        changes_per_h = now.air_changes_per_h
        thinned = np.sqrt(np.minimum(now.day.air_changes_per_h / changes_per_h, 1))  # by a draught
        plume = self._plume.follow(source.plume_ppm * thinned, _PLUME_S)
        mixed = self._mixed.follow(source.mixed_ppm_per_h / changes_per_h, 3600 / changes_per_h)
        breath = source.breath_ppm * thinned
        self.steady_ppm = plume + breath + mixed
        return plume * sway + breath * puffs + mixed
