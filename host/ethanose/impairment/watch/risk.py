"""The cumulative average of a drive's window scores."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from ethanose.evaluation.intervals import LEVEL


@dataclass(frozen=True)
class Risk:
    """One drive's windows, in order."""

    start_s: float
    ends_s: np.ndarray
    scores: np.ndarray
    window_s: float

    @property
    def smoothed(self) -> np.ndarray:
        """The mean of the windows so far."""
        return _running_mean(self.scores)

    @property
    def margin(self) -> np.ndarray:
        """Half the width of that mean's 95% interval; infinite until two windows' time has passed.

        Windows overlap, so what counts is how many would fit side by side. The interval is for the
        scatter within this drive, and not for a model that misjudges this person throughout.
        """
        new_s = np.minimum(np.diff(self.ends_s, prepend=-np.inf), self.window_s)
        freedom = np.cumsum(new_s) / self.window_s - 1
        variance = (_running_mean(self.scores**2) - self.smoothed**2).clip(min=0)
        known = np.maximum(freedom, 1)
        margin = stats.t.ppf((1 + LEVEL) / 2, known) * np.sqrt(variance / known)
        return np.where(freedom >= 1 - 1e-6, margin, np.inf)


def _running_mean(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values) / np.arange(1, len(values) + 1)
