"""Windows, their statistics and scores: causal, and the same however the stream is cut."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ethanose import EthanoseError, load_model
from ethanose.detection import Detector, FrontEnd, Samples, replay, window_features
from ethanose.detection.signal.windows import Windower
from ethanose.simulation import simulate
from support.cars import with_values

MODEL = load_model()

seeds = st.integers(0, 2**32 - 1)


def statistics(column):
    samples = Samples(np.arange(len(column)) / 2, np.array(column, float)[:, None])
    block = Windower(1, len(column) / 2, 0.5).cut(samples)
    return block.statistics(block.values)[0, 0]


@given(seeds, st.integers(3, 40))
def test_the_eight_statistics_follow_the_papers_formulas(seed, n):
    x = np.random.default_rng(seed).gamma(2, size=n)
    skewness = stats.moment(x, 3) / x.var(ddof=1) ** 1.5
    expected = x.mean(), x.var(), skewness, stats.kurtosis(x), x.std(), x.max(), x.min(), np.ptp(x)
    assert statistics(x) == pytest.approx(expected)


def test_a_flat_window_is_finite_and_a_missing_sample_is_left_out():
    assert statistics([0.1] * 10) == pytest.approx([0.1, 0, 0, 0, 0, 0.1, 0.1, 0])
    assert statistics([1, np.nan, 2, 7]) == pytest.approx(statistics([1, 2, 7]))


def untidy(seed):
    """A drink that comes and goes, with jitter, lost samples, a lost sensor and a gap."""
    rng, samples = (
        np.random.default_rng(seed),
        simulate("open-drink", 0, seed, 700, start_s=150, length_s=100, strength=2.5).samples,
    )
    values = np.where(rng.random(samples.values.shape) < 0.02, np.nan, samples.values)
    values[slice(*sorted(rng.integers(1400, size=2))), rng.integers(7)] = np.nan
    samples = Samples(samples.time_s + rng.uniform(0, 0.2, len(samples)), values)
    gap_s = rng.uniform(0, 600)
    return samples[(rng.random(len(samples)) > 0.05) & (abs(samples.time_s - gap_s) > 12)]


@settings(max_examples=8)
@given(seeds, st.lists(st.integers(0, 1300), max_size=100))
def test_results_do_not_depend_on_how_the_stream_is_cut(seed, cuts):
    samples, detector = untidy(seed), Detector(MODEL)
    pieces = [samples[a:b] for a, b in pairwise([0, *sorted(cuts), len(samples)])]
    in_pieces = [window for piece in pieces for window in detector.feed(piece)]
    assert in_pieces == Detector(MODEL).feed(samples)


@pytest.mark.parametrize("at", [60, 400, 800])
def test_no_window_has_seen_a_later_sample(at):
    recording = simulate("open-drink", duration_s=600)
    values = recording.samples.values.copy()
    values[at:] = 900
    assert (
        replay(MODEL, with_values(recording, values))[: at // 10]
        == replay(MODEL, recording)[: at // 10]
    )


def test_a_blind_stretch_longer_than_the_past_is_bridged_alike_however_it_is_cut():
    samples = simulate("winter-morning", duration_s=3000).samples[::4]
    samples.values[100:900, 2] = samples.values[:700, 5] = np.nan
    detector = Detector(MODEL)
    in_pieces = [
        w for start in range(0, 1500, 70) for w in detector.feed(samples[start : start + 70])
    ]
    assert in_pieces == Detector(MODEL).feed(samples)


def test_a_window_comes_out_with_its_last_sample():
    samples, detector = simulate("clean").samples, Detector(MODEL)
    assert detector.feed(samples[:9]) == []
    assert [window.time_s for window in detector.feed(samples[9:10])] == [5]


def test_a_year_of_silence_is_one_window_of_fault():
    samples = simulate("clean", duration_s=400).samples
    late = replace(samples, time_s=samples.time_s + 3e7 * (samples.time_s >= 300))
    windows = Detector(MODEL).feed(late)
    assert len(windows) == 81
    assert windows[60].state == "fault"


@pytest.mark.parametrize(
    ("time_s", "sensors", "cause"),
    [([1, 0], 7, "backwards"), ([0, np.nan], 7, "missing"), ([0, 1], 6, "7 sensors")],
)
def test_samples_that_make_no_sense_are_refused(time_s, sensors, cause):
    with pytest.raises(EthanoseError, match=cause):
        Detector(MODEL).feed(Samples(np.array(time_s, float), np.ones((2, sensors))))


@given(st.floats(1, 1020), st.sampled_from(["v", "kohm"]), st.floats(0.5, 300))
def test_units_convert_there_and_back(counts, unit, load_kohm):
    front_end, counts = FrontEnd(load_kohm=load_kohm), np.array([counts])
    there = front_end.convert(counts, "counts", unit)
    assert front_end.convert(there, unit, "counts") == pytest.approx(counts)


def test_a_sensor_equal_to_its_load_reads_half_the_supply():
    plain = FrontEnd(reference_v=5, divider_kohm=None)
    assert plain.convert(np.array([10.0]), "kohm", "counts") == pytest.approx(512)
    assert FrontEnd().convert(np.array([7.5]), "kohm", "v") == pytest.approx(2.5)


@pytest.mark.parametrize("unit", ["v", "kohm"])
def test_a_recording_in_another_unit_gives_the_same_scores_and_features(unit):
    counts = simulate("open-drink", duration_s=700)
    values = MODEL.front_end.convert(counts.samples.values, "counts", unit)
    other = replace(with_values(counts, values), unit=unit)
    ours, theirs = replay(MODEL, counts), replay(MODEL, other)
    assert [w.score for w in theirs] == pytest.approx([w.score for w in ours], abs=1e-3)
    assert theirs[-1].readings == pytest.approx(values[-10:].mean(axis=0), rel=0.01)
    np.testing.assert_allclose(
        window_features(MODEL, other), window_features(MODEL, counts), atol=1e-3
    )


@pytest.mark.parametrize(("unit", "full", "beyond"), [("counts", 1023, 1024), ("v", 5.4, 5.6)])
def test_readings_beyond_the_converter_are_refused_unless_they_are_a_few_glitches(
    unit, full, beyond
):
    def reading(value, rows):
        values = np.where(np.arange(200)[:, None] < rows, [value, *[1] * 6], 1.0)
        return replace(with_values(simulate("clean", duration_s=100), values), unit=unit)

    assert replay(MODEL, reading(full, 200)) and replay(MODEL, reading(beyond, 2))
    with pytest.raises(EthanoseError, match="the converter's full scale"):
        replay(MODEL, reading(beyond, 3))
