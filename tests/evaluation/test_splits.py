import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.evaluation.splits import group_folds, leave_one_group_out


@given(st.lists(st.sampled_from([(0,), (1,), (0, 1), (0, 0, 1)]), max_size=20), st.integers(0, 9))
def test_folds_keep_groups_whole_and_spread_each_class_evenly(held, seed):
    assume(all(sum(label in classes for classes in held) >= 2 for label in (0, 1)))
    y = np.concatenate(held)
    groups = np.repeat([f"day {n}" for n in range(len(held))], [len(c) for c in held])

    folds = group_folds(y, groups, seed=seed)

    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y[test]) == {0, 1}
    for label in (0, 1):
        assert np.ptp([len(set(groups[test][y[test] == label])) for _, test in folds]) <= 1


def test_two_recordings_of_each_class_make_two_folds():
    assert len(group_folds([0, 0, 1, 1], list("abcd"))) == 2


def test_the_seed_alone_decides_the_folds():
    def first(seed):
        return group_folds(np.arange(40) % 2, np.arange(40), seed=seed)[0][1].tolist()

    assert first(1) == first(1) != first(2)


@pytest.mark.parametrize("split", [group_folds, leave_one_group_out])
def test_a_class_that_cannot_be_held_out_is_explained(split):
    with pytest.raises(EthanoseError, match="only the group 'c' holds class 1"):
        split([0, 0, 1, 1], list("abcc"))
    with pytest.raises(EthanoseError, match="only one class"):
        split([1, 1, 1], list("abc"))


def test_a_regression_leaves_out_each_group_once():
    assert [test.tolist() for _, test in leave_one_group_out(None, list("bab"))] == [[1], [0, 2]]
    with pytest.raises(EthanoseError, match="at least two groups"):
        leave_one_group_out(None, list("aa"))
