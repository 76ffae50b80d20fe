"""Fixations and saccades from raw gaze, and what they say of a driver."""

from ethanose.impairment.gaze.labels import FIXATION, OTHER, SACCADE, label_samples

__all__ = ["FIXATION", "OTHER", "SACCADE", "label_samples"]
