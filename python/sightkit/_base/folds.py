"""Folds for cross-validation that work with classes of any size."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.checks import check_names
from sightkit._base.rows import Ids

NO_FOLDS = "cross-validation needs a class with at least two samples"


def held_out_folds(
    labels: NDArray[Any],
    count: int,
    generator: np.random.Generator,
    groups: ArrayLike | None = None,
    enough: float = math.inf,
) -> list[Ids]:
    """Up to `count` disjoint sets of samples, with each class spread evenly over them.

    Samples with one name in `groups` stay together. A sample or group without which a class would
    have no training samples is in no fold. `labels` may be a matrix of samples × tags.
    Once the folds hold `enough` samples, no more are added.
    """
    classes = np.unique(labels if labels.ndim == 1 else [0] * len(labels), return_inverse=True)[1]
    units = np.arange(len(labels))
    if groups is not None:
        if np.shape(groups) != units.shape:
            raise ValueError(f"groups must name a group for each of {len(labels)} samples")
        check_names(groups, "group")
        units = np.unique(groups, return_inverse=True)[1]
    class_of_unit = np.zeros(units.max() + 1, np.int64)
    class_of_unit[units] = classes
    order = generator.permutation(len(class_of_unit))
    order = order[np.argsort(class_of_unit[order], kind="stable")]
    fold_of_unit = np.empty_like(order)
    fold_of_unit[order] = np.arange(len(order)) % count

    for fold in range(count):
        is_inside = fold_of_unit[units] == fold
        is_left = np.bincount(classes[~is_inside], minlength=classes.max() + 1) > 0
        fold_of_unit[units[is_inside & ~is_left[classes]]] = -1
    folds: list[Ids] = []
    for fold in range(count):
        members = np.flatnonzero(fold_of_unit[units] == fold)
        if len(members) and sum(map(len, folds)) < enough:
            folds.append(members)
    return folds
