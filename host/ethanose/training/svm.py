"""Fits the SVM with scikit-learn, and writes it down as part of a model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ethanose.detection import Floats
from ethanose.detection.model import Svm


def svm_pipeline(
    columns: Sequence[int], kernel: str = "rbf", width: float = 1.0, cost: float = 1.0
) -> Pipeline:
    """`width` is the kernel's width in standard deviations, and `cost` is C. The paper uses 1."""
    chosen = ColumnTransformer([("scale", StandardScaler(), list(columns))])
    svc = SVC(C=cost, kernel=kernel, gamma=1 / len(columns) / width**2)
    return Pipeline([("chosen", chosen), ("svm", svc)])


def fit_svm(
    pipeline: Pipeline, table: Floats, alcohol: NDArray[np.bool_], names: Sequence[str]
) -> Svm:
    pipeline.fit(table, alcohol.astype(int))
    _, scaler, columns = pipeline["chosen"].transformers_[0]
    svc = pipeline["svm"]
    return Svm(
        features=tuple(names[column] for column in columns),
        mean=tuple(scaler.mean_.tolist()),
        scale=tuple(scaler.scale_.tolist()),
        gamma=svc.gamma,
        support_vectors=tuple(map(tuple, svc.support_vectors_.tolist())),
        weights=tuple(svc.dual_coef_[0].tolist()),
        intercept=float(svc.intercept_[0]),
    )
