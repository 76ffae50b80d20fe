"""Gaze that two people labelled (Larsson, Nystrom and Stridh 2013; Andersson et al. 2017)."""

from typing import NamedTuple

import numpy as np
from scipy.io import loadmat
from sklearn.metrics import cohen_kappa_score

from ethanose.impairment.gaze.labels import SACCADE, runs

CODERS = ("MN", "RA")
# Every other person in sorted order. The detector's constants were chosen on these alone.
TUNED_ON = {"TH34", "TL28", "UH27", "UH33", "UL23", "UL39", "UL47"}


class Viewing(NamedTuple):
    person: str
    time_s: np.ndarray
    x_deg: np.ndarray
    y_deg: np.ndarray
    labels: np.ndarray

    def like_a_car_camera(self):
        """The nearest samples to 60 Hz, with a tenth of a second lost in every two seconds."""
        rows = np.searchsorted(self.time_s, np.arange(0, self.time_s[-1], 1 / 60))
        rows = rows[self.time_s[rows] % 2 < 1.9]
        return Viewing(self.person, *(column[rows] for column in self[1:]))


def read_viewings(folder, coder):
    return [_read(path) for path in sorted((folder / "img").glob(f"*_{coder}.mat"))]


def kappa(viewings, found, label):
    """Cohen's kappa for one label against the rest, over every sample, blinks included."""
    coded = np.concatenate([viewing.labels for viewing in viewings])
    return cohen_kappa_score(coded == label, np.concatenate(found) == label)


def _read(path):
    data = loadmat(path, simplify_cells=True)["ETdata"]
    time_us, pixels, labels = data["pos"][:, 0], data["pos"][:, 3:5], data["pos"][:, 5]
    metres = (pixels / data["screenRes"] - 0.5) * data["screenDim"]
    degrees = np.degrees(np.arctan2(metres, data["viewDist"]))
    degrees[(pixels == 0).all(axis=1)] = np.nan  # how the tracker writes a lost eye
    timed = time_us > 0  # some files end in rows of padding
    return Viewing(
        path.name[:4], (time_us[timed] - time_us[0]) / 1e6, *degrees[timed].T, labels[timed]
    )


def saccades_matched(viewings, found):
    """The share of coded saccades that a found one overlaps, and of found ones that are coded."""
    coded = np.concatenate([viewing.labels for viewing in viewings]) == SACCADE
    found = np.concatenate(found) == SACCADE
    return tuple(
        np.mean([other[start:stop].any() for start, stop in runs(own)])
        for own, other in ((coded, found), (found, coded))
    )
