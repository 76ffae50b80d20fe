"""The paper's baseline: tsfresh's features of each signal, weighed under an L1 penalty."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Lasso, LogisticRegression

from ethanose.impairment.study.tasks import Task
from ethanose.impairment.watch.features import window_features
from ethanose.impairment.watch.recipe import Recipe

STEPS_A_WINDOW = 4
_FURTHEST_Z = 6.0  # some features have tails so long that one window would decide a fit or a drive


def is_covered(share: float) -> bool:
    return share > 0.5


def encode(samples: np.ndarray) -> np.ndarray:
    return np.array(list(window_features(samples[np.isfinite(samples)]).values()))


def fit(
    inputs: Sequence[np.ndarray], target: np.ndarray, people: np.ndarray, task: Task, recipe: Recipe
) -> dict[str, np.ndarray]:
    features = np.ma.masked_invalid(np.hstack(inputs))
    centre, spread = features.mean(axis=0).filled(0), features.std(axis=0).filled(0)
    # A feature that differs only by rounding must not be blown up into a signal.
    model = {
        "centre": centre,
        "spread": np.where(spread > 1e-9 * abs(centre) + 1e-12, spread, np.inf),
    }
    X = _z_scores(model, inputs)
    if task.kind == "regression":
        # The classifier's balance of penalty and loss, for a target of unit spread.
        alpha = max(target.std(), 1e-6) / (recipe.lasso_c * len(X))
        fits = [Lasso(alpha, max_iter=10_000, tol=1e-3).fit(X, target)]
    else:
        classes = [1] if task.kind == "binary" else np.unique(target)
        fits = [_classifier(recipe).fit(X, target == k) for k in classes]
    weights = np.column_stack([one.coef_.ravel() for one in fits])
    return model | {"weights": weights, "intercepts": np.hstack([one.intercept_ for one in fits])}


def predict(
    model: Mapping[str, np.ndarray], inputs: Sequence[np.ndarray], task: Task, recipe: Recipe
) -> np.ndarray:
    sums = _z_scores(model, inputs) @ model["weights"] + model["intercepts"]
    if task.kind == "regression":
        return sums[:, 0].clip(min=0)
    shares = expit(sums)
    return shares[:, 0] if task.kind == "binary" else shares / shares.sum(axis=1, keepdims=True)


def _classifier(recipe: Recipe) -> LogisticRegression:
    return LogisticRegression(
        C=recipe.lasso_c,
        l1_ratio=1,
        solver="liblinear",
        class_weight="balanced",
        tol=1e-3,
        max_iter=1000,
        random_state=recipe.seed,
    )


def _z_scores(model: Mapping[str, np.ndarray], inputs: Sequence[np.ndarray]) -> np.ndarray:
    """A feature that a window does not define counts as average."""
    features = np.hstack(inputs)
    features = np.where(np.isfinite(features), features, model["centre"])
    return ((features - model["centre"]) / model["spread"]).clip(-_FURTHEST_Z, _FURTHEST_Z)
