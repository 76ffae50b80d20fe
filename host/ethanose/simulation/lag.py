"""First-order lags, solved a block at a time with no loop over samples."""

import numpy as np

from ethanose.cabin import RATE_HZ
from ethanose.detection import Floats

# `Lag` forms exp(BLOCK_S / tau_s), which must stay under float64's e^709.
BLOCK_S, _FASTEST_S = 600.0, 1.0
BLOCK_ROWS = round(BLOCK_S * RATE_HZ)


class Lag:
    """dy/dt = (target - y) / tau, down the rows. With no `start`, it begins settled."""

    def __init__(self, start: Floats | float | None = None) -> None:
        self._last = start

    def follow(self, target: Floats, tau_s: Floats | float) -> Floats:
        """`tau_s` may differ by column and by row."""
        values = self._solve(target, tau_s)
        self._last = values[-1]
        return values

    def rise_and_fall(self, target: Floats, rise_s: Floats, fall_s: Floats | float) -> Floats:
        """A lag that rises faster than it falls.

        Which constant applies depends on the answer. Each pass takes the directions from the one
        before and can only move up towards the exact answer; four come within a percent.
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
    """Random motion of unit variance that forgets itself in `tau_s` (Ornstein-Uhlenbeck)."""

    def __init__(self, rng: np.random.Generator, columns: int, tau_s: float) -> None:
        self._rng, self._columns, self._tau_s = rng, columns, tau_s
        self._lag = Lag(rng.standard_normal(columns))

    def next_block(self) -> Floats:
        kicks = self._rng.standard_normal((BLOCK_ROWS, self._columns))
        return self._lag.follow(kicks * np.sqrt(2 * self._tau_s * RATE_HZ), self._tau_s)
