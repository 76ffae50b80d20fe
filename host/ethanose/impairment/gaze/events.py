"""Whole fixations and saccades, and the indicators made of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ethanose.impairment.gaze.labels import FIXATION, SACCADE, runs


@dataclass(frozen=True)
class Events:
    """Arrays of one length, with a row for each fixation and saccade."""

    kind: np.ndarray
    start_s: np.ndarray
    duration_s: np.ndarray
    amplitude_deg: np.ndarray  # from its start to its end; a fixation's is its drift
    peak_deg_s: np.ndarray

    @classmethod
    def of(
        cls, time_s: np.ndarray, x_deg: np.ndarray, y_deg: np.ndarray, labels: np.ndarray
    ) -> Self:
        """From samples in order of time, without lost ones, and their labels."""
        # At a low rate most of a saccade happens between samples, so it is measured from the
        # sample before it to the sample after.
        bounds = np.concatenate([runs(labels == FIXATION), runs(labels == SACCADE)])
        start, stop = bounds[np.argsort(bounds[:, 0])].T
        kind, position = labels[start], x_deg + 1j * y_deg
        first = np.maximum(start - (kind == SACCADE), 0)
        last = np.minimum(stop - (kind == FIXATION), len(time_s) - 1)
        steps_s = np.diff(time_s)
        speed = np.append(np.abs(np.diff(position)) / steps_s, 0)
        return cls(
            kind=kind,
            start_s=time_s[start],
            duration_s=time_s[stop - 1] - time_s[start] + np.median(steps_s),
            amplitude_deg=np.abs(position[last] - position[first]),
            peak_deg_s=np.maximum.reduceat(speed, np.column_stack([first, last]).ravel())[::2],
        )

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def indicators(self, tracked_min: float) -> dict[str, float]:
        """Rates are for each minute in which the tracker had the eye."""
        fixations, saccades = self[self.kind == FIXATION], self[self.kind == SACCADE]
        found = {
            "fixations_per_min": len(fixations.kind) / tracked_min,
            "saccades_per_min": len(saccades.kind) / tracked_min,
        }
        if len(fixations.kind):
            found |= {
                "fixation_duration_s": fixations.duration_s.mean(),
                "fixation_duration_sd_s": fixations.duration_s.std(),
                "fixation_drift_deg": fixations.amplitude_deg.mean(),
                "fixation_speed_deg_s": fixations.amplitude_deg.sum() / fixations.duration_s.sum(),
            }
        if len(saccades.kind):
            found |= {
                "saccade_duration_s": saccades.duration_s.mean(),
                "saccade_amplitude_deg": saccades.amplitude_deg.mean(),
                "saccade_speed_deg_s": saccades.amplitude_deg.sum() / saccades.duration_s.sum(),
                "saccade_peak_speed_deg_s": saccades.peak_deg_s.mean(),
            }
        return found
