"""Which keypoint each one becomes when an image is flipped left to right."""

import warnings
from typing import Any

import numpy as np

from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.structures.spanning_tree import check_pairs
from sightkit.metrics.keypoints import extents

_QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]
_MOST_POSES = 300
_ALIKE = 1.3  # Flipped poses may lie this many times as far from the given ones as those do.
_CLEARLY = 1.15


def flip_order(keypoints: Doubles, pairs: Any) -> Ids | None:
    """From a user's `flip_pairs`. None means that the images must not be flipped."""
    if pairs is None:
        return None
    if isinstance(pairs, str) and pairs == "auto":
        return _infer(keypoints[:_MOST_POSES])
    return swaps(pairs, keypoints.shape[1])


def swaps(pairs: Any, count: int) -> Ids:
    order, given = np.arange(count), check_pairs(pairs, count, "flip_pairs")
    if len(np.unique(given)) < 2 * len(given):
        raise ValueError("flip_pairs must not name a keypoint twice")
    for left, right in given:
        order[[left, right]] = right, left
    return order


def _infer(keypoints: Doubles) -> Ids | None:
    """The pairs under which flipped poses look like the given ones.

    An object that faces both ways may have none. If neither pairing nor not pairing fits, or both
    do, a flipped image could get wrong labels.
    """
    if len(keypoints) < 2:
        return None
    poses = keypoints - np.nanmean(keypoints, axis=1, keepdims=True)
    poses /= extents(keypoints)[:, None, None]
    flipped = poses * [-1, 1]
    paired, same = _pair_up(poses, flipped), np.arange(poses.shape[1])
    usual = _distance(poses, poses)
    with_pairs, without = _distance(flipped[:, paired], poses), _distance(flipped, poses)
    if min(with_pairs, without) > _ALIKE * usual:
        return None
    if _CLEARLY * with_pairs < without:
        return paired
    return same if _CLEARLY * without < with_pairs or (paired == same).all() else None


def _pair_up(poses: Doubles, flipped: Doubles) -> Ids:
    """Greedily, by how alike the places of one keypoint and the flipped ones of another are."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of NaN alone.
        given, turned = (np.nanquantile(own, _QUANTILES, axis=0) for own in (poses, flipped))
    costs = np.nan_to_num(np.abs(given[:, :, None] - turned[:, None]).sum(axis=(0, 3)), nan=np.inf)
    order = np.full(len(costs), -1)
    for place in np.argsort(costs, axis=None, kind="stable"):
        one, other = divmod(place, len(costs))
        if order[one] < 0 and order[other] < 0:
            order[[one, other]] = other, one
    return order


def _distance(poses: Doubles, others: Doubles) -> float:
    """The median distance from a pose to the nearest of the others that is not its own."""
    nearest = []
    for number, pose in enumerate(poses):
        gaps = np.linalg.norm(np.delete(others, number, 0) - pose, axis=2)
        counts = np.isfinite(gaps).sum(axis=1)
        is_comparable = counts >= max(counts.max() / 2, 1)
        means = np.nansum(gaps, axis=1)[is_comparable] / counts[is_comparable]
        nearest.append(means.min(initial=np.inf))
    return float(np.median(nearest))
