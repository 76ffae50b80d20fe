import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.driving.indicators.vehicle import reversals
from ethanose.impairment.driving.reading.drive_log import DriveLog, GazeLog, VehicleLog
from ethanose.impairment.driving.reading.exports import Reader

TIME_S = np.arange(0, 120, 0.02)


def measure(gaze_x_deg=None, events=None, **signals):
    series = {name: (TIME_S, values + 0 * TIME_S) for name, values in signals.items()}
    log = VehicleLog(series, events={kind: np.array(at) for kind, at in (events or {}).items()})
    seen = TIME_S % 3.7 > 0.3  # the rest is blinks
    gaze = None if gaze_x_deg is None else GazeLog(TIME_S[seen], gaze_x_deg[seen], 0 * TIME_S[seen])
    return RoadSection.of(DriveLog.of(log, gaze)).indicators()


def during(*spans_s):
    return np.any([(start <= TIME_S) & (end > TIME_S) for start, end in spans_s], axis=0)


def swings(angle, gap):
    """Reversals by another route: turning points that stand out on both sides."""
    prominence = np.nextafter(gap, np.inf)
    return sum(len(signal.find_peaks(side * angle, prominence=prominence)[0]) for side in (1, -1))


@pytest.mark.parametrize("gain", [1, 15])
def test_a_real_minute_of_can_matches_a_calculation_from_its_raw_samples(shared, tmp_path, gain):
    """The wheel moves 7 degrees in all, so it is also magnified to give reversals to count."""
    (speed_s, m_s), (wheel_s, wheel_deg) = (
        [np.load(shared / "data/driver/can" / name / part).ravel() for part in ("t", "value")]
        for name in ("speed", "steering_angle")
    )
    wheel_deg = gain * wheel_deg
    rows = [(t, f"{t},{v},") for t, v in zip(speed_s, m_s, strict=True)]
    rows += [(t, f"{t},,{v}") for t, v in zip(wheel_s, wheel_deg, strict=True)]
    path = tmp_path / "can.csv"
    path.write_text("\n".join(["time_s,speed_m_s,steering_deg", *(row for _, row in sorted(rows))]))

    found = RoadSection.of(Reader().drive(path, None)).indicators()

    span_s = np.ptp(speed_s)
    mean_kmh = 3.6 * np.trapezoid(m_s, speed_s) / span_s
    variance = np.trapezoid((3.6 * m_s - mean_kmh) ** 2, speed_s) / span_s
    assert found["speed_kmh"] == pytest.approx(mean_kmh, rel=0.002)
    assert found["speed_variance"] == pytest.approx(variance, rel=0.01)
    assert found["speed_sd_kmh"] == pytest.approx(variance**0.5, rel=0.01)
    assert found["top_speed_kmh"] == pytest.approx(3.6 * m_s.max(), rel=0.002)
    gained = np.interp(speed_s + 1, speed_s, m_s, right=np.nan) - m_s
    assert found["positive_acceleration_m_s2"] == pytest.approx(gained[gained > 0].mean(), rel=0.03)
    assert found["deceleration_m_s2"] == pytest.approx(-gained[gained < 0].mean(), rel=0.03)

    def wheel_at(times_s):
        return np.array([wheel_deg[np.abs(wheel_s - t) <= 0.125].mean() for t in times_s])

    smooth = wheel_at(wheel_s) + np.linspace(0, 1e-6, len(wheel_s))  # no two peaks may tie
    rate = (wheel_at(wheel_s[9:-9] + 0.05) - wheel_at(wheel_s[9:-9] - 0.05)) / 0.1
    assert found["steering_sd_deg"] == pytest.approx(smooth.std(), rel=0.02)
    assert found["steering_range_deg"] == pytest.approx(np.ptp(smooth), rel=0.02)
    moving = np.abs(rate) > 0.05 * gain
    assert found["anticlockwise_speed_deg_s"] == pytest.approx(
        rate[moving & (rate > 0)].mean(), rel=0.05
    )
    assert found["clockwise_speed_deg_s"] == pytest.approx(
        -rate[moving & (rate < 0)].mean(), rel=0.05
    )
    for gap in (5, 10):
        assert found[f"reversals_{gap}_deg_per_min"] == pytest.approx(swings(smooth, gap), abs=0.5)
    assert gain == 1 or found["reversals_5_deg_per_min"] > found["reversals_10_deg_per_min"] > 5


