"""Dividing rows into parts to train on and parts to test on.

Neighbouring windows of a recording are nearly copies of each other, and a model that was tested on
copies of its training rows would look better than it is. So a group is never divided.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethanose.errors import EthanoseError

Split = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The rows to train on and the rows to test on. scikit-learn takes a list of these as `cv`."""


def group_folds(y: ArrayLike, groups: ArrayLike, n_folds: int = 5, seed: int = 0) -> list[Split]:
    """Share the groups out among `n_folds` parts, called folds, and test on each in turn.

    Each class is spread evenly over the folds. There are never more folds than there are groups
    with the rarest class. With two classes, every training part and every test part therefore has
    both.
    """
    if n_folds < 2:
        raise EthanoseError(f"{n_folds} folds leave nothing to test on; ask for 2 or more")
    group_of_row, holds = _classes_held(y, groups)
    n_folds = min(n_folds, holds.sum(axis=0).min())
    shuffled = np.random.default_rng(seed).permutation(len(holds))
    # The groups are dealt out like cards: first those of the first class, then the mixed ones, and
    # then those of the last. The groups of one class therefore go to different folds.
    mean_class = holds @ np.arange(holds.shape[1]) / holds.sum(axis=1)
    dealt = shuffled[np.argsort(mean_class[shuffled], kind="stable")]
    fold_of_group = np.argsort(dealt) % n_folds
    if not all(holds[fold_of_group != fold].any(axis=0).all() for fold in range(n_folds)):
        raise EthanoseError("one class would be missing from training; record it in more groups")
    return _splits(fold_of_group[group_of_row])


def leave_one_group_out(y: ArrayLike | None, groups: ArrayLike) -> list[Split]:
    """Test on each group in turn, in sorted order. `y` is None if it has no classes."""
    if y is not None:
        return _splits(_classes_held(y, groups)[0])
    names, group_of_row = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise EthanoseError(
            "it takes at least two groups to train on one and test on another; record another"
        )
    return _splits(group_of_row)


def _classes_held(y: ArrayLike, groups: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the number of each row's group, and a table of which group has which class."""
    classes, class_of_row = np.unique(y, return_inverse=True)
    names, group_of_row = np.unique(groups, return_inverse=True)
    if len(classes) < 2:
        raise EthanoseError("the data holds only one class; add recordings of the other")
    holds = np.zeros((len(names), len(classes)), dtype=bool)
    holds[group_of_row, class_of_row] = True
    for label, holders in zip(classes, holds.T, strict=True):
        if holders.sum() < 2:
            raise EthanoseError(
                f"only the group '{names[holders][0]}' holds class {label}, so that class cannot "
                "be both learned and tested; record each class in at least two groups"
            )
    return group_of_row, holds


def _splits(fold_of_row: NDArray[np.intp]) -> list[Split]:
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    ]
