"""Each scenario does what its name says."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.cabin import SENSORS
from ethanose.errors import EthanoseError
from ethanose.simulation import (
    SCENARIOS,
    Drive,
    Fault,
    describe,
    record,
    record_power_ons,
    simulate,
    stream,
)
from support.simulated_cabin import between, over_clean_air

CLEAN = {"clean", "winter-morning", "long-parked", "supply-dip", "window-open", "gap"}
NO_DRINK = CLEAN | {"heaters-off", "sanitiser", "exhaust", "occupied", "washer-fluid", "deliveries"}
NO_DRINK |= {"winter-sanitiser", "winter-washer-fluid", "window-shut", "warm-vent"}
NO_DRINK |= {"thermometer-dies", "thermometer-asleep"}


def nearest(drive):
    return over_clean_air(drive)[:, SENSORS.index(drive.events[0].nearest)]


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_gives_ten_bit_counts_and_one_labelled_stretch(name):
    recording = simulate(name, car=3, drive=4)
    counts = recording.samples.values
    assert recording.sensors == SENSORS
    assert (counts == counts.round().clip(0, 1023)).all()
    assert (np.diff(recording.samples.time_s) >= 0.5).all()
    onsets = np.diff(recording.alcohol.astype(int), prepend=0) == 1
    assert onsets.sum() == (name not in NO_DRINK)


@given(st.sampled_from(list(SCENARIOS)), st.integers(0, 2**32 - 1), st.floats(1, 1300))
def test_a_stream_is_the_recording_continued(name, drive, duration_s):
    samples = simulate(name, 1, drive, duration_s).samples
    streamed = np.concatenate([each.values for each in itertools.islice(stream(name, 1, drive), 3)])
    assert np.array_equal(streamed[: len(samples)], samples.values)


def test_cars_and_days_differ():
    seeds = [(0, 0), (0, 1), (1, 0)]
    assert len({simulate("clean", *seed, 10).samples.values.tobytes() for seed in seeds}) == 3


def test_optional_columns_are_there_on_request_and_change_no_count():
    bare = simulate("winter-morning").samples
    full = simulate("winter-morning", with_climate=True, with_supply=True).samples
    assert bare.temperature_c is bare.humidity_pct is bare.supply_v is None
    assert np.array_equal(bare.values, full.values)
    assert full.temperature_c[-1] - full.temperature_c[0] == pytest.approx(25, abs=2)
    assert full.supply_v.mean() == pytest.approx(5, abs=0.01)


def test_the_label_runs_from_the_drink_until_the_cabin_is_aired():
    def labelled_s(drive):
        recording = record(drive)
        return recording.samples.time_s[recording.alcohol][[0, -1]]

    drive = describe("open-drink", start_s=200, length_s=300, strength=6, air_changes_per_h=12)
    start_s, aired_s = labelled_s(drive)
    assert start_s == 200
    assert 520 < aired_s < 680
    assert labelled_s(drive.varied(events=drive.events[:1]))[1] > aired_s + 200  # window shut


@pytest.mark.parametrize(("name", "strength"), [("faint", 1.6), ("overwhelming", 100)])
def test_an_exposure_reaches_its_strength(name, strength):
    drive = describe(name, air_changes_per_h=40)
    end_s = drive.events[0].end_s
    assert between(nearest(drive), end_s - 120, end_s).mean() == pytest.approx(strength, rel=0.15)


def test_vapour_at_power_on_is_there_before_the_sensors_are_warm():
    drive = describe("vapour-at-power-on")
    assert record(drive).alcohol.all()
    assert between(nearest(drive), 5, 15).mean() > 3.5


def test_a_slow_rise_takes_ten_minutes_to_double():
    ratio = nearest(describe("slow-rise", start_s=300))
    assert between(ratio, 350, 370).mean() < 1.1
    assert 1.25 < between(ratio, 590, 610).mean() < 1.45
    assert between(ratio, 1400, 1800).mean() == pytest.approx(2, rel=0.07)


def test_a_weakening_source_stays():
    drive = describe("weakening")
    assert between(nearest(drive), 1000, 1200).mean() > 5
    assert between(nearest(drive), 3000, 3600).mean() == pytest.approx(2, rel=0.07)
    assert record(drive).alcohol[-1]


def test_a_cabin_that_warmed_during_an_exposure_ends_higher_in_clean_air():
    drive = describe("warms-during-exposure")
    assert between(over_clean_air(drive), 3400, 3600).mean() == pytest.approx(1.6, rel=0.06)
    assert not record(drive).alcohol[-1]


def test_breath_depends_on_ventilation():
    names = ["breath-recirculating", "breath-low-fan", "breath-high-fan"]
    shut, low, high = (
        between(over_clean_air(describe(each, knee_ppm=17)), 3000, 3600).mean() for each in names
    )
    assert 1.7 > shut > 1.35 > low > high > 1


def test_sanitiser_is_strong_and_fades_while_exhaust_reaches_every_sensor():
    sanitiser = over_clean_air(
        describe("sanitiser", start_s=300, air_changes_per_h=30, knee_ppm=17)
    )
    assert between(sanitiser, 340, 380).mean() > 3
    assert between(sanitiser, 1400, 1500).mean() < 1.05
    exhaust = between(over_clean_air(describe("exhaust", start_s=300)), 440, 480).mean(axis=0)
    assert exhaust.max() == pytest.approx(2.6, rel=0.2)
    assert exhaust.min() > 1.6


def test_an_open_window_and_a_supply_dip_pass():
    window = over_clean_air(describe("window-open", start_s=300))
    draughts = between(window, 380, 420).mean(axis=0)
    assert 0.73 < draughts.min() < draughts.max() - 0.03 < 0.87
    assert between(window, 500, 600).mean() == pytest.approx(1, abs=0.01)
    drive = describe("supply-dip", start_s=300, with_supply=True)
    assert (record(drive).samples.supply_v < 4).sum() == 4
    assert between(over_clean_air(drive), 300, 302).mean() < 0.7
    assert between(over_clean_air(drive), 330, 400).mean() == pytest.approx(1, abs=0.01)


def test_cold_heaters_read_low_and_surge_when_they_return():
    ratio = over_clean_air(describe("heaters-off", start_s=300))
    assert between(ratio, 400, 900).mean() < 0.1
    assert between(ratio, 910, 925).mean() > 1.5


def test_a_gap_loses_a_minute():
    assert np.diff(simulate("gap").samples.time_s).max() == 60.5


def test_a_restart_is_two_power_ons_in_the_same_vapour():
    before, after = record_power_ons(describe("restart"))
    assert before.samples.time_s[0] == after.samples.time_s[0] == 0
    assert before.group == after.group
    assert before.alcohol[-1] and after.alcohol.all()
    level = before.samples.values[-100:].mean()
    assert after.samples.values[0].mean() < level / 3
    assert between(after.samples.values, 200, 300).mean() == pytest.approx(level, rel=0.07)


@pytest.mark.parametrize(
    ("kind", "looks_right"),
    [
        ("open", lambda bad, good: bad.max() <= 2),
        ("shorted", lambda bad, good: bad.min() == 1023),
        ("stuck", lambda bad, good: (bad == good[0, 4]).all()),
        ("floating", lambda bad, good: np.abs(bad - 0.95 * good[:, 3]).max() < 6),
        ("noisy", lambda bad, good: 30 < (bad - good[:, 4]).std() < 50),
        ("unresponsive", lambda bad, good: 0 < np.ptp(bad) < np.ptp(good[:, 4]) / 5),
        ("missing", lambda bad, good: np.isnan(bad).all()),
    ],
)
def test_a_fault_spoils_its_sensor_from_its_time_and_nothing_else(kind, looks_right):
    drive = describe("open-drink", length_s=math.inf)
    good = record(drive).samples.values
    bad = record(drive.plus(Fault(240, kind=kind, sensors=("ch4",)))).samples.values
    assert looks_right(bad[480:, 4], good[480:])
    assert np.array_equal(bad[:480], good[:480])
    assert np.array_equal(np.delete(bad, 4, axis=1), np.delete(good, 4, axis=1))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: simulate("open-drnk"), "try open-drink"),
        (lambda: simulate("clean", strength=2), "clean has no strength"),
        (lambda: simulate("clean", car=-1), "car is -1"),
        (lambda: simulate("clean", duration_s=1e12), "duration_s"),
        (lambda: simulate("faint", strength=math.nan), "strength must be"),
        (lambda: simulate("faint", place="roof"), "cup holder"),
        (lambda: simulate("gap", duration_s=30, start_s=0), "covers the whole drive"),
        (lambda: Drive((Fault(sensors="ch1"),)), "tuple"),
    ],
)
def test_a_drive_that_cannot_be_is_refused(attempt, message):
    with pytest.raises(EthanoseError, match=message):
        attempt()


def test_the_unit_can_stream_without_a_heavy_library():
    code = "import sys, ethanose.simulation as s; next(s.stream('faint')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {"scipy", "numba", "polars", "sklearn", "rich"} & set(loaded.decode().split())
