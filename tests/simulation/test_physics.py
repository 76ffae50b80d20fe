"""The simulator against the figures it is built from, measured from its own counts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.cabin import SENSORS
from ethanose.detection import FrontEnd
from ethanose.simulation import SPOTS, Drink, Drive, describe, record
from ethanose.simulation.lag import BLOCK_ROWS, Lag, Wander
from support.simulated_cabin import between, log_conductance, over_clean_air


def test_a_lag_matches_the_loop_it_replaces_across_blocks():
    rng = np.random.default_rng(0)
    target = rng.uniform(0, 100, (2 * BLOCK_ROWS, 3))
    tau_s = rng.uniform(1, 50, target.shape)
    expected, value = [], 5.0
    for row, tau in zip(target, tau_s, strict=True):
        value = row + (value - row) * np.exp(-0.5 / tau)
        expected.append(value)
    lag = Lag(5.0)
    halves = map(lag.follow, np.split(target, 2), np.split(tau_s, 2))
    np.testing.assert_allclose(np.concatenate(list(halves)), expected, rtol=1e-9)


@pytest.mark.parametrize("fall_s", [45.0, 240.0])
def test_a_two_speed_lag_is_within_a_percent_of_the_loop(fall_s):
    sway = np.exp(0.2 * Wander(np.random.default_rng(0), 1, 8.0).next_block())
    target = sway * (np.arange(BLOCK_ROWS)[:, None] // 300 % 2)
    expected, value = [], 0.0
    for (row,) in target:
        value = row + (value - row) * np.exp(-0.5 / (25 if row > value else fall_s))
        expected.append([value])
    found = Lag().rise_and_fall(target, np.array([25.0]), fall_s)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_clean_air_moves_between_days_as_a_real_sensor_did():
    levels = np.array(
        [log_conductance(Drive(drive=day, duration_s=30, warm=True)).mean(0) for day in range(60)]
    )
    assert np.exp(np.ptp(levels, axis=0)) == pytest.approx(2.1, abs=0.45)
    assert 0.6 < np.corrcoef(levels.T)[0, 1] < 0.97  # part common, part each sensor's own


def test_sensors_on_one_day_differ_up_to_about_three_times():
    spreads = [
        np.exp(np.ptp(log_conductance(Drive(car=car, duration_s=30, warm=True)).mean(0)))
        for car in range(30)
    ]
    assert 2 < np.median(spreads) < 3 < max(spreads) < 4


def test_cars_span_the_noise_the_sensitivity_and_the_warm_ups_that_real_sensors_showed():
    drives = [Drive(car=car, duration_s=600) for car in range(40)]
    noise = [
        np.diff(record(each).samples.values[800:], axis=0).std() / np.sqrt(2) for each in drives
    ]
    assert (min(noise), max(noise)) == pytest.approx((0.45, 1.8), rel=0.25)
    at_210_ppm = [each.sensors.ratio(210).mean() for each in drives]
    assert (min(at_210_ppm), max(at_210_ppm)) == pytest.approx((5, 55), rel=0.3)
    starts = np.exp([(levels[30] - levels[-1]).mean() for levels in map(log_conductance, drives)])
    assert max(starts[1::2]) < 1.1 < 1.5 < min(starts[::2])


def test_restless_air_wanders_as_a_moving_car_did():
    def change(**how):
        levels = log_conductance(Drive(duration_s=20_000, warm=True, **how))[::1200]
        return np.diff(levels, axis=0).std()

    assert (change(), change(restless=True)) == pytest.approx((0.03, 0.1), rel=0.35)


def test_a_sensor_rises_in_about_25_s_and_falls_in_about_a_minute():
    drink = Drink(300, 600, strength=4)
    rises, falls = [], []
    for car in range(12):
        drive = Drive((drink,), car, warm=True, air_changes_per_h=1000)
        excess = over_clean_air(drive)[:, SENSORS.index(drink.nearest)] - 1
        excess /= between(excess, 700, 900).mean()
        rises.append(np.argmax(between(excess, 300, 900) > 0.63) / 2)
        falls.append(np.argmax(between(excess, 900, 1800) < 0.37) / 2)
        assert 0 < between(excess, 1190, 1210).mean() < 0.033  # the tail
    air_s = 5  # the plume's own delay
    assert np.median(rises) - air_s == pytest.approx(25, abs=5)
    assert 40 < np.median(falls) - air_s < 60


@given(st.floats(1.3, 30), st.sampled_from(list(SPOTS)), st.integers(0, 99))
def test_strength_is_the_nearest_sensors_settled_ratio(strength, place, car):
    drink = Drink(strength=strength, place=place)
    ratios = over_clean_air(Drive((drink,), car, duration_s=600, warm=True)).mean(axis=0)
    assert ratios[SENSORS.index(drink.nearest)] == pytest.approx(strength, rel=0.13)
    assert ratios.min() > 1


def test_a_drink_is_strongest_beside_it():
    def mean_ratios(place):
        drives = (Drive((Drink(place=place),), car, duration_s=300) for car in range(10))
        return np.mean([between(over_clean_air(each), 120, 300).mean(0) for each in drives], 0)

    assert SENSORS[mean_ratios("door pocket").argmax()] == "ch3"
    assert SENSORS[mean_ratios("passenger footwell").argmax()] == "ch2"


def test_the_surge_settles_four_times_slower_after_weeks_parked():
    def settled_s(drive):
        surge = (log_conductance(drive) - log_conductance(drive.varied(warm=True))).mean(axis=1)
        assert surge.max() > np.log(2)
        return np.flatnonzero(surge > np.log(1.15))[-1] / 2

    usual_s = settled_s(describe("clean"))
    assert 45 < usual_s < 90
    assert settled_s(describe("long-parked")) / usual_s == pytest.approx(4, rel=0.15)


def test_cold_dry_air_follows_the_datasheet():
    def level(**climate):
        return log_conductance(Drive(warm=True, warming_c=0, **climate)).mean()

    room = level(temperature_c=20, humidity_pct=33)
    assert np.exp(room - level(temperature_c=-10, humidity_pct=33)) == pytest.approx(1.59, rel=0.05)
    assert np.exp(room - level(temperature_c=30, humidity_pct=85)) == pytest.approx(0.84, rel=0.03)


def test_ageing_moves_each_sensor_one_way():
    new, year, years = (log_conductance(Drive(age_days=days)).mean(0) for days in (0, 365, 1095))
    assert 0.05 < np.abs(year - new).max() < 0.41
    np.testing.assert_allclose(years - new, 2 * (year - new), atol=0.01)


@pytest.mark.parametrize("load_kohm", [1, 200])
def test_the_load_resistor_changes_counts_but_not_conductance(load_kohm):
    usual = describe("open-drink", warm=True)
    other = usual.varied(front_end=FrontEnd(load_kohm=load_kohm))
    assert abs(record(other).samples.values.mean() - record(usual).samples.values.mean()) > 100
    assert abs((log_conductance(other) - log_conductance(usual)).mean()) < 0.01
