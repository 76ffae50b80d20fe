"""Timelines of vapour, with the states and alerts that must follow to the second."""

import numpy as np
import pytest
from msgspec import structs

from ethanose import EthanoseError
from ethanose.detection import Detector
from support.timelines import air, alerts, changes, judge, model, spoiled

DRINK = {300: 0, 310: 1, 900: 1, 910: 0}  # 2.7x from 310 s to 900 s


def courses(windows):
    return changes(windows, lambda window: window.course)


def test_a_drink_is_raised_sustained_and_cleared():
    windows = judge(air(1200, DRINK, shares=[0.5, 1, 0.8]))
    assert changes(windows) == {5: "warming_up", 45: "clear", 310: "alcohol", 965: "clear"}
    assert alerts(windows) == {310: "raised", 550: "sustained", 965: "cleared"}
    assert courses(windows) == {5: None, 310: "undecided", 550: "lasting", 970: None}
    raised, sustained, cleared = (window.alert for window in windows if window.alert)
    assert (raised.duration_s, sustained.duration_s, cleared.duration_s) == (0, 240, 655)
    assert (raised.reason, cleared.reason, cleared.course) == (None, "faded", "lasting")
    assert sustained.strongest == cleared.strongest == ("ch1", "ch2", "ch0")
    assert (sustained.strength, cleared.strength, cleared.peak) == pytest.approx(
        (2.72, 1, 2.72), rel=0.02
    )
    assert windows[150].strengths == pytest.approx(np.exp([0.5, 1, 0.8]), rel=0.02)
    assert windows[150].baselines == pytest.approx(windows[50].readings, rel=0.01)


def test_each_of_the_policys_times_moves_its_alert():
    windows = judge(air(1200, DRINK), raise_after_s=30, sustained_after_s=400, clear_after_s=120)
    assert alerts(windows) == {330: "raised", 730: "sustained", 1025: "cleared"}


def test_one_high_window_raises_nothing():
    windows = judge(air(600, {300: 0, 301: 0.6, 304: 0.6, 305: 0}))
    assert windows[60].score > 0
    assert changes(windows) == {5: "warming_up", 45: "clear"}


def test_a_lull_shorter_than_the_clearing_time_ends_nothing():
    windows = judge(air(1200, {300: 0, 310: 1, 700: 1, 710: 0, 750: 0, 760: 1}))
    assert alerts(windows) == {310: "raised", 550: "sustained"}


@pytest.mark.parametrize(
    ("knots", "told"),
    [
        ({310: 1.5, 700: 0}, ["undecided", "burst", None]),
        ({310: 2.5, 2400: 2.0}, ["undecided", "burst"]),  # recirculating, it fades slowly
        ({310: 2.5, 500: 1.5, 510: 1.8, 2400: 1.3}, ["undecided", "burst", "undecided", "burst"]),
        ({310: 1.8, 400: 1.8, 440: 1.0}, ["undecided", "burst", "undecided", "lasting"]),
        ({310: 1.8, 600: 1.8, 640: 1.0}, ["undecided", "lasting"]),
        ({310: 1.0, 480: 1.0, 500: 0}, ["undecided", None]),  # taken away too soon to tell
        ({310: 0.5, 520: 1.0, 530: 0}, ["undecided", None]),
    ],
)
def test_the_course_follows_the_shape(knots, told):
    windows = judge(air(2400, {300: 0} | knots))
    assert list(courses(windows).values())[1:] == told
    assert ("sustained" in alerts(windows).values()) == ("lasting" in told)


def test_a_drink_with_a_window_opened_on_it_is_lasting_after_ten_level_minutes():
    windows = judge(air(1800, {300: 0, 310: 1.8, 400: 1.8, 440: 1.0}))
    assert alerts(windows) == {310: "raised", 1075: "sustained"}


@pytest.mark.parametrize(
    ("knots", "expected"),
    [
        ({305: 0.3}, {315: "raised", 720: "cleared"}),  # no more than a closing window gives
        ({305: 0.45}, {315: "raised", 555: "sustained"}),
        ({310: 1.8, 900: 1.8, 930: 0.4}, {310: "raised", 550: "sustained"}),  # it only weakens
        ({310: 1.8, 900: 1.8, 930: 0.2}, {310: "raised", 550: "sustained", 990: "cleared"}),
        ({310: 1.5, 900: 0.5}, {310: "raised", 865: "cleared"}),  # a burst hid the cabin's warming
        (  # the cabin was seen to warm under a drink
            {310: 1.0, 650: 1.0, 1400: 1.45, 1450: 0.45},
            {310: "raised", 550: "sustained", 1500: "cleared"},
        ),
        (  # the same creep, but nothing was taken away
            {310: 0.45, 650: 0.45, 1000: 0.75, 1600: 0.56},
            {315: "raised", 555: "sustained"},
        ),
        (  # the drink was opened in a draught, and the window is then shut
            {310: -0.3, 500: -0.3, 510: 0.9, 900: 0.9, 910: 0.1},
            {515: "raised", 755: "sustained", 970: "cleared"},
        ),
    ],
)
def test_an_alert_lasts_as_long_as_weather_cannot_explain_the_level(knots, expected):
    assert alerts(judge(air(2400, {300: 0} | knots))) == expected


