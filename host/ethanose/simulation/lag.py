"""Quantities that follow a target with a delay, worked out a block at a time.

A first-order lag closes 63% of the gap to its target in `tau_s`, its time constant. That has an
exact solution in running sums, so numpy needs no loop over the samples.
"""

import numpy as np

from ethanose.cabin import RATE_HZ
from ethanose.detection import Floats

# `Lag` works out exp(BLOCK_S / tau_s), and a float overflows above exp(709). That limits both the
# length of a block and the shortest time constant.
BLOCK_S, _FASTEST_S = 600.0, 1.0
BLOCK_ROWS = round(BLOCK_S * RATE_HZ)


class Lag:
    """Solves dy/dt = (target - y) / tau down the rows, and carries on from block to block.

    If no `start` is given, it begins at its first target.
    """

    def __init__(self, start: Floats | float | None = None) -> None:
        self._last = start

    def follow(self, target: Floats, tau_s: Floats | float) -> Floats:
        """Return the values for the next block. `tau_s` may differ by column and by row."""
        values = self._solve(target, tau_s)
        self._last = values[-1]
        return values

    def rise_and_fall(self, target: Floats, rise_s: Floats, fall_s: Floats | float) -> Floats:
        """Like `follow`, for a quantity that rises faster than it falls.

        Which time constant applies to a row depends on the answer itself. So each pass takes the
        directions from the pass before, which can only move it up towards the exact answer. Four
        passes come within one percent.
        """
        values = self._solve(target, rise_s)
        for _ in range(3):
            values = self._solve(target, np.where(target >= values, rise_s, fall_s))
        self._last = values[-1]
        return values

    def _solve(self, target: Floats, tau_s: Floats | float) -> Floats:
        last = target[0] if self._last is None else self._last
        step = 1 / (RATE_HZ * np.maximum(tau_s, _FASTEST_S))
        steps = np.broadcast_to(step, np.broadcast_shapes(np.shape(step), (len(target), 1)))
        growth = np.exp(np.cumsum(steps, axis=0))
        return (last + np.cumsum(target * (-np.expm1(-step) * growth), axis=0)) / growth


class Wander:
    """Smooth random motion about 0, with a variance of 1.

    Values more than about `tau_s` apart are unrelated. This is an Ornstein-Uhlenbeck process.
    """

    def __init__(self, rng: np.random.Generator, columns: int, tau_s: float) -> None:
        self._rng, self._columns, self._tau_s = rng, columns, tau_s
        self._lag = Lag(rng.standard_normal(columns))

    def next_block(self) -> Floats:
        kicks = self._rng.standard_normal((BLOCK_ROWS, self._columns))
        return self._lag.follow(kicks * np.sqrt(2 * self._tau_s * RATE_HZ), self._tau_s)
