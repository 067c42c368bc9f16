"""Scoring the masks of objects: their overlaps go to the protocols that score boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.boxes import Detections
from sightkit._base.masks import Masks, check_object_masks
from sightkit._base.rows import Doubles
from sightkit.metrics.detections import Tables, check_detections
from sightkit.metrics.protocols import DetectionScores


def score_masks(
    detections: Sequence[Detections],
    masks: Sequence[ArrayLike],
    labels: Sequence[ArrayLike] | None = None,
    *,
    void: Sequence[ArrayLike] | None = None,
    difficult: Sequence[ArrayLike] | None = None,
    crowd: Sequence[ArrayLike] | None = None,
    protocol: str = "coco",
    max_detections: int | None = None,
) -> DetectionScores:
    """As `score_detections`, with overlaps and areas counted in pixels.

    Parameters
    ----------
    detections : a `Detections` with `masks` for each image
    masks : for each image, objects × H × W
        The truth.
    void : for each image, H × W of bool
        Pixels that belong to neither an intersection nor a union.
    labels, difficult, crowd, protocol, max_detections
        As in `score_detections`.
    """
    check_detections(detections, len(masks))
    void = None if void is None else list(void)  # pandas would index by name.
    if void is not None and len(void) != len(masks):
        raise ValueError(f"void is given for {len(void)} images, not {len(masks)}")
    shared, found_areas, true_areas = [], [], []
    for image, (found, given) in enumerate(zip(detections, masks, strict=True)):
        if found.masks is None and len(found):
            raise ValueError(f"the detections of image {image} have no masks; fit with masks=")
        sides = [
            check_object_masks([] if own is None else own, f"the {side} masks of image {image}")
            for side, own in (("found", found.masks), ("true", given))
        ]
        counted = None if void is None else ~np.asarray(void[image], bool)
        shapes = {own.shape[1:] for own in sides if len(own)}
        if len(shapes := shapes if counted is None else shapes | {counted.shape}) > 1:
            raise ValueError(f"the masks of image {image} differ in shape: {sorted(shapes)}")
        guesses, truth = (_packed(own, counted) for own in sides)
        found_areas.append(_count(guesses))
        true_areas.append(_count(truth))
        shared.append(np.zeros((len(guesses), len(truth))))
        for column, bits in enumerate(truth if len(guesses) else ()):
            shared[-1][:, column] = _count(guesses & bits)
    tables = Tables(detections, labels, found_areas, true_areas, difficult, crowd)
    return tables.score(lambda image, rows: shared[image][rows], None, protocol, max_detections)


def _packed(masks: Masks, counted: Any) -> NDArray[np.uint8]:
    if not len(masks):
        return np.empty((0, 0), np.uint8)
    bits = np.packbits(masks.reshape(len(masks), -1), axis=1)
    return bits if counted is None else bits & np.packbits(counted)


def _count(bits: NDArray[np.uint8]) -> Doubles:
    areas: Doubles = np.bitwise_count(bits).sum(axis=1).astype(float)
    return areas
