import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from ethanose.evaluation import intervals, metrics


def test_figures_of_a_small_case_worked_by_hand():
    y, score = [0, 0, 0, 0, 1, 1], np.array([0.1, 0.2, 0.4, 0.7, 0.4, 0.9])
    counts = metrics.confusion(y, score > 0.5)
    assert counts == (3, 1, 1, 1)
    assert (counts.sensitivity, counts.specificity, counts.f1) == (0.5, 0.75, 0.5)
    assert metrics.auroc(y, score) == 6.5 / 8
    assert metrics.fpr_at_full_recall(y, score) == 0.5  # a tie with a positive is flagged too
    assert metrics.regression_errors([0, 2], [1, 3]) == pytest.approx((1, 1, 0, 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [[], [0, 0]])
def test_what_is_undefined_is_nan(y):
    figures = [f(y, y) for f in (metrics.auroc, metrics.auprc, metrics.fpr_at_full_recall)]
    figures += [metrics.confusion(y, y).sensitivity, metrics.regression_errors(y, y).r2]
    figures += [intervals.auroc_interval(y, y, y).value, intervals.mean_interval([], []).value]
    assert np.isnan(figures).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("fast", "oracle"),
    [
        (intervals.auroc_interval, roc_auc_score),
        (intervals.auprc_interval, average_precision_score),
    ],
)
def test_the_fast_intervals_equal_scikit_learn_on_each_resample(fast, oracle, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 40)
    rng = np.random.default_rng(0)
    y, groups = rng.integers(2, size=200), rng.integers(12, size=200)
    score = (y + rng.normal(size=200)).round(1)
    slow = intervals.bootstrap(lambda weights: oracle(y, score, sample_weight=weights), groups)
    assert vars(fast(y, score, groups)) == pytest.approx(vars(slow))


def test_near_copies_within_a_group_do_not_narrow_the_interval():
    values, groups = np.random.default_rng(0).normal(size=50), np.arange(50)
    once = intervals.mean_interval(values, groups)
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 50**0.5, rel=0.1)
    assert vars(intervals.mean_interval(values.repeat(30), groups.repeat(30))) == pytest.approx(
        vars(once)
    )


def test_four_perfect_recordings_prove_little():
    four = intervals.auroc_interval([0, 0, 1, 1], [0, 0, 1, 1], list("abcd"))
    assert str(four) == "1.000 (too few groups for an interval)"
    assert f"{intervals.share_interval(4, 4):.0%}" == "100% (40% to 100%)"


def test_the_bound_on_a_rate_matches_the_tables():
    assert intervals.poisson_upper(0, 10) == pytest.approx(0.2996, abs=1e-4)
    assert intervals.poisson_upper(2, 1) == pytest.approx(6.296, abs=1e-3)
