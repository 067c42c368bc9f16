"""The generalised distance transform. cpp/sightkit/parts/strip.h describes the method."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit import _native
from sightkit.arrays.structures.maps import check_maps, check_reach, check_springs


def distance_transform(
    scores: ArrayLike, spring: ArrayLike, *, max_displacement: int | None = None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """For each place p, the best score that a spring can move to, and where that is.

    best[p] is the largest scores[q] - ax dx^2 - bx dx - ay dy^2 - by dy, where (dx, dy) = q - p.

    Parameters
    ----------
    scores : array, rows x columns, or with more axes in front for a stack
        -inf forbids a place. NaN and +inf are refused.
    spring : (ax, bx, ay, by), or an array of one for each map
        ax and ay are at least 0.
    max_displacement : int, optional
        The largest |dx| and |dy|.

    Returns
    -------
    best : array like `scores`
        float32 if they are, and else float64.
    argmax : int32 array, with one more axis of 2
        argmax[y, x] is q as (x, y). Of equals it is the first in reading order, and where `best`
        is -inf it is p.
    """
    maps = check_maps(scores, "scores")
    springs = check_springs(spring, maps.shape[:-2], "spring")
    return _native.core.distance_transform(maps, springs, check_reach(max_displacement))
