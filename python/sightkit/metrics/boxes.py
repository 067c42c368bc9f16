"""Scoring boxes: checks them, and gives their overlaps to the protocols."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.boxes import Detections, box_intersections, check_boxes
from sightkit._base.checks import check_names
from sightkit._base.rows import Doubles, Ids
from sightkit.metrics.matching import Block, Flags
from sightkit.metrics.protocols import DetectionScores, Found, Objects, score_overlaps

_BLOCK_ENTRIES = 1 << 18
_DECIMALS = 9


def score_detections(
    detections: Sequence[Detections],
    boxes: Sequence[ArrayLike],
    labels: Sequence[ArrayLike] | None = None,
    *,
    difficult: Sequence[ArrayLike] | None = None,
    crowd: Sequence[ArrayLike] | None = None,
    areas: Sequence[ArrayLike] | None = None,
    protocol: str = "coco",
    max_detections: int | None = None,
) -> DetectionScores:
    """Average precision, curves and kinds of error. docs/scoring.md has the rules.

    Parameters
    ----------
    detections : a `Detections` for each image
    boxes : for each image, objects × 4
        The truth, as (x0, y0, x1, y1).
    labels : for each image, a label for each object
        Without them, all objects and detections are of one class.
    difficult, crowd : for each image, a flag for each object
        A detection on such a box is neither a hit nor a miss.
    areas : for each image, a number for each object
        They tell COCO's small, medium and large objects apart. By default those of the boxes.
    protocol : "coco", "voc12" or "voc07"
    max_detections : int, optional
        Only this many of each image and class are scored. By default 100 for COCO, and all for VOC.
    """
    if isinstance(detections, Detections) or not all(isinstance(d, Detections) for d in detections):
        raise ValueError("detections must be a list with a Detections for each image")
    if len(detections) != len(boxes):
        raise ValueError(f"there are detections for {len(detections)} images, not {len(boxes)}")
    truth, n_true = _join_boxes(boxes, "boxes")
    guesses, n_found = _join_boxes([d.boxes for d in detections], "detections")
    scores = _join([d.scores for d in detections], n_found, "scores").astype(float)
    if np.isnan(scores).any():
        raise ValueError("the scores of the detections must not be NaN")
    if labels is None:
        names, classes = ["object"], np.zeros(len(truth) + len(guesses), np.int64)
    else:
        names, classes = _number_labels(
            _join(labels, n_true, "labels", object),
            _join([d.labels for d in detections], n_found, "the labels of the detections"),
        )
    true_areas, found_areas = _areas(truth), _areas(guesses)
    sizes = true_areas if areas is None else _join(areas, n_true, "areas").astype(float)
    if not (sizes >= 0).all():
        raise ValueError("areas must not be negative or NaN")
    is_difficult, is_crowd = (
        np.zeros(len(truth), bool) if flags is None else _join(flags, n_true, name).astype(bool)
        for flags, name in ((difficult, "difficult"), (crowd, "crowd"))
    )
    images = np.repeat(np.arange(len(boxes)), n_found)
    return score_overlaps(
        Found(images, classes[len(truth) :], found_areas, scores),
        Objects(classes[: len(truth)], sizes, is_difficult, is_crowd),
        _overlaps(guesses, found_areas, n_found, truth, true_areas, n_true, is_crowd),
        names,
        len(boxes),
        protocol,
        max_detections,
    )


def _join_boxes(boxes: Sequence[ArrayLike], name: str) -> tuple[Doubles, list[int]]:
    parts = [check_boxes(part, f"{name} of image {i}") for i, part in enumerate(boxes)]
    return np.concatenate([np.empty((0, 4)), *parts]), [len(part) for part in parts]


def _join(
    values: Sequence[ArrayLike], counts: list[int], name: str, dtype: Any = None
) -> NDArray[Any]:
    parts = [np.atleast_1d(np.asarray(part, dtype)) for part in values]
    if len(parts) != len(counts):
        raise ValueError(f"{name} are given for {len(parts)} images, not {len(counts)}")
    for image, (part, count) in enumerate(zip(parts, counts, strict=True)):
        if part.shape != (count,):
            raise ValueError(f"{name} of image {image}: shape {part.shape} for {count} boxes")
    return np.concatenate([part for part in parts if len(part)] or [np.empty(0)])


def _number_labels(truth: NDArray[Any], found: NDArray[Any]) -> tuple[list[Any], Ids]:
    labels = truth.tolist() + found.tolist()
    distinct = dict.fromkeys(labels)
    check_names(distinct, "label")
    names = np.array(sorted(distinct)).tolist()
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))


def _areas(boxes: Doubles) -> Doubles:
    """From the width and height as a file had them, where a short decimal fits the corners.

    (x + 32) − x may not be 32, and a last bit decides on which side of a bound a box falls.
    """
    sides = boxes[:, 2:] - boxes[:, :2]
    short = sides.round(_DECIMALS)
    areas: Doubles = np.where(boxes[:, :2] + short == boxes[:, 2:], short, sides).prod(axis=1)
    return areas


def _overlaps(
    found: Doubles,
    found_areas: Doubles,
    n_found: list[int],
    truth: Doubles,
    true_areas: Doubles,
    n_true: list[int],
    is_crowd: Flags,
) -> Iterator[Block]:
    first_found = first_true = 0
    for rows, columns in zip(n_found, n_true, strict=True):
        own, end = slice(first_true, first_true + columns), first_found + rows
        if columns:
            step = max(1, _BLOCK_ENTRIES // columns)
            for start in range(first_found, end, step):
                some = slice(start, min(end, start + step))
                shared, area = box_intersections(found[some], truth[own]), found_areas[some, None]
                whole = np.where(is_crowd[own], area, area + true_areas[own] - shared)
                yield start, first_true, np.divide(shared, whole, out=shared, where=whole > 0)
        first_found, first_true = end, own.stop
