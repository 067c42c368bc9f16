"""Scores of label maps. Pixels whose true label is 255 do not count."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

import numpy as np

from sightkit import _native
from sightkit._base.masks import VOID, LabelMap, check_label_map
from sightkit._base.rows import Doubles, Ids

_PIXELS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class SegmentationScores:
    """Over the pixels of all images together.

    Attributes
    ----------
    pixel_accuracy : float
    class_accuracy : float
        The mean of `accuracies` over the true classes.
    mean_iou : float
        The mean of `ious`, over the classes that are true or predicted somewhere.
    classes : array
        Those numbers. The next four follow them.
    pixels : array
        How many truly have each class.
    accuracies, ious : arrays
        The share of a class's pixels that were found, or NaN; its intersection over union.
    confusion : array, true × predicted
        A prediction of 255 is wrong, and in no column.
    """

    pixel_accuracy: float
    class_accuracy: float
    mean_iou: float
    classes: Ids
    pixels: Ids
    accuracies: Doubles
    ious: Doubles
    confusion: Ids

    @classmethod
    def of(cls, counts: Any) -> Self:
        """From the sum of `count_pixels`."""
        if not np.any(counts):
            raise ValueError('no true pixel has a label: there are none, or all are 255, "ignore"')
        classes = np.flatnonzero(counts.any(axis=1) | counts[:, :VOID].any(axis=0))
        confusion, pixels = counts[np.ix_(classes, classes)], counts[classes].sum(axis=1)
        right = confusion.diagonal()
        accuracies = right / np.where(pixels, pixels, np.nan)
        ious = right / (pixels + confusion.sum(axis=0) - right)
        overall = (right.sum() / pixels.sum(), np.nanmean(accuracies), ious.mean())
        accuracy, per_class, iou = map(float, overall)
        return cls(accuracy, per_class, iou, classes, pixels, accuracies, ious, confusion)

    def __repr__(self) -> str:
        return (
            f"SegmentationScores(pixel_accuracy={self.pixel_accuracy:.3f}, "
            f"class_accuracy={self.class_accuracy:.3f}, mean_iou={self.mean_iou:.3f})"
        )


def score_segmentation(truth: Iterable[Any], predicted: Iterable[Any]) -> SegmentationScores:
    """Each argument is one label map, or one for each image. They are read a few at a time."""
    counts: Any = 0
    pairs, held, total = [], 0, 0
    for image, pair in enumerate(zip_longest(_as_maps(truth), _as_maps(predicted))):
        if pair[0] is None or pair[1] is None:
            raise ValueError(f"image {image} lacks a true or a predicted label map")
        true = check_label_map(pair[0], f"the truth of image {image}")
        found = check_label_map(pair[1], f"the prediction of image {image}")
        if true.shape != found.shape:
            raise ValueError(
                f"image {image} has a truth of shape {true.shape} but a prediction of {found.shape}"
            )
        pairs.append((true.copy(), found.copy()))  # A generator may reuse its arrays.
        total += true.size
        if (held := held + true.size) >= _PIXELS_AT_ONCE:
            counts, pairs, held = counts + count_pixels(*pairs), [], 0
    scores = SegmentationScores.of(counts + count_pixels(*pairs))
    if scores.pixels.sum() < total:
        warn_if_only_background(scores)
    return scores


def warn_if_only_background(scores: SegmentationScores) -> None:
    """Against black and white masks, finding nothing would get a perfect score."""
    if not scores.classes[scores.pixels > 0].any():
        warnings.warn(
            'the truth has only the class 0, and 255 means "ignore": give masks of 0 and 255 as '
            "`mask > 0`, or through datasets.load_masks",
            stacklevel=3,
        )


def pixel_accuracy(truth: Iterable[Any], predicted: Iterable[Any]) -> float:
    """The share of the labelled pixels that are right."""
    return score_segmentation(truth, predicted).pixel_accuracy


def class_accuracy(truth: Iterable[Any], predicted: Iterable[Any]) -> float:
    """The mean, over the true classes, of the share of their pixels that are right."""
    return score_segmentation(truth, predicted).class_accuracy


def mean_iou(truth: Iterable[Any], predicted: Iterable[Any]) -> float:
    """The mean intersection over union of the classes that are true or predicted, as in VOC."""
    return score_segmentation(truth, predicted).mean_iou


def count_pixels(*pairs: tuple[LabelMap, LabelMap]) -> Ids:
    """255 true classes × 256 predicted ones, from pairs of a true and a predicted map."""
    truth, predicted = ([np.ascontiguousarray(pair[i]) for pair in pairs] for i in (0, 1))
    return _native.core.count_confusion(truth, predicted)[:VOID]


def _as_maps(maps: Any) -> Iterable[Any]:
    if getattr(maps, "shape", ())[2:] in [(3,), (4,)]:
        raise ValueError(
            f"an array of {maps.shape} looks like one colour-coded mask: read it with "
            "datasets.read_mask, or give several label maps in a list"
        )
    is_one = (
        np.ndim(maps[0]) == 1 if isinstance(maps, list | tuple) and maps else np.ndim(maps) == 2
    )
    return [maps] if is_one else maps
