"""Tree classifiers as plain numbers, so that a model file needs no pickle and runs no code.

Libraries that store trees, such as Treelite, ONNX and skops, each have a format of their own. To
open the models that are already saved in this one, most of this file would have to stay.
"""

import json
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

LEAF = -1


class Tree(msgspec.Struct, frozen=True):
    """Each list has an entry for each node. A row goes left if it is at most the threshold."""

    feature: list[int]
    threshold: list[float]
    missing_goes_left: list[bool]
    left: list[int]
    right: list[int]
    value: list[float]

    def __post_init__(self) -> None:
        nodes = len(self.value)
        if not nodes or any(len(column) != nodes for column in msgspec.structs.astuple(self)):
            raise ValueError("a tree's lists differ in length")
        for node, children in enumerate(zip(self.left, self.right, strict=True)):
            # Children must come after their parent, so that every way down ends at a leaf.
            if children != (LEAF, LEAF) and not node < min(children) <= max(children) < nodes:
                raise ValueError("a tree's branch leads nowhere")

    def predict(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return the value of the leaf that each row reaches."""
        feature, threshold, missing_goes_left, left, right, value = map(
            np.asarray, msgspec.structs.astuple(self)
        )
        node = np.zeros(len(rows), dtype=int)
        while (moving := np.flatnonzero(left[node] != LEAF)).size:
            at = node[moving]
            x = rows[moving, feature[at]]
            goes_left = np.where(np.isnan(x), missing_goes_left[at], x <= threshold[at])
            node[moving] = np.where(goes_left, left[at], right[at])
        return value[node]


class Trees(msgspec.Struct, frozen=True):
    """A two-class decision tree, forest, AdaBoost, gradient boosting or XGBoost model."""

    trees: list[Tree]
    weights: list[float]
    n_features: int
    combine: Literal["sum", "logistic"]
    bias: float = 0.0

    def __post_init__(self) -> None:
        if not self.trees or len(self.weights) != len(self.trees):
            raise ValueError("each tree needs one weight")
        if not all(0 <= column < self.n_features for t in self.trees for column in t.feature):
            raise ValueError("a tree reads a feature that the model lacks")

    @classmethod
    def of(cls, fitted: Any) -> "Trees":
        """Copy the trees out of a fitted classifier."""
        n_features = int(fitted.n_features_in_)
        zero = np.zeros((1, n_features), dtype=np.float32)

        def boosted(trees: list[Tree], rate: float, logit_at_zero: float) -> "Trees":
            # Boosting starts from a constant, which is whatever the trees leave unexplained.
            bias = logit_at_zero - rate * sum(tree.predict(zero)[0] for tree in trees)
            return cls(trees, [float(rate)] * len(trees), n_features, "logistic", float(bias))

        if hasattr(fitted, "get_booster"):
            model = json.loads(fitted.get_booster().save_raw("json"))["learner"]["gradient_booster"]
            trees = [_of_xgboost(tree) for tree in model["model"]["trees"]]
            return boosted(trees, 1, fitted.predict(zero, output_margin=True)[0])
        trees = [_of_sklearn(tree) for tree in np.ravel(getattr(fitted, "estimators_", [fitted]))]
        if hasattr(fitted, "estimator_weights_"):  # AdaBoost: each tree casts a vote of -2 or 2
            shares = fitted.estimator_weights_[: len(trees)] / fitted.estimator_weights_.sum()
            for tree in trees:
                tree.value[:] = [2.0 if share > 0.5 else -2.0 for share in tree.value]
            return cls(trees, shares.tolist(), n_features, "logistic")
        if hasattr(fitted, "learning_rate"):
            return boosted(trees, fitted.learning_rate, fitted.decision_function(zero)[0])
        return cls(trees, [1 / len(trees)] * len(trees), n_features, "sum")

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the probability of class 1 for each row of features."""
        rows = np.asarray(X, dtype=np.float32)  # both libraries compare them at this precision
        total = self.bias + np.asarray(self.weights) @ [tree.predict(rows) for tree in self.trees]
        return expit(total) if self.combine == "logistic" else total


def _of_sklearn(fitted: Any) -> Tree:
    nodes = fitted.tree_
    return Tree(
        feature=nodes.feature.clip(0).tolist(),
        # A split of missing from present values lies at infinity, which JSON cannot hold.
        threshold=np.nan_to_num(nodes.threshold).tolist(),
        missing_goes_left=nodes.missing_go_to_left.astype(bool).tolist(),
        left=nodes.children_left.tolist(),
        right=nodes.children_right.tolist(),
        value=nodes.value[:, 0, -1].tolist(),
    )


def _of_xgboost(nodes: dict[str, Any]) -> Tree:
    """XGBoost goes left only below its threshold, and keeps a leaf's value in the same list."""
    conditions = np.array(nodes["split_conditions"], dtype=np.float32)
    return Tree(
        feature=nodes["split_indices"],
        threshold=np.nextafter(conditions, np.float32(-np.inf)).tolist(),
        missing_goes_left=[bool(flag) for flag in nodes["default_left"]],
        left=nodes["left_children"],
        right=nodes["right_children"],
        value=conditions.tolist(),
    )