def test_a_rise_as_slow_as_weather_is_measured_from_its_start():
    windows = judge(air(1800, {300: -0.3, 900: 0.15}), over=0.04)
    assert windows[-1].strengths == pytest.approx([np.exp(0.45)] * 3, rel=0.03)


def test_a_burst_during_a_rising_warm_up_clears_at_the_usual_level():
    windows = judge(air(1500, {0: -0.75, 90: -0.7, 100: 1.0, 600: 0}))
    assert alerts(windows) == {100: "raised", 405: "cleared"}


def test_an_exposure_that_is_over_does_not_hide_the_next():
    windows = judge(air(1200, {300: 0, 310: 2, 500: 2, 510: 0, 800: 0, 810: 0.8}))
    assert alerts(windows) == {310: "raised", 570: "cleared", 815: "raised", 1055: "sustained"}


def test_the_window_that_aired_the_cabin_may_be_shut_after_the_alert_has_cleared():
    windows = judge(air(1200, {300: 0, 310: 2, 500: 2, 510: -0.1, 700: -0.1, 705: 0.2}))
    assert alerts(windows) == {310: "raised", 570: "cleared"}
    assert windows[115].strengths == pytest.approx([1] * 3, abs=0.02)


def test_a_drink_on_a_day_at_the_top_of_the_range_clears():
    windows = judge(air(1500, {0: 0.7, 400: 0.7, 410: 1.7, 800: 1.7, 810: 0.7}))
    assert alerts(windows) == {410: "raised", 650: "sustained", 865: "cleared"}


def test_vapour_at_power_on_is_never_clear_and_ends_inside_the_range():
    windows = judge(air(1200, {0: 1.2, 600: 1.2, 610: 0.55}))
    assert changes(windows) == {5: "warming_up", 50: "alcohol", 665: "clear"}
    assert windows[50].strengths == pytest.approx([np.exp(1.2)] * 3, rel=0.02)


@pytest.mark.parametrize(("tau_s", "clear_s"), [(30, 115), (90, 335)])
def test_the_surge_is_waited_out_however_slow(tau_s, clear_s):
    windows = judge(air(900, {t: 1.6 * np.exp(-t / tau_s) for t in range(900)}))
    assert changes(windows) == {5: "warming_up", clear_s: "clear"}
    assert windows[12].strengths == (1, 1, 1)


def test_vapour_is_seen_through_the_surge():
    windows = judge(air(200, {t: 1.3 + np.exp(-t / 30) for t in range(200)}))
    assert changes(windows) == {5: "warming_up", 50: "alcohol"}


def test_sensors_that_were_warm_already_see_a_pulse_that_begins_in_the_wait():
    windows = judge(air(400, {25: 0, 28: 2, 115: 2, 140: 0}), calibrated=False)
    assert alerts(windows) == {50: "raised", 185: "cleared"}


def test_sensors_that_are_declared_warm_are_judged_from_the_first_window():
    windows = judge(air(60, {10: 0, 15: 2}), warm_up_s=0)
    assert changes(windows) == {5: "clear", 20: "alcohol"}


def test_a_thermometer_takes_a_warming_cabin_out():
    warming, climate = {300: -0.3, 900: 0.1}, {"temperature_c": {300: -5, 900: 22}}
    assert alerts(judge(air(1500, warming), over=0.03))
    assert not alerts(judge(air(1500, warming, **climate), over=0.03))


@pytest.mark.parametrize(
    "climate",
    [
        {"temperature_c": {300: 0, 300.1: 20}, "humidity_pct": {300: 0, 300.1: 50}},  # asleep
        {"temperature_c": {300: np.nan, 300.1: -10}},  # it wakes late in a frozen cabin
        {"temperature_c": {300: 20, 300.1: -10, 330: -10, 330.1: 20}},  # a draught reaches only it
        {"temperature_c": {300: 20, 300.1: -127}},
    ],
)
def test_a_bad_thermometer_moves_nothing(climate):
    windows = judge(air(900, **climate), over=0.04)
    assert changes(windows) == {5: "warming_up", 45: "clear"}
    assert min(window.strengths[0] for window in windows[10:]) > 0.96


