"""Tables for the tests of the feature search."""

import numpy as np


def blobs(rows=200, columns=8, separation=1.5, classes=2, seed=0):
    """Every column tells the classes apart, some better than others."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return rng.normal(size=(rows, columns)) + separation * y[:, None] * rng.random(columns), y


def planted(rows=180, columns=20, seed=0):
    """The class is whether columns 3 and 11 have the same sign: neither says anything alone."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    X[:, [3, 11]] += np.sign(X[:, [3, 11]]) / 2
    return X, X[:, 3] * X[:, 11] > 0
