"""Boxes, which are (x0, y0, x1, y1) on pixel edges from 0, and what a detector finds."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit import _native
from sightkit._base.rows import Doubles, Ids

_PAIRS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Detections:
    """What was found in one image, best first. Indexing picks some, as in `found[:3]`.

    Attributes
    ----------
    boxes : array, n × 4
        (x0, y0, x1, y1), in the pixels of the upright image.
    scores : array, n
        From 0 to 1.
    labels : array, n
    exemplars : array, n, or None
        From `ExemplarDetector`: the number of the training box that matched.
    parts : array, n × parts × 4, or None
        From `PartDetector`: the box of each part.
    masks : array of bool, n × H × W, or None
        From an `ExemplarDetector` that was given masks: the pixels of each object.
    """

    boxes: Doubles
    scores: Doubles
    labels: NDArray[Any]
    exemplars: Ids | None = None
    parts: Doubles | None = None
    masks: NDArray[np.bool_] | None = None

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if column is not None and not isinstance(column, np.ndarray):
                is_empty = name == "boxes" and not len(column)
                object.__setattr__(self, name, np.empty((0, 4)) if is_empty else np.asarray(column))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[which])
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: c[rows] for name, c in columns.items() if c is not None})


def check_boxes(boxes: ArrayLike, name: str) -> Doubles:
    """The boxes of one image, as n × 4. One box may stand alone, and there may be none."""
    try:
        corners = np.array(boxes, np.float64, ndmin=2, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be rows of four numbers, (x0, y0, x1, y1)") from None
    if corners.size == 0:
        return np.empty((0, 4))
    if corners.shape[1:] != (4,):
        raise ValueError(f"{name} must be n × 4, (x0, y0, x1, y1), not {corners.shape}")
    is_sound = np.isfinite(corners).all(axis=1) & (corners[:, :2] <= corners[:, 2:]).all(axis=1)
    if not is_sound.all():
        row = int(is_sound.argmin())
        raise ValueError(
            f"{name}, box {row}: {corners[row].tolist()} is inverted or not finite; "
            "a box is (x0, y0, x1, y1), not (x, y, width, height)"
        )
    return corners


def box_areas(boxes: Doubles) -> Doubles:
    areas: Doubles = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return areas


def box_intersections(a: Doubles, b: Doubles) -> Doubles:
    """The area that each of `a` shares with each of `b`."""
    return _shared_areas(a[:, None], b)


def box_iou(a: Doubles, b: Doubles) -> Doubles:
    """Of each of `a` with each of `b`."""
    return paired_iou(a[:, None], b)


def paired_iou(a: Doubles, b: Doubles) -> Doubles:
    """Intersection over union along the last axis; 0 where both are empty."""
    shared = _shared_areas(a, b)
    union = box_areas(a) + box_areas(b) - shared
    overlaps: Doubles = np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)
    return overlaps


def largest_over(
    measure: Callable[[Doubles, Doubles], Doubles], windows: Doubles, boxes: Doubles
) -> Doubles:
    """For each window, over the boxes. A crowded image has too many pairs to hold at once."""
    largest, windows = np.zeros(len(windows)), np.asfortranarray(windows)
    step = max(1, _PAIRS_AT_ONCE // (len(windows) or 1))
    for first in range(0, len(boxes), step):
        values = measure(boxes[first : first + step], windows)
        np.maximum(largest, values.max(axis=0), out=largest)
    return largest


def _shared_areas(a: Doubles, b: Doubles) -> Doubles:
    width, height = (
        (np.minimum(a[..., i + 2], b[..., i + 2]) - np.maximum(a[..., i], b[..., i])).clip(0)
        for i in (0, 1)
    )
    shared: Doubles = width * height
    return shared


def suppressors(
    boxes: Doubles,
    scores: Doubles,
    labels: NDArray[Any] | None,
    max_overlap: float,
    max_cover: float,
) -> Ids:
    """Greedy non-maximum suppression: for each box, the one that it gives way to, or itself.

    It gives way to a better one with its label that was kept, if their intersection is more than
    `max_overlap` of their union or more than `max_cover` of its own area.
    """
    order, owners = np.argsort(-scores, kind="stable"), np.empty(len(scores), np.int64)
    groups = [order] if labels is None else [order[labels[order] == n] for n in np.unique(labels)]
    for group in groups:
        owners[group] = group[_native.core.suppress(boxes.take(group, 0), max_overlap, max_cover)]
    return owners


def suppress(
    boxes: Doubles,
    scores: Doubles,
    labels: NDArray[Any] | None = None,
    max_overlap: float = 0.5,
    max_cover: float = 1.0,
) -> Ids:
    """The boxes that have no suppressor but themselves, best first."""
    owners = suppressors(boxes, scores, labels, max_overlap, max_cover)
    kept = np.flatnonzero(owners == np.arange(len(owners)))
    return kept[np.argsort(-scores[kept], kind="stable")]