@given(st.lists(st.floats(-30, 30), unique=True, min_size=1, max_size=40), st.sampled_from([5, 10]))
def test_reversals_are_the_turning_points_that_stand_out(angles, gap):
    assert reversals(np.array(angles), gap) == swings(np.array(angles), gap)


def test_a_weave_of_eight_degrees_counts_over_five_and_not_over_ten():
    found = measure(steering_deg=4 * np.sin(2 * np.pi * TIME_S / 4))
    assert found["reversals_5_deg_per_min"] == pytest.approx(30, abs=1)
    assert found["reversals_10_deg_per_min"] == 0
    assert found["clockwise_speed_deg_s"] == pytest.approx(4, rel=0.05)


def test_an_indicator_exists_only_where_its_signals_do():
    assert set(measure(speed_kmh=50)) == {
        *("speed_kmh", "speed_sd_kmh", "speed_variance", "top_speed_kmh"),
        *("acceleration_m_s2", "acceleration_variance"),
    }


def test_speeding_braking_and_following():
    found = measure(
        speed_kmh=np.where(during((0, 30)), 72, 36),
        speed_limit_kmh=50,
        brake_pct=40 * during((10, 13), (50, 53)),
        headway_m=20,
    )
    assert found["share_over_limit"] == pytest.approx(0.25, abs=0.01)
    assert found["brakings_per_min"] == pytest.approx(1, abs=0.01)
    assert found["brake_pct"] == pytest.approx(2, abs=0.05)
    assert found["headway_s"] == pytest.approx(1.75, abs=0.01)


def test_drifting_out_of_lane_counts_and_changing_lane_does_not():
    across_m = 1.0 * during((20, 31.4)) + 3.5 * ((TIME_S - 60) / 4).clip(0, 1)
    found = measure(lane_offset_m=(across_m + 1.75) % 3.5 - 1.75)
    assert found["lane_departures_per_min"] == pytest.approx(1 / 1.9, abs=0.01)
    assert found["share_out_of_lane"] == pytest.approx(0.1, abs=0.005)


def test_reactions_leave_out_a_driver_who_was_already_braking():
    found = measure(
        speed_kmh=50 * ~during((45, 50)),
        brake_pct=60 * during((10.9, 14), (38, 44)),
        throttle_pct=12 + 30 * during((51.4, 60)),
        events={"hazard": [10, 40], "green": [50], "stop": [40, 80]},
    )
    assert found["brake_reaction_s"] == pytest.approx(0.9, abs=0.051)
    assert found["green_reaction_s"] == pytest.approx(1.4, abs=0.051)
    assert found["share_of_stops_missed"] == 0.5


@pytest.mark.parametrize(("lead_s", "sign"), [(0.6, 1), (0.1, -1), (-0.3, 1)])
def test_the_eye_leads_the_wheel(lead_s, sign):
    def road(time_s):
        return np.sin(time_s / 2) + np.sin(time_s / 1.3)

    found = measure(sign * 8 * road(TIME_S + lead_s), steering_deg=30 * road(TIME_S))
    assert found["eye_lead_s"] == pytest.approx(lead_s, abs=0.051)


def test_one_of_three_turns_is_made_without_a_glance():
    turns = 200 * during((20, 24), (50, 54), (80, 84))
    found = measure(40.0 * during((17, 17.5), (40, 41), (78, 78.5)), steering_deg=turns)
    assert found["share_without_glance"] == pytest.approx(1 / 3)


def test_standing_parked_and_a_gap_in_the_log_count_for_nothing():
    time_s = np.concatenate([np.arange(0, 60), np.arange(1000, 1600)]).astype(float)
    speed_kmh = np.where(time_s < 1060, 50.0, 0)
    section = RoadSection.of(DriveLog.of(VehicleLog({"speed_kmh": (time_s, speed_kmh)})))
    assert section.minutes == pytest.approx(2, abs=0.05)
    assert section.indicators()["speed_kmh"] == pytest.approx(50, abs=0.5)
    assert (
        RoadSection.of(DriveLog.of(VehicleLog({"speed_kmh": (time_s[:90], 0 * time_s[:90])})))
        is None
    )