def test_a_sample_every_20_s_is_no_gap_and_two_confirm_an_alert():
    windows = judge(air(1200, DRINK, step_s=20))
    assert changes(windows) == {5: "warming_up", 45: "clear", 345: "alcohol", 965: "clear"}


def test_a_fault_never_ends_an_alert():
    windows = judge(spoiled(air(1500, DRINK), 800, 1200, [0, 1, 2], np.nan))
    assert changes(windows) == {
        5: "warming_up", 45: "clear", 310: "alcohol", 805: "fault", 1205: "alcohol", 1260: "clear"
    }  # fmt: skip


def test_losing_the_nearest_sensor_does_not_end_a_faint_drink():
    faint = air(1500, {300: 0, 310: 0.6}, shares=[1, 0.4, 0.4])
    assert alerts(judge(spoiled(faint, 700, 1500, [0], 0))) == {315: "raised", 555: "sustained"}


def test_a_drink_that_is_opened_during_a_fault_alerts_when_that_ends():
    windows = judge(spoiled(air(800, DRINK), 280, 340, [0, 1, 2], np.nan))
    assert alerts(windows) == {350: "raised", 590: "sustained"}


def test_weather_during_a_long_fault_is_not_sudden():
    windows = judge(spoiled(air(1500, {300: -0.3, 900: 0.15}), 300, 900, [0, 1, 2], np.nan))
    assert not alerts(windows)


def test_a_sensor_that_returns_during_an_exposure_joins_it():
    windows = judge(spoiled(air(1200, DRINK), 0, 600, [2], np.nan))
    assert alerts(windows) == {310: "raised", 550: "sustained", 965: "cleared"}
    assert windows[170].strengths == pytest.approx([np.e] * 3, rel=0.03)


def test_another_model_takes_over_an_open_alert_and_its_baseline():
    samples, detector = air(1200, DRINK), Detector(model())
    before = detector.feed(samples[:800])
    detector.swap(model(warm_up_s=50, clear_after_s=30))
    assert alerts(before + detector.feed(samples[800:])) == {
        310: "raised",
        550: "sustained",
        935: "cleared",
    }
    with pytest.raises(EthanoseError, match="ch0, ch1, not the sensors in use"):
        detector.swap(model(2))


def test_another_threshold_applies_from_the_next_window():
    samples, detector = air(600, {300: 0, 310: 0.15}), Detector(model())
    detector.feed(samples[:600])
    detector.swap(structs.replace(model(over=0.05), made={"new": True}))
    assert list(alerts(detector.feed(samples[600:])).values())[:1] == ["raised"]


def test_air_that_is_high_when_a_fault_ends_is_not_called_clear_meanwhile():
    windows = judge(spoiled(air(400, DRINK), 280, 340, [0, 1, 2], np.nan))
    assert changes(windows) == {
        5: "warming_up", 45: "clear", 285: "fault", 345: "warming_up", 350: "alcohol"
    }  # fmt: skip


def test_clean_air_on_too_few_sensors_does_not_end_an_alert():
    windows = judge(spoiled(air(1500, DRINK), 800, 1200, [0, 1], np.nan))
    assert alerts(windows) == {310: "raised", 550: "sustained", 1260: "cleared"}


def test_the_svm_is_not_believed_in_air_that_has_not_risen():
    plain = model()
    eager = structs.replace(plain, svm=structs.replace(plain.svm, intercept=1.0))
    eager = structs.replace(eager, band=structs.replace(plain.band, ceiling=5.0))
    assert alerts(Detector(eager).feed(air(400, DRINK))) == {310: "raised"}


def test_a_thermometer_that_answers_during_the_warm_up_corrects_a_cold_day_in_full():
    cold = {"temperature_c": {10: np.nan, 10.1: -10}}
    assert alerts(judge(air(200, {0: 0.5}, **cold))) == {50: "raised"}
    assert not alerts(judge(air(200, {0: 0.5})))


def test_a_model_with_another_calibration_judges_by_it_at_once():
    detector, samples = Detector(model(calibrated=False)), air(400, {0: 1.2})
    assert not alerts(detector.feed(samples[:400]))
    detector.swap(model())
    assert list(alerts(detector.feed(samples[400:])).values()) == ["raised"]
