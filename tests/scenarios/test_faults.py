"""The simulator's faults, met by the shipped model: not knowing is never `clear`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose import load_model
from ethanose.detection import replay
from ethanose.simulation import describe, record, simulate
from ethanose.simulation.faults import Fault
from support.cars import alerts, judged, kinds, lifted, model_of, states, with_values

# An echo is told by the noise that it copies, and a stuck sensor by the noise that it loses.
NOISY_CAR = next(
    car for car in range(99) if describe("clean", car).sensors.noise_counts.min() > 1.3
)


def overwritten(from_s, columns, code, end_s=np.inf, scenario="clean", **changes):
    recording = simulate(scenario, duration_s=900, **changes)
    values, time_s = recording.samples.values.copy(), recording.samples.time_s
    values[np.ix_((time_s >= from_s) & (time_s < end_s), columns)] = code
    return with_values(recording, values)


@pytest.mark.parametrize("kind", ["open", "shorted", "stuck", "floating", "noisy", "unresponsive"])
@pytest.mark.parametrize("sensors", [("ch4",), ("ch2", "ch5")])
def test_with_one_or_two_sensors_lost_it_names_them_and_goes_on(kind, sensors):
    drive = describe("open-drink", NOISY_CAR, start_s=600).plus(
        Fault(240, kind=kind, sensors=sensors)
    )
    windows = judged(record(drive), NOISY_CAR)
    assert states(windows, 180, 600) == {"clear"}
    assert kinds(windows) == ["raised", "sustained", "cleared"]
    named = dict(zip(model_of().sensors, windows[180].health, strict=True))
    assert {s: h for s, h in named.items() if h != "ok"} == dict.fromkeys(sensors, kind)


@pytest.mark.parametrize("code", [0, 1023, np.nan])
@pytest.mark.parametrize("start_s", [0, 402])
def test_a_dead_chip_is_a_fault_at_the_start_or_mid_drive(code, start_s):
    windows = judged(overwritten(start_s, range(7), code))
    assert states(windows, start_s + 8) == {"fault"}
    assert not alerts(windows)


@pytest.mark.parametrize("code", [0, 1023, np.nan])
def test_it_recovers_when_the_chip_does(code):
    windows = judged(overwritten(300, range(7), code, end_s=400))
    assert states(windows, 500) == {"clear"}
    assert not alerts(windows)


def test_one_sensor_that_rises_into_saturation_is_alcohol():
    recording = simulate("clean", duration_s=900)
    ratios = np.ones((1800, 7))
    ratios[800:, 2] = 1 + 2000 * -np.expm1(-np.arange(1000) / 200)
    windows = judged(lifted(recording, ratios))
    assert states(windows, 420) == {"alcohol"}
    assert windows[-1].health[2] == "saturated"


@pytest.mark.parametrize("scenario", ["gap", "heaters-off"])
def test_a_gap_or_cold_heaters_is_a_fault_and_then_recovers(scenario):
    drive = describe(scenario)
    event, windows = drive.events[0], judged(record(drive))
    assert states(windows, event.start_s + 30, event.end_s - 1) <= {"fault"}
    assert "fault" in states(windows)
    assert states(windows, event.end_s + 200) == {"clear"}
    assert not alerts(windows)


@given(st.integers(0, 1023), st.sets(st.integers(0, 6), min_size=1), st.sampled_from([0, 201.5]))
def test_any_code_on_any_channels_gives_finite_numbers(code, columns, start_s):
    for window in judged(overwritten(start_s, sorted(columns), code)):
        numbers = window.score, *window.readings, *window.baselines, *window.strengths
        assert np.isfinite([each for each in numbers if each is not None]).all()
        assert window.score is not None or window.state in ("fault", "warming_up")


@pytest.mark.parametrize("car", range(8))
def test_no_healthy_sensor_is_flagged_however_quiet_it_is(car):
    windows = replay(load_model(), simulate("open-drink", car))
    assert {health for window in windows for health in window.health} == {"ok"}
