"""The indicators of driving behaviour. Each exists only where its signals do."""

from collections.abc import Callable, Iterator
from math import nan

import numpy as np

from ethanose.impairment.driving.reading.drive_log import (
    RATE_HZ,
    STANDING_KMH,
    DriveLog,
    minutes,
    moving_mean,
    onsets,
    slope,
)
from ethanose.impairment.gaze.labels import runs

SMOOTHING_S = 0.2  # for the wheel and the pedals: passes movements up to about 2 Hz
ACCELERATION_SPAN_S = 1.0  # OBD gives speed in whole km/h
PRESSED_PCT = 5.0
CURVE_DEG = 15.0  # of the steering wheel
LANE_SLACK_M = 0.85  # either side of a car 1.8 m wide in a lane of 3.5 m
LANE_JUMP_M = 2.0  # the offset is from the nearest lane's centre, so it jumps on crossing a line
LANE_CHANGE_S = 6.0
REACTION_LIMIT_S = 5.0
STOP_LIMIT_S = 15.0

Indicators = dict[str, float]


def acceleration_m_s2(drive: DriveLog) -> np.ndarray:
    return slope(drive["speed_kmh"] / 3.6, ACCELERATION_SPAN_S)


def steering_speed_deg_s(drive: DriveLog) -> np.ndarray:
    """The speed is positive when the wheel turns anticlockwise."""
    return slope(moving_mean(drive["steering_deg"], SMOOTHING_S), 2 / RATE_HZ)


def lane_changes(drive: DriveLog) -> np.ndarray:
    """The rows at which the car is about to cross into another lane."""
    jump_m = np.abs(slope(drive["lane_offset_m"], 1.0))
    return onsets(jump_m < LANE_JUMP_M / 2, jump_m > LANE_JUMP_M)


def acceleration(drive: DriveLog) -> Indicators:
    change, throttle = acceleration_m_s2(drive), drive["throttle_pct"]
    return {
        "acceleration_m_s2": mean(change),
        "positive_acceleration_m_s2": mean(change[change > 0]),
        "deceleration_m_s2": mean(-change[change < 0]),
        "acceleration_variance": sd(change) ** 2,
        "throttle_pct": mean(throttle),
        "throttle_sd_pct": sd(throttle),
        "throttle_speed_pct_s": mean(np.abs(slope(throttle, SMOOTHING_S))),
    }


def braking(drive: DriveLog) -> Indicators:
    brake = drive["brake_pct"]
    pedal_speed = np.abs(slope(brake, SMOOTHING_S))
    presses = onsets(brake < PRESSED_PCT / 2, brake > PRESSED_PCT)
    return {
        "brake_pct": mean(brake),
        "brake_sd_pct": sd(brake),
        "brake_speed_pct_s": mean(pedal_speed),
        "brake_speed_sd_pct_s": sd(pedal_speed),
        "brakings_per_min": _per_minute(len(presses), brake),
    }


def speed(drive: DriveLog) -> Indicators:
    speed_kmh = drive["speed_kmh"]
    return {
        "speed_kmh": mean(speed_kmh),
        "speed_sd_kmh": sd(speed_kmh),
        "speed_variance": sd(speed_kmh) ** 2,
        "top_speed_kmh": _of_known(np.max, speed_kmh),
        "share_over_limit": _share_above(speed_kmh - drive["speed_limit_kmh"], 0),
        "curve_speed_kmh": mean(speed_kmh[_in_curve(drive)]),
    }


def steering(drive: DriveLog) -> Indicators:
    angle, rate = moving_mean(drive["steering_deg"], SMOOTHING_S), steering_speed_deg_s(drive)
    return {
        "reversals_5_deg_per_min": _per_minute(reversals(angle, 5), angle),
        "reversals_10_deg_per_min": _per_minute(reversals(angle, 10), angle),
        "clockwise_speed_deg_s": mean(-rate[rate < -1e-9]),
        "anticlockwise_speed_deg_s": mean(rate[rate > 1e-9]),
        "steering_sd_deg": sd(angle),
        "steering_range_deg": _of_known(np.ptp, angle),
        "curve_steering_speed_deg_s": mean(np.abs(rate[_in_curve(drive)])),
    }


