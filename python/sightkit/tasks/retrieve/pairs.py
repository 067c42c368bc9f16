"""Matching two images."""

from functools import partial
from typing import Any

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_share
from sightkit._base.parallel import map_items
from sightkit._base.rows import Ids, Rows, check_same_width
from sightkit.features.local import Extractor, LocalFeatures
from sightkit.tasks.retrieve.keypoints import UNPLACED, check_extractor, find_keypoints
from sightkit.tasks.retrieve.match import (
    BELIEVED,
    Match,
    as_match,
    check_min_score,
    fit_options,
    score_of,
)

_ATTEMPTS, _REFINEMENTS = 8, 16


def match_images(
    a: Any,
    b: Any,
    *,
    model: str = "homography",
    features: Extractor | str = "auto",
    ratio: float = 0.8,
    mutual: bool = True,
    tolerance: float = 0.003,
    min_score: float | None = BELIEVED,
) -> Match:
    """Find the map from `a` to `b`. If there is none to believe, `homography` is None.

    Parameters
    ----------
    a, b : image or LocalFeatures
    model : "homography", "affine" or "similarity"
    features : extractor
        "auto" is `KeypointSIFT()`.
    ratio : float
        A descriptor's nearest in `b` must be nearer than this times the second nearest (Lowe 2004).
    mutual : bool
        The descriptor must also be the nearest in `a` to that one.
    tolerance : float
        How far an inlier may lie off the map, as a share of an image's longer side.
    min_score : float or None
        None gives the best map, however weak.
    """
    options = fit_options(model, tolerance, _ATTEMPTS, _REFINEMENTS)
    least = check_min_score(min_score)
    ratio = check_share(ratio, "ratio", above=True)
    find = partial(find_keypoints, check_extractor(features))
    if isinstance(a, LocalFeatures) or isinstance(b, LocalFeatures):
        first, second = find(a), find(b)
    else:
        first, second = map_items(find, [a, b], "Finding keypoints")
    if UNPLACED in (first.size, second.size):
        raise ValueError(
            "matching needs positions: give LocalFeatures(descriptors, xy, image_size)"
        )
    here, there = pair_descriptors(first.descriptors, second.descriptors, ratio, bool(mutual))
    fit = _native.core.fit_map(
        first.frames[here], second.frames[there], first.size, second.size, options
    )
    if score_of(fit) < least:
        return Match()
    return as_match(None, fit, np.array([0, 0, *first.size]), second.size)


def pair_descriptors(a: Rows, b: Rows, ratio: float, mutual: bool) -> tuple[Ids, Ids]:
    """The rows of each that pass the tests, the most distinct pair first."""
    if len(a) == 0 or len(b) < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    check_same_width(a, "the first image's descriptors", b, "the second's")
    index = _native.core.SearchIndex
    distances, nearest = index(b, a.dtype == np.uint8).top_k(a, 2, None, None)
    here = np.flatnonzero(distances[:, 0] < ratio * distances[:, 1])
    if mutual:
        here = here[index(a, b.dtype == np.uint8).nearest(b[nearest[here, 0]]) == here]
    here = here[np.argsort(distances[here, 0] / distances[here, 1], kind="stable")]
    return here, nearest[here, 0]
