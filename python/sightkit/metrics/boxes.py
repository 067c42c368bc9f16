"""Scoring boxes: checks them, and gives their overlaps to the protocols."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.boxes import Detections, box_intersections, check_boxes
from sightkit._base.rows import Doubles
from sightkit.metrics.detections import Tables, check_detections
from sightkit.metrics.protocols import DetectionScores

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
    check_detections(detections, len(boxes))
    truth, true_areas = _check_each(boxes, "boxes")
    guesses, found_areas = _check_each([d.boxes for d in detections], "detections")
    return Tables(detections, labels, found_areas, true_areas, difficult, crowd).score(
        lambda image, rows: box_intersections(guesses[image][rows], truth[image]),
        areas,
        protocol,
        max_detections,
    )


def _check_each(boxes: Sequence[ArrayLike], name: str) -> tuple[list[Doubles], list[Doubles]]:
    """The boxes of each image, and their areas."""
    parts = [check_boxes(part, f"{name} of image {i}") for i, part in enumerate(boxes)]
    areas = _areas(np.concatenate([np.empty((0, 4)), *parts]))
    return parts, [areas[a:b] for a, b in pairwise([0, *accumulate(map(len, parts))])]


def _areas(boxes: Doubles) -> Doubles:
    """From the width and height as a file had them, where a short decimal fits the corners.

    (x + 32) − x may not be 32, and a last bit decides on which side of a bound a box falls.
    """
    sides = boxes[:, 2:] - boxes[:, :2]
    short = sides.round(_DECIMALS)
    areas: Doubles = np.where(boxes[:, :2] + short == boxes[:, 2:], short, sides).prod(axis=1)
    return areas
