"""Stories of simulated drives, and what the detector must say of each."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from ethanose import load_model
from ethanose.detection import Detector, FrontEnd, replay
from ethanose.simulation import (
    DoorOpen,
    Drink,
    Drive,
    Gap,
    Occupant,
    SupplyDip,
    ThermometerFault,
    Warming,
    WindowOpen,
    describe,
    paper_drives,
    record,
    record_power_ons,
    simulate,
)
from ethanose.training.recipe import Options, fit, survey, train
from ethanose.training.rivals import best_threshold
from support.cars import alerts, judged, kinds, lifted, model_of, states, trained
from support.stories import STORIES, goes_right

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


@pytest.mark.parametrize("scenario", STORIES)
def test_each_scenario_goes_right_nine_times_in_ten(scenario):
    tries = (
        [(0, 0)] if scenario == "four-hours" else [(car, day) for car in range(5) for day in (0, 1)]
    )
    right = [goes_right(model_of(car), scenario, car, day) for car, day in tries]
    assert np.mean(right) >= 0.9


starts = st.integers(60, 900).map(float)
harmless = st.one_of(
    st.builds(Warming, starts, st.floats(700, 1200), by_c=st.floats(5, 20)),
    st.builds(WindowOpen, starts.map(lambda s: s + 200), st.floats(30, 400)),
    st.builds(DoorOpen, starts.map(lambda s: s + 200)),
    st.builds(SupplyDip, starts),
    st.builds(Gap, starts, st.floats(10, 200)),
    st.builds(ThermometerFault, starts),
    st.builds(Occupant, breath_ppm=st.floats(2, 15)),
)
pairs = st.lists(harmless, min_size=2, max_size=2, unique_by=type).map(tuple)


@settings(max_examples=40)
@given(pairs, st.integers(0, 3), st.integers(0, 1000), st.booleans())
def test_two_harmless_things_together_never_hold_an_alert(events, car, day, with_climate):
    described = Drive(events, car, day, 2400, with_climate=with_climate, knee_ppm=5)
    windows = judged(record(described), car)
    assert "sustained" not in kinds(windows)
    assert windows[-1].state == "clear"


@settings(max_examples=25)
@given(pairs, st.integers(0, 3), st.integers(0, 1000), st.floats(3, 8))
def test_two_harmless_things_together_never_hide_a_drink(events, car, day, strength):
    described = Drive((Drink(1500, strength=strength), *events), car, day, 2100, knee_ppm=5)
    assert states(judged(record(described), car), 1800) == {"alcohol"}


def test_the_svm_makes_fewer_mistakes_than_the_best_threshold():
    """In this van, gusts lift the four front sensors as far and as fast as a faint drink does."""

    def in_the_van(day, *events):
        described = Drive(events, 0, day, 1200)
        knots_s = np.cumsum(np.random.default_rng(day).uniform(40, 160, 20))
        recording, wind = record(described), np.ones((2400, 7))
        wind[:, :4] = np.interp(np.arange(2400) / 2, knots_s, np.resize([1, 1, 1.6], 20))[:, None]
        return lifted(recording, wind)

    options = Options(jobs=1)
    surveys = survey([in_the_van(day) for day in range(8)], options)
    harmless = [in_the_van(day) for day in range(10, 22)]
    places = enumerate(["cup holder", "driver seat", "rear seat"] * 4, 30)
    drinks = [in_the_van(day, Drink(700, strength=1.7, place=place)) for day, place in places]

    def mistakes(model):
        false = sum(bool(alerts(replay(model, each))) for each in harmless)
        caught = ["alcohol" in states(replay(model, each), 700, 940) for each in drinks]
        return false + caught.count(False)

    assert mistakes(fit(surveys, options).model) <= 2 < mistakes(best_threshold(surveys, options))


def test_more_vapour_is_never_caught_later():
    for model in trained(1), model_of(1):
        recordings = [
            simulate("open-drink", 1, strength=s, duration_s=800) for s in (1.8, 2.5, 5, 20, 1000)
        ]
        raised_s = [alerts(replay(model, each))[0].time_s for each in recordings]
        assert raised_s == sorted(raised_s, reverse=True)


def test_a_model_trained_on_sober_drives_alone_catches_a_drinkers_breath():
    def some(scenario, first):
        return [simulate(scenario, 2, day, knee_ppm=1.5) for day in range(first, first + 20)]

    model = train(some("occupied", 0), Options(jobs=1))
    assert sum(bool(alerts(replay(model, each))) for each in some("occupied", 100)) <= 2
    assert sum(bool(alerts(replay(model, each))) for each in some("drinking-driver", 200)) >= 16


def test_after_ten_drives_a_new_unit_catches_a_drink_at_power_on():
    memory, _ = remember(simulate("clean", 0, day, 600) for day in range(10))
    drinks = [simulate("vapour-at-power-on", 0, day, 200, strength=3) for day in range(10, 20)]
    assert sum(bool(alerts(remember([each], memory)[1])) for each in drinks) >= 8


@days
def test_after_weeks_parked_it_waits_for_the_slow_surge(day):
    _, windows = drive("long-parked", day)
    assert states(windows, end_s=120) == {"warming_up"}
    assert states(windows, 600) == {"clear"}
    assert not alerts(windows)


@days
@pytest.mark.parametrize(("scenario", "within_s"), [("open-drink", 30), ("faint", 90)])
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


@pytest.mark.parametrize("strength", [1.6, 3, 10, 100, 1000])
def test_the_alert_holds_however_strong_the_vapour(strength):
    drink, windows = drive("open-drink", strength=strength)
    assert states(windows, drink.start_s + 60, drink.end_s) == {"alcohol"}


def test_an_exposure_at_the_last_stop_does_not_haunt_other_days():
    detector = Detector(model_of())
    detector.feed(record_power_ons(describe("restart"))[0].samples)
    assert detector.memory.exposure
    for day in range(1, 13):
        assert not alerts(judged(simulate("clean", 0, day, 400), memory=detector.memory))


def remember(recordings, memory=None):
    for recording in recordings:
        detector = Detector(load_model(), memory)
        windows = detector.feed(recording.samples)
        memory = detector.memory
    return memory, windows


def test_sixty_drives_in_faint_vapour_do_not_teach_it_as_clean():
    tainted = (simulate("faint", 0, day, 480, start_s=0, length_s=9000) for day in range(60))
    memory, _ = remember([*(simulate("clean", 0, day, 480) for day in range(100, 110)), *tainted])
    for scenario in "faint", "vapour-at-power-on":
        for day in range(60, 64):
            assert "raised" in kinds(remember([simulate(scenario, 0, day, 900)], memory)[1])


def test_the_papers_four_recordings_train_a_model_that_catches_faint_vapour():
    model = train([record(each) for each in paper_drives(4, 0, 0)], Options(jobs=1))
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


@pytest.mark.parametrize("sensors", range(1, 9))
@pytest.mark.parametrize("every", [1, 40])
def test_the_shipped_model_takes_one_to_eight_sensors_down_to_a_sample_in_20_s(sensors, every):
    recording, rng = (
        simulate("open-drink", place="cup holder", strength=5),
        np.random.default_rng(0),
    )
    samples = recording.samples[::every]
    values = samples.values[:, (4 + np.arange(sensors)) % 7]
    values = values + rng.normal(0, 1, values.shape).round()
    names = tuple(f"mq{i}" for i in range(sensors))
    other = replace(recording, sensors=names, samples=replace(samples, values=values), alcohol=None)
    windows = replay(load_model(), other)
    assert kinds(windows) == ONE_EXPOSURE
    assert "fault" not in states(windows)
