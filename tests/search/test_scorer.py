"""`subset_scores` against scikit-learn, its oracle."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from ethanose import EthanoseError, subset_scores
from ethanose.recordings.dataset import read_dataset
from ethanose.training.search import kernel, scorer, solver
from support.search_tables import blobs

SUBSETS = [[0], [4, 1], [2, 2, 2, 5, 7], [0, 1, 2, 3, 4], [-1, 3], list(range(8)) * 2]


def agrees(X, y, subsets, cv, **groups):
    expected = [
        cross_val_score(SVC(gamma="auto"), X[:, columns], y, cv=cv, **groups).mean()
        for columns in subsets
    ]
    np.testing.assert_allclose(subset_scores(X, y, subsets, cv, **groups), expected, atol=0.005)


@pytest.fixture
def compiled_only(monkeypatch):
    """Without this, a broken solver could pass by handing every fold to scikit-learn."""
    monkeypatch.setattr(scorer, "SVC", None)


@pytest.mark.parametrize("separation", [0.7, 2, 8])
def test_noisy_and_separable_tables_of_the_papers_size(separation, compiled_only):
    agrees(*blobs(1152, separation=separation), SUBSETS[2:], 3)


@pytest.mark.parametrize(
    "cv",
    [
        5,
        None,
        KFold(4, shuffle=True, random_state=0),
        StratifiedShuffleSplit(3, test_size=0.3, random_state=0),
        TimeSeriesSplit(3),
        [(np.arange(150), np.arange(100, 300))],
        [(np.arange(300) % 3 == 0, np.arange(300) % 3 == 1)],
        [(np.random.default_rng(0).choice(150, 200), [*range(150, 300), 151, 151])],
    ],
    ids=["five", "default", "shuffled", "70/30", "partial", "overlap", "masks", "bootstrap"],
)
def test_any_kind_of_folds(cv, compiled_only):
    agrees(*blobs(300, separation=3), SUBSETS[2:], cv)


def test_whole_groups_or_single_rows_are_held_out():
    agrees(*blobs(), SUBSETS, GroupKFold(3), groups=np.arange(200) // 20)
    agrees(*blobs(24), SUBSETS[:3], LeaveOneOut())


@pytest.mark.parametrize("names", [("clean", "alcohol"), (True, False), (-1, 7), (2.0, 5.0)])
def test_any_two_labels(names):
    X, y = blobs()
    agrees(X, np.array(names)[y], SUBSETS[:3], 3)


def test_several_classes_even_when_a_fold_never_trains_on_one(compiled_only):
    X, y = blobs(400, separation=3, classes=4)
    agrees(X, y, SUBSETS[2:4], 3)
    agrees(X, y, SUBSETS[2:4], [(np.flatnonzero(y[:200] != 0), np.arange(200, 400))])


def test_counts_far_from_zero_keep_their_precision(compiled_only):
    X, y = blobs(300, separation=3)
    X[::3] += 3e6  # float32 steps by 0.25 here
    agrees(X, y, SUBSETS[2:4], 3)


@given(
    rows=st.integers(18, 200),
    classes=st.integers(2, 3),
    separation=st.sampled_from([0, 1, 5]),
    spread=st.sampled_from([0, 0.01, 0.3, 1, 30]),
    whole_numbers=st.booleans(),
    columns=st.lists(st.integers(0, 7), min_size=1, max_size=9),
)
def test_unscaled_constant_and_tied_columns(
    rows, classes, separation, spread, whole_numbers, columns
):
    X, y = blobs(rows, separation=separation, classes=classes, seed=rows)
    agrees((X.round() if whole_numbers else X) * spread, y, [columns], 3)


def test_real_windows(shared, compiled_only):
    drives = [each for each in read_dataset(shared / "data/gas/home") if len(each.samples) > 10]
    windows = [sliding_window_view(each.samples.values, 10, axis=0)[::3] for each in drives]
    y = np.repeat([each.alcohol[0] for each in drives], list(map(len, windows)))
    X = np.hstack([moment(np.vstack(windows), axis=2) for moment in (np.mean, np.std, np.ptp)])
    whole = np.isfinite(X).all(axis=1)
    agrees(scale(X[whole]), y[whole], np.random.default_rng(0).choice(24, (6, 5)), 3)


def test_a_score_depends_on_neither_cores_nor_order_nor_any_cache(monkeypatch):
    X, y = blobs(700, separation=1)
    subsets = np.random.default_rng(0).choice(8, (40, 5))
    monkeypatch.setattr(scorer, "_BATCH_ROW_PAIRS", 3 * 700**2)
    first = subset_scores(X, y, subsets, 3).tolist()
    assert subset_scores(X, y, subsets, 3).tolist() == first

    scorer._cache.cache_clear()
    monkeypatch.setattr(kernel, "_MOST_BYTES", 20_000)
    monkeypatch.setattr(scorer, "_CACHED_SUBSETS", 4)
    assert subset_scores(X, y, subsets[::-1, ::-1], 3, n_jobs=3).tolist() == first[::-1]


def test_scores_are_remembered_until_the_data_or_the_folds_change(monkeypatch):
    X, y = blobs(seed=1)
    subset_scores(X, y, SUBSETS, 3)
    with monkeypatch.context() as patch:
        patch.setattr(solver, "fold_accuracies", None)
        subset_scores(X.copy(), y, SUBSETS, 3)
    agrees(X, y, SUBSETS, 4)
    X[:100] *= -1
    agrees(X, y, SUBSETS, 4)


def test_twenty_thousand_rows_need_little_memory(compiled_only):
    X, y = blobs(20_000, separation=6)
    subset_scores(X[:50], y[:50], [range(5)], 3)  # compiling is not what is measured
    tracemalloc.start()
    try:
        subset_scores(X, y, [range(5)], 3)
        assert tracemalloc.get_traced_memory()[1] < 50e6  # the whole kernel would be 800e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("fold", [([0, 2, 4], [1, 3]), ([0, 1, 2], [])])
def test_a_fold_that_cannot_be_scored_gives_nan_as_in_scikit_learn(fold):
    X, y = blobs()
    with pytest.warns(FitFailedWarning, match="1 of the folds"):
        assert np.isnan(subset_scores(X, y, SUBSETS, [fold, (range(99), range(99, 200))])).all()
    with pytest.raises(EthanoseError, match="no fold trains on two classes"):
        subset_scores(X, y, SUBSETS, [fold])


@pytest.mark.parametrize(
    ("subsets", "message"),
    [([[8]], "has 8 columns"), ([[0.5]], "has 8 columns"), ([[]], "empty"), ([1, 2], "a list")],
)
def test_bad_subsets_are_named(subsets, message):
    with pytest.raises(EthanoseError, match=message):
        subset_scores(*blobs(), subsets, 3)


def test_one_class_and_missing_values_are_refused_and_no_subsets_is_no_scores():
    X, y = blobs()
    assert subset_scores(X, y, [], 3).shape == (0,)
    with pytest.raises(EthanoseError, match="one class"):
        subset_scores(X, 0 * y, SUBSETS, 3)
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        subset_scores(X, y, SUBSETS, 3)
