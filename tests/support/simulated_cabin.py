"""Measuring what an event did to a simulated drive."""

import numpy as np

from ethanose.simulation import record


def log_conductance(drive):
    return drive.front_end.log_conductance(record(drive).samples.values, "counts")


def over_clean_air(drive):
    """Conductance over that of the same day with no events, noise and all."""
    return np.exp(log_conductance(drive) - log_conductance(drive.varied(events=())))


def between(rows, start_s, end_s):
    return rows[round(2 * start_s) : round(2 * end_s)]
