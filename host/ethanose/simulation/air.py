"""How vapour travels from its source to the sensors, and how ventilation removes it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection import Floats
from ethanose.simulation.draws import COUNT
from ethanose.simulation.events import Conditions, Vapour
from ethanose.simulation.lag import Lag, Wander

# The alcohol label ends once the air would raise no sensor above this ratio.
AIRED_RATIO = 1.1
_PLUME_S = 5.0  # how long a plume takes to build up or to fade
# A plume sways in the moving air. These are the standard deviation of the logarithm of its
# concentration, and about how long one gust lasts.
_GUSTS, _GUST_S = 0.2, 8.0
_PUFFS, _PUFF_S = 0.7, 5.0  # the same for breath, which flickers far more


class AirBlock(NamedTuple):
    """The air at the sensors during one block, with a row for each sample."""

    ppm: Floats  # (rows, sensors), as ethanol
    alcohol: NDArray[np.bool_]  # (rows,)
    temperature_c: Floats  # (rows, 1)
    humidity_pct: Floats  # (rows, 1)


class Air:
    """The cabin's air.

    Vapour reaches a sensor in two ways. Some mixes evenly through the cabin, and ventilation
    removes it. The rest forms a plume, which is a cloud around the source that thins with distance.
    """

    def __init__(self, rng: np.random.Generator, breath_rng: np.random.Generator) -> None:
        self._drink, self._other = _Carried(), _Carried()
        self._gusts = Wander(rng, COUNT, _GUST_S)
        self._puffs = Wander(breath_rng, COUNT, _PUFF_S)
        self._climate = Wander(rng, 2, 900.0)

    def next_block(self, now: Conditions) -> AirBlock:
        sway = np.exp(_GUSTS * self._gusts.next_block() - _GUSTS**2 / 2)
        puffs = np.exp(_PUFFS * self._puffs.next_block() - _PUFFS**2 / 2)
        drink_ppm = self._drink.ppm(now.drink, now, sway, puffs)
        # The label follows the steady concentration. With the sway, it would flicker as it ends.
        lingers = now.car.ratio(self._drink.steady_ppm).max(axis=1) > AIRED_RATIO
        climate = self._climate.next_block()
        return AirBlock(
            ppm=drink_ppm + self._other.ppm(now.other, now, sway, puffs),
            alcohol=now.drink_present[:, 0] | lingers,
            temperature_c=now.temperature_c + 0.5 * climate[:, :1],
            humidity_pct=np.clip(now.day.humidity_pct + 3 * climate[:, 1:], 0, 100),
        )


class _Carried:
    """Follows one kind of vapour from block to block: that of drinks, or all the rest."""

    def __init__(self) -> None:
        self._plume, self._mixed = Lag(), Lag()

    def ppm(self, source: Vapour, now: Conditions, sway: Floats, puffs: Floats) -> Floats:
        """Return the vapour at each sensor. `steady_ppm` keeps the same without its flicker."""
        changes_per_h = now.air_changes_per_h
        # Ventilation that is stronger than usual for the day thins the plumes too.
        thinned = np.sqrt(np.minimum(now.day.air_changes_per_h / changes_per_h, 1))
        plume = self._plume.follow(source.plume_ppm * thinned, _PLUME_S)
        mixed = self._mixed.follow(source.mixed_ppm_per_h / changes_per_h, 3600 / changes_per_h)
        breath = source.breath_ppm * thinned
        self.steady_ppm = plume + breath + mixed
        return plume * sway + breath * puffs + mixed
