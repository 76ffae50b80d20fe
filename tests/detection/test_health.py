"""Broken sensors are named, and not knowing is never `clear`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.detection import replay
from ethanose.modelfile import load_model
from ethanose.simulation import describe, record, simulate
from ethanose.simulation.faults import Fault
from support.cars import alerts, judged, kinds, lifted, model_of, states, with_values


def overwritten(from_s, columns, code, end_s=np.inf, scenario="clean", **changes):
    recording = simulate(scenario, duration_s=900, **changes)
    values, time_s = recording.samples.values.copy(), recording.samples.time_s
    values[np.ix_((time_s >= from_s) & (time_s < end_s), columns)] = code
    return with_values(recording, values)


@pytest.mark.parametrize("kind", ["open", "shorted", "stuck", "floating", "noisy", "unresponsive"])
@pytest.mark.parametrize("sensors", [("ch4",), ("ch2", "ch5")])
def test_with_one_or_two_sensors_lost_it_names_them_and_goes_on(kind, sensors):
    drive = describe("open-drink", start_s=600).plus(Fault(240, kind=kind, sensors=sensors))
    windows = judged(record(drive))
    assert states(windows, 180, 600) == {"clear"}
    assert kinds(windows) == ["raised", "sustained", "cleared"]
    named = dict(zip(model_of().sensors, windows[180].health, strict=True))
    assert {s: h for s, h in named.items() if h != "ok"} == dict.fromkeys(sensors, kind)


def test_three_sensors_lost_is_a_fault_but_vapour_still_alerts():
    windows = judged(overwritten(200, [0, 1, 2], 0, scenario="open-drink", start_s=500))
    assert states(windows, 210, 500) == {"fault"}
    assert windows[50].fault == "3 of 7 sensors are lost (3 open)"
    assert states(windows, 540) == {"alcohol"}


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


def test_a_fault_does_not_end_an_alert():
    windows = judged(overwritten(600, range(7), 0, 700, "open-drink", start_s=300, length_s=9000))
    assert kinds(windows) == ["raised", "sustained"]
    assert states(windows, 610, 700) == {"fault"}
    assert "clear" not in states(windows, 330)


def test_a_frozen_converter_is_a_fault():
    recording = simulate("clean", duration_s=900)
    frozen = overwritten(400, range(7), recording.samples.values[799])
    assert states(judged(frozen), 420) == {"fault"}


def test_full_scale_from_power_on_is_vapour_only_if_the_reference_vouches_for_the_chip():
    assert states(judged(overwritten(0, range(7), 1023, with_supply=True)), 60) == {"alcohol"}
    lone = judged(overwritten(0, [3], 1023, with_supply=True))
    assert (lone[-1].state, lone[-1].health[3]) == ("clear", "shorted")


def test_one_sensor_that_rises_into_saturation_is_alcohol():
    recording = simulate("clean", duration_s=900)
    ratios = np.ones((1800, 7))
    ratios[800:, 2] = 1 + 2000 * -np.expm1(-np.arange(1000) / 200)
    windows = judged(lifted(recording, ratios))
    assert states(windows, 420) == {"alcohol"}
    assert windows[-1].health[2] == "saturated"


def test_one_sensor_that_steps_alone_is_not_vapour():
    ratios = np.ones((1800, 7))
    ratios[803:, 2] = 2
    windows = judged(lifted(simulate("clean", duration_s=900), ratios))
    assert not alerts(windows)
    assert windows[-1].health[2] == "floating"


@pytest.mark.parametrize("scenario", ["gap", "heaters-off"])
def test_a_gap_or_cold_heaters_is_a_fault_and_then_recovers(scenario):
    drive = describe(scenario)
    event, windows = drive.events[0], judged(record(drive))
    assert states(windows, event.start_s + 30, event.end_s - 1) <= {"fault"}
    assert "fault" in states(windows)
    assert states(windows, event.end_s + 200) == {"clear"}
    assert not alerts(windows)


def test_the_uncalibrated_model_neither_alerts_nor_says_clear_on_sensors_unlike_its_own():
    windows = replay(load_model(), lifted(simulate("clean", duration_s=600), 6))
    assert states(windows, 200) == {"fault"}
    assert "calibrate" in windows[-1].fault


@given(st.integers(0, 1023), st.sets(st.integers(0, 6), min_size=1), st.sampled_from([0, 201.5]))
def test_any_code_on_any_channels_gives_finite_numbers(code, columns, start_s):
    for window in judged(overwritten(start_s, sorted(columns), code)):
        numbers = window.score, *window.readings, *window.baselines, *window.strengths
        assert np.isfinite([each for each in numbers if each is not None]).all()
        assert window.score is not None or window.state in ("fault", "warming_up")
