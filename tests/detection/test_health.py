"""Timelines of faults: each is named when it begins, and none outlives its cause."""

from dataclasses import replace

import numpy as np
import pytest

from support.timelines import air, alerts, changes, health, judge, lifted, spoiled

CLEAN, EVERY = air(900), [0, 1, 2]
CLEAR = {5: "warming_up", 45: "clear"}


def noise(counts):
    return lambda values: values + np.random.default_rng(0).normal(0, counts, values.shape).round()


@pytest.mark.parametrize(
    ("change", "name", "from_s", "to_s"),
    [
        (0, "open", 305, 505),
        (1023, "shorted", 305, 510),
        (np.nan, "missing", 305, 505),
        (7, "coarse", 305, 505),
        (lambda values: (values / 14).round(), "cold", 305, 505),
        (238, "stuck", 430, 505),
        (lambda values: values + 120, "floating", 305, 505),
        (noise(40), "noisy", 340, 600),
    ],
)
def test_one_lost_sensor_of_three_is_named_and_the_rest_go_on(change, name, from_s, to_s):
    windows = judge(spoiled(CLEAN, 300, 500, [1], change))
    assert health(windows, 1) == {5: "ok", from_s: name, to_s: "ok"}
    assert changes(windows) == CLEAR
    assert windows[95].strengths[1] is None


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (0, {305: "fault", 505: "warming_up", 545: "clear"}),  # heaters that return surge again
        (lambda values: (values / 14).round(), {305: "fault", 505: "warming_up", 545: "clear"}),
        (1023, {305: "fault", 510: "clear"}),
        (np.nan, {305: "fault", 505: "clear"}),
        (238, {345: "fault", 505: "clear"}),  # a frozen converter shows sooner than one sensor
        (noise(40), {330: "fault", 595: "clear"}),
    ],
)
def test_losing_them_all_is_a_fault_until_they_return(change, expected):
    assert changes(judge(spoiled(CLEAN, 300, 500, EVERY, change))) == CLEAR | expected


def test_more_than_a_third_lost_is_a_fault_that_counts_the_causes():
    samples = spoiled(spoiled(air(400, sensors=7), 100, 400, [0, 1], 0), 200, 400, [5], np.nan)
    windows = judge(samples)
    assert changes(windows) == CLEAR | {205: "fault"}
    assert windows[-1].fault == "3 of 7 sensors are lost (2 open, 1 missing)"


def test_the_sensors_that_are_left_still_alert():
    windows = judge(spoiled(air(600, {300: 0, 310: 1}), 100, 600, [0, 1], 0))
    assert changes(windows) == CLEAR | {105: "fault", 310: "alcohol"}


def test_ripple_does_not_hide_a_drink():
    windows = judge(spoiled(air(900, {600: 0, 620: 1.6}), 300, 900, EVERY, noise(30)))
    assert alerts(windows) == {615: "raised", 855: "sustained"}


def test_a_sensor_that_comes_back_cold_warms_up_alone():
    surge = air(
        900, {499: 0} | {t: 1.6 * np.exp((500 - t) / 30) for t in range(500, 900)}, shares=[0, 1, 0]
    )
    assert changes(judge(spoiled(surge, 300, 500, [1], 0))) == CLEAR


def test_heaters_that_cool_slowly_leave_no_dip_to_rebound_from():
    cooling = air(1200, {300: 0, 400: -3, 600: -3, 610: 0})
    assert not alerts(judge(cooling, over=0.1))


def test_a_new_unit_knows_cold_heaters_by_its_first_level():
    windows = judge(air(600, {0: 0.5, 300: 0.5, 320: -2.2}), calibrated=False)
    assert changes(windows) == CLEAR | {320: "fault"}


def test_an_input_that_copies_its_neighbour_is_floating():
    assert health(judge(replace(CLEAN, values=CLEAN.values[:, [0, 0, 2]])), 1) == {
        5: "ok",
        30: "floating",
    }


def test_ripple_that_all_channels_share_is_no_echo():
    assert health(judge(replace(CLEAN, values=CLEAN.values[:, [0, 0, 0]])), 1) == {5: "ok"}


def test_neighbours_that_rise_together_are_no_echo():
    windows = judge(air(600, {300: 0, 400: 1.5}, shares=[1, 1, 0.3]))
    assert health(windows, 1) == {5: "ok"}


