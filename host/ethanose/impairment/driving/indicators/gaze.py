"""The indicators of where the driver looks, alone and beside how they steer."""

from math import nan

import numpy as np

from ethanose.impairment.driving.indicators.vehicle import Indicators, lane_changes, mean, sd
from ethanose.impairment.driving.reading.drive_log import RATE_HZ, DriveLog, minutes, onsets

LEADS_S = (-1.0, 2.0)  # Marple-Horvat et al. found 0.61 s when sober and 0.10 s when not
MIN_CORRELATION = 0.3  # below this the road had no bends to look into
TURN_DEG = 90.0  # of the steering wheel: a junction, not a bend
GLANCE_DEG = 25.0  # from the usual line of sight: a door mirror, or a side street
GLANCE_WITHIN_S = 5.0


def gaze(drive: DriveLog) -> Indicators:
    tracked_min = minutes(drive["gaze_x_deg"])
    if not (drive.gaze and tracked_min):
        return {}
    return drive.gaze.indicators(tracked_min) | {"gaze_spread_deg": sd(drive["gaze_x_deg"])}


def coordination(drive: DriveLog) -> Indicators:
    return {"eye_lead_s": eye_lead_s(drive), "share_without_glance": share_without_glance(drive)}


def eye_lead_s(drive: DriveLog) -> float:
    """The delay at which the steering best follows the gaze, whichever way each counts left."""
    eye, wheel = (drive[name] - mean(drive[name]) for name in ("gaze_x_deg", "steering_deg"))
    leads = np.arange(round(LEADS_S[0] * RATE_HZ), round(LEADS_S[1] * RATE_HZ) + 1)

    def products(of_eye: np.ndarray, of_wheel: np.ndarray) -> np.ndarray:
        later = np.pad(np.nan_to_num(of_wheel), (-leads[0], leads[-1]))
        return np.correlate(later, np.nan_to_num(of_eye))

    # Each delay is scaled by its own pairs of known samples, or blinks would favour one of them.
    scale = np.sqrt(
        products(eye**2, 1.0 - np.isnan(wheel)) * products(1.0 - np.isnan(eye), wheel**2)
    )
    if not scale.all():
        return nan
    match = np.abs(products(eye, wheel)) / scale
    return float(leads[match.argmax()] / RATE_HZ) if match.max() >= MIN_CORRELATION else nan


def share_without_glance(drive: DriveLog) -> float:
    """Count only the turns and lane changes before which the tracker mostly saw the eye."""
    wheel = np.abs(drive["steering_deg"])
    turns = onsets(wheel < TURN_DEG / 3, wheel > TURN_DEG)
    length = round(GLANCE_WITHIN_S * RATE_HZ)
    aside_deg = np.abs(drive["gaze_x_deg"])
    before = (aside_deg[max(row - length, 0) : row] for row in (*turns, *lane_changes(drive)))
    seen = (degrees for degrees in before if np.count_nonzero(~np.isnan(degrees)) > length / 2)
    return mean(np.array([np.nanmax(degrees) < GLANCE_DEG for degrees in seen], dtype=float))
