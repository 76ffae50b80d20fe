"""`GeneticSelector` as a scikit-learn user meets it."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import sklearn
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from ethanose import GeneticSelector
from support.search_tables import blobs, planted

QUICK = {"searches": 10, "generations": 8, "genes": 3, "random_state": 0, "n_jobs": 1}


@parametrize_with_checks([GeneticSelector(searches=2, generations=2, n_jobs=1)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_columns_are_chosen_by_name_whatever_their_units():
    X, y = planted()
    table = pl.DataFrame(X * np.logspace(-4, 4, 20))
    selector = GeneticSelector(**QUICK).fit(table, y)
    assert selector.get_feature_names_out().tolist() == ["column_3", "column_11"]
    assert sorted(selector.ranking_[[3, 11]]) == [1, 2]


def test_the_cap_on_features_holds():
    X, y = blobs(600, separation=1, seed=1)
    assert GeneticSelector(**QUICK).fit(X, y).support_.sum() > 2
    assert GeneticSelector(**QUICK, max_features=2).fit_transform(X, y).shape == (600, 2)


def test_groups_stop_a_column_that_only_tells_the_day_from_being_chosen():
    rng = np.random.default_rng(0)
    days = np.tile(np.arange(6), 30)
    y = np.isin(days, [0, 2, 5])
    X = np.column_stack([days + rng.normal(0, 0.01, 180), 2 * y + rng.normal(size=180)])
    selector = GeneticSelector(**QUICK | {"genes": 1})
    assert selector.fit(X, y).support_[0]
    assert selector.fit(X, y, groups=days).support_.tolist() == [False, True]


def test_groups_reach_it_inside_a_cross_validated_pipeline():
    X, y = planted()
    with sklearn.config_context(enable_metadata_routing=True):
        selector = GeneticSelector(**QUICK, cv=GroupKFold(3)).set_fit_request(groups=True)
        pipeline, groups = make_pipeline(selector, SVC()), {"groups": np.arange(180) // 20}
        scores = cross_validate(pipeline, X, y, cv=GroupKFold(3), params=groups)["test_score"]
    assert scores.mean() > 0.9


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs/search.md").read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["selector"].support_[:3].all()
