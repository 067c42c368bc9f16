"""The percentage of correct keypoints, of Yang and Ramanan (2013)."""

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import check_number
from sightkit._base.rows import Doubles


def pck(truth: ArrayLike, predicted: ArrayLike, threshold: float = 0.1) -> float:
    """The share of the true joints that were found, or NaN if there are none.

    Both arrays are n × joints × 2, or joints × 2 for one instance. A joint is found within
    `threshold` times the longer side of the box around its instance's true joints. A true joint
    that is NaN does not count, and a predicted one that is NaN is wrong.
    """
    right, known = _count(truth, predicted, threshold)
    return float(right.sum() / known.sum()) if known.any() else float("nan")


def pck_per_joint(truth: ArrayLike, predicted: ArrayLike, threshold: float = 0.1) -> Doubles:
    """`pck` of each joint."""
    right, known = _count(truth, predicted, threshold)
    shares: Doubles = right / np.where(known, known, np.nan)
    return shares


def extents(keypoints: Doubles) -> Doubles:
    """The longer side of the box around each pose."""
    columns = np.ascontiguousarray(keypoints.T)  # NumPy is slow along short axes.
    sides: Doubles = (np.fmax.reduce(columns, 1) - np.fmin.reduce(columns, 1)).max(axis=0).T
    return sides


def _count(truth: ArrayLike, predicted: ArrayLike, threshold: float) -> tuple[Doubles, Doubles]:
    """For each joint, how often it is right and how often it is known."""
    threshold = check_number(threshold, "threshold", 0)
    true, found = (np.array(points, float, ndmin=3) for points in (truth, predicted))
    if true.shape[2:] != (2,) or not true.shape[1] or true.shape != found.shape:
        raise ValueError(
            f"truth and predicted must both be n × joints × 2, not {true.shape} and {found.shape}"
        )
    if np.isinf(true).any():
        raise ValueError("truth has an infinite value; a missing joint is NaN")
    known = ~np.isnan(true[..., 0] + true[..., 1])
    true[~known] = np.nan
    found -= true
    right = np.sqrt(found[..., 0] ** 2 + found[..., 1] ** 2) <= threshold * extents(true)[:, None]
    return right.sum(axis=0), known.sum(axis=0)
