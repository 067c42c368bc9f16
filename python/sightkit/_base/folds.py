"""Folds for cross-validation that work with classes of any size."""

import numpy as np

from sightkit._base.rows import Ids


def held_out_folds(labels: Ids, count: int, generator: np.random.Generator) -> list[Ids]:
    """Up to `count` disjoint sets of samples, with each class spread evenly over them.

    The only sample of a class is in none, so that every class remains outside every fold.
    """
    order = generator.permutation(len(labels))
    order = order[np.bincount(labels)[labels[order]] > 1]
    order = order[np.argsort(labels[order], kind="stable")]
    return [np.sort(order[fold::count]) for fold in range(min(count, len(order)))]
