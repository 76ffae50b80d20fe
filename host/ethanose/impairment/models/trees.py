"""Fitted tree ensembles as plain numbers, so that a model file needs no pickle."""

import json
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

LEAF = -1


class Tree(msgspec.Struct, frozen=True):
    """One entry a node. A row goes left where its feature is at most the threshold."""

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
            # Children after their parent: every descent ends.
            if children != (LEAF, LEAF) and not node < min(children) <= max(children) < nodes:
                raise ValueError("a tree's branch leads nowhere")

    def predict(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """The value of the leaf that each row reaches."""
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
    """A tree, forest, AdaBoost, gradient boosting or XGBoost model with its default loss."""

    trees: list[Tree]
    weights: list[float]
    n_features: int
    combine: Literal["sum", "logistic", "median"]
    bias: float = 0.0

    def __post_init__(self) -> None:
        if not self.trees or len(self.weights) != len(self.trees):
            raise ValueError("each tree needs one weight")
        if not all(0 <= column < self.n_features for t in self.trees for column in t.feature):
            raise ValueError("a tree reads a feature that the model lacks")

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Copy a fitted binary classifier or regressor."""
        from sklearn import ensemble  # scoring does without it, and starts a second sooner

        n_features, classifies = int(fitted.n_features_in_), hasattr(fitted, "classes_")
        if classifies and len(fitted.classes_) != 2:
            raise ValueError("only a classifier of two classes can be stored")
        if hasattr(fitted, "get_booster"):
            model = json.loads(fitted.get_booster().save_raw("json"))["learner"]["gradient_booster"]
            trees = [_of_xgboost(tree) for tree in model["model"]["trees"]]
            at_zero = fitted.predict(np.zeros((1, n_features)), output_margin=True)
            return cls._boosted(fitted, trees, 1.0, at_zero[0])
        trees = [_of_sklearn(tree) for tree in np.ravel(getattr(fitted, "estimators_", [fitted]))]
        match fitted:
            case ensemble.GradientBoostingClassifier() | ensemble.GradientBoostingRegressor():
                raw = fitted.decision_function if classifies else fitted.predict
                at_zero = raw(np.zeros((1, n_features)))
                return cls._boosted(fitted, trees, fitted.learning_rate, at_zero[0])
            case ensemble.AdaBoostRegressor():
                return cls(
                    trees, fitted.estimator_weights_[: len(trees)].tolist(), n_features, "median"
                )
            case ensemble.AdaBoostClassifier():  # SAMME: each tree casts a vote of -2 or 2
                shares = fitted.estimator_weights_[: len(trees)] / fitted.estimator_weights_.sum()
                votes = [
                    msgspec.structs.replace(t, value=[2.0 if v > 0.5 else -2.0 for v in t.value])
                    for t in trees
                ]
                return cls(votes, shares.tolist(), n_features, "logistic")
        return cls(trees, [1 / len(trees)] * len(trees), n_features, "sum")

    @classmethod
    def _boosted(cls, fitted: Any, trees: list[Tree], rate: float, raw_at_zero: float) -> Self:
        """The starting value is whatever the trees leave unexplained of one raw output."""
        n_features = int(fitted.n_features_in_)
        zero = np.zeros((1, n_features), dtype=np.float32)
        bias = float(raw_at_zero) - rate * sum(float(tree.predict(zero)[0]) for tree in trees)
        combine: Literal["sum", "logistic"] = "logistic" if hasattr(fitted, "classes_") else "sum"
        return cls(trees, [float(rate)] * len(trees), n_features, combine, float(bias))

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """For (rows, features): the probability of class 1, or the regression's value."""
        rows = np.asarray(X, dtype=np.float32)  # as both libraries compare them
        if rows.shape[1:] != (self.n_features,):
            raise ValueError(f"the trees take {self.n_features} features, not {rows.shape[1:]}")
        leaves = np.array([tree.predict(rows) for tree in self.trees])
        if self.combine == "median":
            return np.quantile(leaves, 0.5, axis=0, weights=self.weights, method="inverted_cdf")
        total = self.bias + np.asarray(self.weights) @ leaves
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
    """XGBoost goes left strictly below a condition, and keeps a leaf's value in its place."""
    conditions = np.array(nodes["split_conditions"], dtype=np.float32)
    return Tree(
        feature=nodes["split_indices"],
        threshold=np.nextafter(conditions, np.float32(-np.inf)).tolist(),
        missing_goes_left=[bool(flag) for flag in nodes["default_left"]],
        left=nodes["left_children"],
        right=nodes["right_children"],
        value=conditions.tolist(),
    )