def test_a_step_on_every_sensor_is_vapour():
    windows = judge(spoiled(CLEAN, 300, 900, EVERY, lambda values: values + 120))
    assert alerts(windows) == {310: "raised", 550: "sustained"}


def test_a_step_on_one_sensor_is_vapour_if_the_others_stir():
    stirred = air(600, {300: 0, 305: 0.15}, shares=[1, 0, 1])
    windows = judge(spoiled(stirred, 300, 600, [1], lambda values: values + 200))
    assert health(windows, 1) == {5: "ok"}
    assert alerts(windows)


def test_a_quiet_sensor_may_hold_one_count_for_half_an_hour():
    assert health(judge(air(2000, noise=0, sensors=1)), 0) == {5: "ok", 1810: "stuck"}


def test_a_converter_that_is_frozen_from_power_on_is_never_clear():
    frozen = spoiled(CLEAN, 0, 300, EVERY, 238)
    assert changes(judge(frozen)) == {5: "warming_up", 35: "fault", 305: "clear"}
    one_moves = spoiled(CLEAN, 0, 300, [0, 1], 238)
    assert changes(judge(one_moves)) == CLEAR


def test_a_sensor_with_ten_counts_of_noise_is_healthy():
    assert health(judge(air(900, noise=10, sensors=1)), 0) == {5: "ok"}


def test_a_sensor_that_reads_22_counts_is_healthy():
    assert changes(judge(air(300, {0: -2.65}, noise=0.4), calibrated=False)) == CLEAR


def test_a_puff_that_comes_and_goes_in_30_s_alerts():
    windows = judge(air(600, {300: 0, 302: 2, 305: 2, 330: 0}, sensors=1, step_s=1))
    assert (alerts(windows), health(windows, 0)) == ({310: "raised", 385: "cleared"}, {5: "ok"})


def test_a_puff_that_reaches_full_scale_is_saturated_and_counts():
    windows = judge(air(600, {300: 0, 303: 8, 330: 8, 360: 0}, sensors=1, step_s=1))
    assert health(windows, 0) == {5: "ok", 305: "saturated", 350: "ok"}
    assert alerts(windows) == {310: "raised", 420: "cleared"}


def test_full_scale_in_one_sample_is_vapour_if_the_others_rise_too():
    windows = judge(spoiled(air(400, {300: 0, 305: 1}), 300, 400, [1], 1023))
    assert health(windows, 1) == {5: "ok", 305: "saturated"}


def test_full_scale_from_power_on_is_vapour_only_if_the_reference_channel_reads_right():
    assert changes(judge(spoiled(air(100), 0, 100, EVERY, 1023))) == {5: "fault"}
    vouched = air(100, supply_v={0: 5})
    assert changes(judge(spoiled(vouched, 0, 100, EVERY, 1023))) == {5: "warming_up", 50: "alcohol"}
    assert health(judge(spoiled(vouched, 0, 100, [1], 1023)), 1) == {5: "shorted"}


def test_readings_that_are_low_while_the_heaters_start_are_no_fault():
    assert changes(judge(air(200, {0: -3, 15: -3, 20: 0}))) == {5: "warming_up", 55: "clear"}


def test_a_sensor_that_ignores_a_lasting_drink_is_unresponsive_until_it_answers():
    deaf = air(1800, {300: 0, 320: 1, 900: 1, 910: 0, 1500: 0, 1520: 1}, shares=[1, 0, 1])
    answers = lifted(deaf, {1500: 0, 1520: 1}, shares=[0, 1, 0])
    assert health(judge(answers), 1) == {5: "ok", 555: "unresponsive", 1510: "ok"}


def test_a_low_supply_is_a_fault_and_a_dip_is_not():
    low = judge(air(900, supply_v={300: 5, 300.1: 4.3, 400: 4.3, 400.1: 5}))
    assert changes(low) == CLEAR | {310: "fault", 405: "warming_up", 445: "clear"}
    assert low[70].fault == "the reference channel reads 4.3 V: check the supply and the chip"
    assert changes(judge(air(900, supply_v={300: 4.5, 300.1: 4, 302: 4, 302.1: 4.5}))) == CLEAR


def test_one_sensor_far_above_its_range_at_power_on_is_not_vapour():
    assert changes(judge(air(400, {0: 1.2}, shares=[1, 0, 0]))) == CLEAR
    assert alerts(judge(air(400, {0: 1.5}, shares=[1, 0.4, 0])))
    assert alerts(judge(air(400, {0: 1.2}, shares=[1, 0], sensors=2)))
