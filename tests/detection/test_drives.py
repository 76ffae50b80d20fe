"""Stories of simulated drives, and what the detector must say of each."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from ethanose.detection import Detector, FrontEnd, replay
from ethanose.simulation import describe, paper_drives, record, record_power_ons, simulate
from ethanose.simulation.events import WindowOpen
from ethanose.training.recipe import train
from support.cars import QUICK, alerts, judged, kinds, lifted, model_of, states

ONE_EXPOSURE = ["raised", "sustained", "cleared"]
days = pytest.mark.parametrize("day", range(3))


def drive(scenario, day=0, **changes):
    described = describe(scenario, 0, day, **changes)
    return described.events[0] if described.events else None, judged(record(described))


@days
@pytest.mark.parametrize("scenario", ["clean", "winter-morning", "window-open"])
@pytest.mark.parametrize("with_climate", [False, True])
def test_ordinary_clean_air_is_clear(scenario, day, with_climate):
    _, windows = drive(scenario, day, with_climate=with_climate)
    assert states(windows, end_s=40) == {"warming_up"}
    assert states(windows, 180) == {"clear"}
    assert not alerts(windows)


@days
def test_a_dip_in_the_supply_does_not_become_the_baseline(day):
    dip, windows = drive("supply-dip", day)
    assert not alerts(windows)
    assert states(windows, dip.start_s) == {"clear"}


@pytest.mark.parametrize(("start_s", "length_s"), [(600, 3600), (0, 120), (40, 120), (0, 900)])
def test_closing_a_window_is_not_vapour_whenever_it_was_opened(start_s, length_s):
    clean = describe("clean", duration_s=5400).plus(WindowOpen(start_s, length_s))
    assert not alerts(judged(record(clean)))


@days
def test_after_weeks_parked_it_waits_for_the_slow_surge(day):
    _, windows = drive("long-parked", day)
    assert states(windows, end_s=120) == {"warming_up"}
    assert states(windows, 600) == {"clear"}
    assert not alerts(windows)


@days
@pytest.mark.parametrize(("scenario", "within_s"), [("open-drink", 30), ("faint", 60)])
def test_a_drink_is_one_alert_from_its_opening_to_the_airing(scenario, within_s, day):
    drink, windows = drive(scenario, day)
    raised, sustained, cleared = alerts(windows)
    assert kinds(windows) == ONE_EXPOSURE
    assert 0 < raised.time_s - drink.start_s < within_s
    assert states(windows, raised.time_s, drink.end_s) == {"alcohol"}
    assert 0 < cleared.time_s - drink.end_s < 600
    assert drink.nearest in sustained.strongest
    assert 0.9 < cleared.peak / drink.strength < 1.5  # a plume's gusts top its mean
    assert (cleared.reason, cleared.duration_s) == ("faded", cleared.time_s - raised.time_s)


@days
def test_vapour_at_power_on_is_seen_through_the_surge(day):
    _, windows = drive("vapour-at-power-on", day)
    assert alerts(windows)[0].time_s <= 60
    assert "clear" not in states(windows)


def test_four_hours_of_vapour_never_become_the_baseline():
    drink, windows = drive("four-hours", strength=1.6)
    assert states(windows, drink.start_s + 60, drink.end_s) == {"alcohol"}
    assert kinds(windows) == ONE_EXPOSURE


@pytest.mark.parametrize("strength", [1.6, 3, 10, 100, 1000])
def test_the_alert_holds_however_strong_the_vapour(strength):
    drink, windows = drive("open-drink", strength=strength)
    assert states(windows, drink.start_s + 60, drink.end_s) == {"alcohol"}


@days
def test_a_slow_doubling_is_not_absorbed(day):
    _, windows = drive("slow-rise", day)
    assert kinds(windows) == ["raised", "sustained"]


@days
def test_a_cabin_that_warmed_during_an_exposure_clears_when_aired(day):
    drink, windows = drive("warms-during-exposure", day)
    assert kinds(windows) == ONE_EXPOSURE
    assert states(windows, drink.end_s + 600) == {"clear"}


@days
def test_a_source_that_only_weakens_stays_alcohol(day):
    drink, windows = drive("weakening", day)
    assert states(windows, drink.start_s + 30) == {"alcohol"}


@days
def test_sanitiser_alerts_but_is_not_sustained(day):
    assert kinds(drive("sanitiser", day)[1]) == ["raised", "cleared"]


@days
def test_a_restart_in_a_faint_exposure_alerts_again(day):
    before, after = record_power_ons(describe("restart", 0, day))
    detector = Detector(model_of())
    detector.feed(before.samples)
    assert kinds(judged(after, memory=detector.memory))[:1] == ["raised"]


def test_an_exposure_at_the_last_stop_does_not_haunt_other_days():
    detector = Detector(model_of())
    detector.feed(record_power_ons(describe("restart"))[0].samples)
    assert detector.memory.exposure
    for day in range(1, 13):
        assert not alerts(judged(simulate("clean", 0, day, 400), memory=detector.memory))


def remember(recordings, memory=None):
    for recording in recordings:
        detector = Detector(model_of(), memory)
        windows = detector.feed(recording.samples)
        memory = detector.memory
    return memory, windows


def test_sixty_drives_in_faint_vapour_do_not_teach_it_as_clean():
    tainted = (simulate("faint", 0, day, 480, start_s=0, length_s=9000) for day in range(60))
    memory, _ = remember(tainted)
    for scenario in "faint", "vapour-at-power-on":
        for day in range(60, 64):
            assert "raised" in kinds(judged(simulate(scenario, 0, day, 900), memory=memory))


def test_the_clean_range_follows_ageing_up_to_its_cap():
    def aged(ratios):
        return (lifted(simulate("clean", 0, day, 480), ratio) for day, ratio in enumerate(ratios))

    calibrated = np.array(model_of().conditioning.clean_air.limits(+1))
    memory, _ = remember(aged(np.geomspace(1, 1.5, 100)))
    assert (np.array(memory.clean_air.centre) > memory.calibration.centre).all()
    memory, _ = remember(aged(np.geomspace(1.5, 4, 150)), memory)
    assert (memory.clean_air.limits(+1) - calibrated).max() <= 0.3 + 1e-9


def test_the_papers_four_recordings_train_a_model_that_catches_faint_vapour():
    model = train([record(each) for each in paper_drives(4, 0, 0)], QUICK)
    for day in range(4):
        assert kinds(replay(model, simulate("faint", 0, day))) == ONE_EXPOSURE
        assert not alerts(replay(model, simulate("clean", 0, day)))


@pytest.mark.parametrize("load_kohm", [1, 10, 200])
def test_any_load_resistor_gives_the_alert_or_names_the_poor_resolution(load_kohm):
    front_end, model = FrontEnd(load_kohm=load_kohm), model_of()
    conditioning = structs.replace(model.conditioning, front_end=front_end)
    model = structs.replace(model, conditioning=conditioning)
    drink = describe("open-drink", front_end=front_end)
    windows = replay(model, record(drink))
    during = [w for w in windows if 60 < w.time_s - drink.events[0].start_s < 400]
    assert all(w.state == "alcohol" or "coarse" in w.fault for w in during)
    assert states(windows, end_s=drink.events[0].start_s) <= {"warming_up", "clear", "fault"}


@pytest.mark.parametrize("unit", ["v", "kohm"])
def test_volts_and_kilo_ohms_give_the_same_states_as_counts(unit):
    counts = simulate("open-drink")
    values = model_of().front_end.convert(counts.samples.values, "counts", unit)
    other = replace(counts, unit=unit, samples=replace(counts.samples, values=values))
    assert [w.state for w in replay(model_of(), other)] == [w.state for w in judged(counts)]


def test_half_the_rate_tells_the_same_story():
    recording = simulate("open-drink")
    slower = replace(recording, samples=recording.samples[::2], alcohol=None)
    assert kinds(judged(slower)) == ONE_EXPOSURE


def test_a_new_model_in_the_middle_of_an_exposure_keeps_its_alert():
    model, samples = model_of(), simulate("faint", length_s=9000).samples
    slower = structs.replace(model.conditioning, warm_up_s=50.0)
    detector = Detector(model)
    before = detector.feed(samples[:2000])
    detector.swap(structs.replace(model, conditioning=slower))
    after = detector.feed(samples[2000:])
    assert kinds(before + after) == ["raised", "sustained"]
    assert states(after) == {"warming_up", "alcohol"}
