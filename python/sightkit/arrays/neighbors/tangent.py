"""Tangent distance between small grey images (Simard, LeCun and Denker 1993).

The slightly shifted, turned, stretched and thickened copies of an image lie near a plane through
it. This is the distance between the planes of two images. Both are smoothed first, since a
derivative holds only for moves that are smaller than the blur.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

from sightkit._base.checks import check_whole
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Ids, Rows

_BLUR = 0.75
_QUERIES_AT_ONCE = 2
_RIDGE = 1e-4  # The cost of moving along the planes, without which nearly parallel ones would meet.


def check_shape(shape: object, width: int) -> tuple[int, int]:
    sides = [math.isqrt(width)] * 2 if shape is None else np.ravel(np.asarray(shape)).tolist()
    if (
        len(sides) != 2
        or math.prod(check_whole(side, "shape", 1) for side in sides) != width
        or min(sides) < 2
    ):
        raise ValueError(
            f"'tangent' needs rows that are grey images, and {width} values are not {sides}; "
            "give metric_params={'shape': (height, width)}"
        )
    return sides[0], sides[1]


def smooth(rows: Rows, shape: tuple[int, int]) -> Rows:
    images = gaussian_filter(
        rows.reshape(-1, *shape), _BLUR, output=np.float32, mode="nearest", axes=(1, 2)
    )
    return np.asarray(images).reshape(rows.shape)


def tangents(rows: Rows, shape: tuple[int, int]) -> Rows:
    """Images × 7 × pixels."""
    dy, dx = (np.gradient(rows.reshape(-1, *shape), axis=axis) for axis in (1, 2))
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) * side / max(shape) for side in shape)
    y = y[:, None]
    moves = [dx, dy, x * dx, y * dx, x * dy, y * dy, np.hypot(dx, dy)]
    return np.stack(moves, axis=1).reshape(len(rows), len(moves), -1)


def rerank(
    rows: Rows, queries: Rows, candidates: Ids, k: int, shape: tuple[int, int]
) -> tuple[Doubles, Ids]:
    """The k nearest of each query's candidates. The rows and the queries are smoothed already."""

    def distances_from(first: int) -> Doubles:
        batch = slice(first, first + _QUERIES_AT_ONCE)
        near = rows[candidates[batch]]
        gaps, own = near - queries[batch, None], tangents(queries[batch], shape)[:, None]
        theirs = tangents(near.reshape(-1, near.shape[2]), shape).reshape(
            *near.shape[:2], *own.shape[2:]
        )
        planes = np.concatenate([np.broadcast_to(own, theirs.shape), theirs], axis=2)
        along, gram = (planes @ gaps[..., None]).astype(float), (planes @ planes.mT).astype(float)
        gram += (_RIDGE * np.einsum("...ii", gram)[..., None, None] + 1e-30) * np.eye(gram.shape[2])
        explained = (along * np.linalg.solve(gram, along)).sum(axis=(2, 3))
        return np.asarray(np.sqrt(np.maximum(np.vecdot(gaps, gaps) - explained, 0)), float)

    starts = range(0, len(queries), _QUERIES_AT_ONCE)
    distances = np.concatenate(list(map_items(distances_from, starts, "Tangent distances")))
    order = np.lexsort((candidates, distances))[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(candidates, order, 1)