def lane(drive: DriveLog) -> Indicators:
    offset = drive["lane_offset_m"].copy()
    reach = round(LANE_CHANGE_S * RATE_HZ / 2)
    for row in lane_changes(drive):  # a lane change is intended, so it is no lapse
        offset[max(row - reach, 0) : row + reach] = np.nan
    moving = ~(drive["speed_kmh"] < STANDING_KMH)
    departures = onsets(np.abs(offset) < LANE_SLACK_M - 0.1, np.abs(offset) > LANE_SLACK_M)
    headway_s = drive["headway_m"][moving] / (drive["speed_kmh"][moving] / 3.6)
    return {
        "lane_offset_m": mean(offset[moving]),
        "lane_offset_sd_m": sd(offset[moving]),
        "share_out_of_lane": _share_above(np.abs(offset[moving]), LANE_SLACK_M),
        "lane_departures_per_min": _per_minute(len(departures), offset),
        "headway_s": mean(headway_s),
        "headway_sd_s": sd(headway_s),
    }


def reaction(drive: DriveLog) -> Indicators:
    # As in the paper, a hazard that found the driver already braking tells nothing.
    braked = _after(drive, "hazard", "brake_pct", REACTION_LIMIT_S)
    braked = (pedal for pedal in braked if pedal[0] < PRESSED_PCT)
    pulled_away = _after(drive, "green", "throttle_pct", REACTION_LIMIT_S)
    slowest_kmh = [kmh.min() for kmh in _after(drive, "stop", "speed_kmh", STOP_LIMIT_S)]
    return {
        "brake_reaction_s": mean(np.array([_until_pressed_s(pedal) for pedal in braked])),
        "green_reaction_s": mean(np.array([_until_pressed_s(pedal) for pedal in pulled_away])),
        "share_of_stops_missed": _share_above(np.array(slowest_kmh), STANDING_KMH),
    }


def reversals(angle_deg: np.ndarray, gap_deg: float) -> int:
    """How often the wheel, having turned one way by more than the gap, turns back by more."""
    count = 0
    for start, stop in runs(~np.isnan(angle_deg)):
        low = high = angle_deg[start]
        direction = 0
        for angle in angle_deg[start:stop].tolist():
            if direction <= 0 and angle > low + gap_deg:
                count, direction, high = count + (direction < 0), 1, angle
            elif direction >= 0 and angle < high - gap_deg:
                count, direction, low = count + (direction > 0), -1, angle
            elif angle > high:
                high = angle
            elif angle < low:
                low = angle
    return count


def mean(values: np.ndarray) -> float:
    return _of_known(np.mean, values)


def sd(values: np.ndarray) -> float:
    return _of_known(np.std, values)


def _of_known(statistic: Callable[[np.ndarray], float], values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(statistic(known)) if len(known) else nan


def _share_above(values: np.ndarray, level: float) -> float:
    return _of_known(lambda known: float(np.mean(known > level)), values)


def _per_minute(count: int, signal: np.ndarray) -> float:
    return count / (minutes(signal) or nan)


def _in_curve(drive: DriveLog) -> np.ndarray:
    held = np.abs(moving_mean(drive["steering_deg"], 2.0)) > CURVE_DEG
    return held & ~(drive["speed_kmh"] < STANDING_KMH)


def _after(drive: DriveLog, event: str, signal: str, span_s: float) -> Iterator[np.ndarray]:
    """The signal after each event of a kind, where all of that span was recorded."""
    length = round(span_s * RATE_HZ)
    for row in drive.events.get(event, ()):
        values = drive[signal][row : row + length]
        if len(values) == length and not np.isnan(values).any():
            yield values


def _until_pressed_s(pedal_pct: np.ndarray) -> float:
    pressed = pedal_pct > pedal_pct[0] + PRESSED_PCT  # a throttle rests above zero
    return pressed.argmax() / RATE_HZ if pressed.any() else REACTION_LIMIT_S
