import msgspec
import numpy as np
import pytest
from sklearn import ensemble, tree
from xgboost import XGBClassifier

from ethanose.impairment.models.trees import Trees

TAKE_GAPS = [
    tree.DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(10),
    ensemble.ExtraTreesClassifier(10),
    XGBClassifier(n_estimators=10, n_jobs=1),
]
TAKE_NO_GAPS = [
    ensemble.GradientBoostingClassifier(n_estimators=10),
    ensemble.AdaBoostClassifier(n_estimators=10),
    ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier()),  # stops at its first, perfect tree
]


@pytest.mark.parametrize("model", TAKE_GAPS + TAKE_NO_GAPS, ids=lambda m: type(m).__name__)
def test_stored_trees_answer_as_the_library_does(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4)).round(1)  # rounded, so that rows fall exactly on thresholds
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=400)
    if any(model is other for other in TAKE_GAPS):
        X[rng.random(X.shape) < 0.1] = np.nan
    expected = model.set_params(random_state=0).fit(X[:200], y[:200] > 0.5).predict_proba(X)[:, 1]

    stored = msgspec.json.decode(msgspec.json.encode(Trees.of(model)), type=Trees)

    assert stored.predict(X) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("field", "damage"),
    [("left", [0, -1, -1]), ("right", [7, -1, -1]), ("feature", [5, 0, 0]), ("value", [])],
)
def test_a_damaged_tree_is_refused_on_loading(field, damage):
    stored = msgspec.to_builtins(Trees.of(tree.DecisionTreeClassifier().fit([[0], [1]], [0, 1])))
    stored["trees"][0][field] = damage
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(stored, Trees)
