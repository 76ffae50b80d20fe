"""`window_features` against tsfresh itself."""

import numpy as np
import pandas as pd
import pytest
import tsfresh
from hypothesis import given
from hypothesis import strategies as st
from tsfresh.feature_extraction import feature_calculators

from ethanose.errors import EthanoseError
from ethanose.impairment.watch import window_features
from ethanose.impairment.watch.features import entropy, feature_values, peaks

RNG = np.random.default_rng(0)
SIGNALS = {
    "noise": RNG.normal(size=400),
    "a random walk": RNG.normal(size=333).cumsum(),
    "three tied values": RNG.integers(3, size=250),
    "a smooth probability": 1
    / (1 + np.exp(np.convolve(RNG.normal(size=239), np.ones(60) / 8)[59:-59])),
    "a constant": np.full(180, 0.7),
    "zeros": np.zeros(70),
    "a sawtooth": np.arange(200) % 7,
    "a sine": np.sin(np.arange(300) / 5),
    "a ramp": np.arange(125.0),
    "one step": np.arange(180) > 100,
    "one spike": np.arange(126) == 62,
    "a large offset": 1e6 + RNG.normal(size=200),
    **{f"{n} samples": RNG.normal(size=n) for n in (1, 2, 3, 4, 7, 11, 30, 51)},
}


def assert_same_as_tsfresh(signal):
    frame = pd.DataFrame({"id": 0, "x": np.asarray(signal, dtype=float)})
    theirs = tsfresh.extract_features(frame, column_id="id", n_jobs=0, disable_progressbar=True)
    ours = window_features(signal)
    assert len(ours) == 783
    assert [f"x__{name}" for name in ours] == list(theirs.columns)
    close = np.isclose(list(ours.values()), theirs.iloc[0], rtol=1e-9, atol=1e-12, equal_nan=True)
    assert [name for name, same in zip(ours, close, strict=True) if not same] == []


@pytest.mark.parametrize("name", SIGNALS)
def test_all_783_values_are_tsfreshs(name):
    assert_same_as_tsfresh(SIGNALS[name])


@pytest.mark.parametrize("samples", [750, pytest.param(4500, marks=pytest.mark.soak)])
def test_a_real_watch_gives_tsfreshs_values(shared, samples):
    milli_g = np.loadtxt(shared / "data/driver/garmin/acc.csv.gz", delimiter=";", usecols=(1, 2, 3))
    assert_same_as_tsfresh(np.linalg.norm(milli_g[:samples], axis=1) / 1000)


def test_only_the_wanted_calculators_need_run():
    everything = window_features(SIGNALS["noise"])
    wanted = np.isin([*everything], ["median", "number_peaks__n_3"])
    some = dict(zip(everything, feature_values(SIGNALS["noise"], wanted), strict=True))
    found = {name: value for name, value in some.items() if not np.isnan(value)}
    assert found == {name: everything[name] for name in found}
    assert {name.partition("__")[0] for name in found} == {"median", "number_peaks"}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(3, 200), st.integers(1, 30), st.integers(0, 999))
def test_the_rewritten_features_agree_on_tied_signals_of_any_length(samples, levels, seed):
    x = np.random.default_rng(seed).integers(levels, size=samples) / 10
    for module, name, settings in [
        (entropy, "sample_entropy", ()),
        (entropy, "approximate_entropy", (2, 0.5)),
        (peaks, "number_cwt_peaks", (1,)),
        (peaks, "number_cwt_peaks", (5,)),
    ]:
        expected = getattr(feature_calculators, name)(x, *settings)
        assert getattr(module, name)(x, *settings) == pytest.approx(expected, nan_ok=True), name


@pytest.mark.parametrize("signal", [[], [[1.0, 2.0]], [1.0, np.nan], [np.inf], np.zeros(100_001)])
def test_what_is_no_window_is_refused(signal):
    with pytest.raises(EthanoseError, match="a window"):
        window_features(signal)
