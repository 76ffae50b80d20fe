"""Windows, their statistics and scores: causal, and the same however the stream is cut."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ethanose import EthanoseError
from ethanose.detection import Detector, FrontEnd, Samples
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.signal.windows import MEAN, Windower
from ethanose.simulation import simulate
from support.cars import judged, model_of, with_values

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
    """A drive with jitter, lost samples and a gap."""
    rng, samples = np.random.default_rng(seed), simulate("open-drink", 0, seed, 700).samples
    values = np.where(rng.random(samples.values.shape) < 0.02, np.nan, samples.values)
    samples = Samples(samples.time_s + rng.uniform(0, 0.2, len(samples)), values)
    gap_s = rng.uniform(0, 600)
    return samples[(rng.random(len(samples)) > 0.05) & (abs(samples.time_s - gap_s) > 12)]


@settings(max_examples=15)
@given(seeds, st.lists(st.integers(0, 1300), max_size=300))
def test_results_do_not_depend_on_how_the_stream_is_cut(seed, cuts):
    samples, detector = untidy(seed), Detector(model_of())
    pieces = [samples[a:b] for a, b in pairwise([0, *sorted(cuts), len(samples)])]
    in_pieces = [window for piece in pieces for window in detector.feed(piece)]
    assert in_pieces == Detector(model_of()).feed(samples)


@pytest.mark.parametrize("at", [60, 400, 800])
def test_no_window_has_seen_a_later_sample(at):
    recording = simulate("open-drink", duration_s=600)
    values = recording.samples.values.copy()
    values[at:] = 900
    assert judged(with_values(recording, values))[: at // 10] == judged(recording)[: at // 10]


def test_a_window_comes_out_with_its_last_sample():
    samples, detector = simulate("clean").samples, Detector(model_of())
    assert detector.feed(samples[:9]) == []
    assert [window.time_s for window in detector.feed(samples[9:10])] == [5]


def test_a_year_of_silence_is_one_window_of_fault():
    samples = simulate("clean", duration_s=400).samples
    late = replace(samples, time_s=samples.time_s + 3e7 * (samples.time_s >= 300))
    windows = Detector(model_of()).feed(late)
    assert len(windows) == 81
    assert windows[60].state == "fault"


@pytest.mark.parametrize(
    ("time_s", "sensors", "cause"),
    [([1, 0], 7, "backwards"), ([0, np.nan], 7, "missing"), ([0, 1], 6, "7 sensors")],
)
def test_samples_that_make_no_sense_are_refused(time_s, sensors, cause):
    with pytest.raises(EthanoseError, match=cause):
        Detector(model_of()).feed(Samples(np.array(time_s, float), np.ones((2, sensors))))


@given(seeds)
def test_more_vapour_never_lowers_the_verdict(seed):
    rng, model = np.random.default_rng(seed), model_of()
    quiet = condition(model.conditioning, simulate("clean", duration_s=300)).stats[-1:]
    means = np.geomspace(0.01, 8, 80)[:, None] * rng.uniform(0, 1, 7) ** 2
    rising = shifted(quiet.repeat(80, axis=0), means)
    alcohol = Classifier(model).score(rising) > 0
    assert (np.diff(alcohol.astype(int)) >= 0).all()
    assert alcohol[rising[..., MEAN].max(axis=1) > model.band.ceiling].all()
    assert not alcohol[0]


@given(st.floats(1, 1020), st.sampled_from(["v", "kohm"]), st.floats(0.5, 300))
def test_units_convert_there_and_back(counts, unit, load_kohm):
    front_end, counts = FrontEnd(load_kohm=load_kohm), np.array([counts])
    there = front_end.convert(counts, "counts", unit)
    assert front_end.convert(there, unit, "counts") == pytest.approx(counts)


def test_a_sensor_equal_to_its_load_reads_half_the_supply():
    plain = FrontEnd(reference_v=5, divider_kohm=None)
    assert plain.convert(np.array([10.0]), "kohm", "counts") == pytest.approx(512)
    assert FrontEnd().convert(np.array([7.5]), "kohm", "v") == pytest.approx(2.5)
