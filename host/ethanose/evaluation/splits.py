"""Splits that hold out whole groups, since neighbouring windows are near copies."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethanose.errors import EthanoseError

Split = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Training rows and test rows. A list of them is a `cv` for scikit-learn."""


def group_folds(y: ArrayLike, groups: ArrayLike, n_folds: int = 5, seed: int = 0) -> list[Split]:
    """Deal the groups into folds, so that each class is spread evenly over them.

    There are never more folds than groups that hold the rarest class. With two classes, every
    training part and every test part therefore holds both.
    """
    if n_folds < 2:
        raise EthanoseError(f"{n_folds} folds leave nothing to hold out; ask for 2 or more")
    group_of_row, holds = _classes_held(y, groups)
    n_folds = min(n_folds, holds.sum(axis=0).min())
    shuffled = np.random.default_rng(seed).permutation(len(holds))
    # Groups of the first class, then mixed ones, then those of the last: dealt in this order,
    # the groups of a class land in consecutive folds.
    mean_class = holds @ np.arange(holds.shape[1]) / holds.sum(axis=1)
    dealt = shuffled[np.argsort(mean_class[shuffled], kind="stable")]
    fold_of_group = np.argsort(dealt) % n_folds
    if not all(holds[fold_of_group != fold].any(axis=0).all() for fold in range(n_folds)):
        raise EthanoseError("a class lies wholly within one fold; record it in more groups")
    return _splits(fold_of_group[group_of_row])


def leave_one_group_out(y: ArrayLike | None, groups: ArrayLike) -> list[Split]:
    """One split for each group, in sorted order. `y` is None for a regression."""
    if y is not None:
        return _splits(_classes_held(y, groups)[0])
    names, group_of_row = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise EthanoseError("holding a group out takes at least two groups; record another")
    return _splits(group_of_row)


def _classes_held(y: ArrayLike, groups: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each row's group number, and a (groups, classes) table of who holds what."""
    classes, class_of_row = np.unique(y, return_inverse=True)
    names, group_of_row = np.unique(groups, return_inverse=True)
    if len(classes) < 2:
        raise EthanoseError("the data holds only one class; add recordings of the other")
    holds = np.zeros((len(names), len(classes)), dtype=bool)
    holds[group_of_row, class_of_row] = True
    for label, holders in zip(classes, holds.T, strict=True):
        if holders.sum() < 2:
            raise EthanoseError(
                f"only the group '{names[holders][0]}' holds class {label}, so it cannot be "
                "held out; record each class in at least two groups"
            )
    return group_of_row, holds


def _splits(fold_of_row: NDArray[np.intp]) -> list[Split]:
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    ]
