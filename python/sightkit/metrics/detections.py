"""Detections and objects of any shape, checked and joined into the tables of the protocols."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.boxes import Detections
from sightkit._base.checks import check_names
from sightkit._base.rows import Doubles, Ids
from sightkit.metrics.matching import Block
from sightkit.metrics.protocols import DetectionScores, Found, Objects, score_overlaps

# For an image and some of its detections: the area that each shares with each of its objects.
Intersections = Callable[[int, slice], Doubles]

_BLOCK_ENTRIES = 1 << 18


def check_detections(detections: Sequence[Detections], images: int) -> None:
    if isinstance(detections, Detections) or not all(isinstance(d, Detections) for d in detections):
        raise ValueError("detections must be a list with a Detections for each image")
    if len(detections) != images:
        raise ValueError(f"there are detections for {len(detections)} images, not {images}")


class Tables:
    """Every argument has an entry for each image."""

    def __init__(
        self,
        detections: Sequence[Detections],
        labels: Sequence[ArrayLike] | None,
        found_areas: list[Doubles],
        true_areas: list[Doubles],
        difficult: Sequence[ArrayLike] | None,
        crowd: Sequence[ArrayLike] | None,
    ) -> None:
        n_found, n_true = self._counts = list(map(len, found_areas)), list(map(len, true_areas))
        scores = _join([d.scores for d in detections], n_found, "scores").astype(float)
        if np.isnan(scores).any():
            raise ValueError("the scores of the detections must not be NaN")
        total = sum(n_true)
        if labels is None:
            self._names, classes = ["object"], np.zeros(total + len(scores), np.int64)
        else:
            self._names, classes = _number_labels(
                _join(labels, n_true, "labels", object),
                _join([d.labels for d in detections], n_found, "the labels of the detections"),
            )
        is_difficult, is_crowd = (
            np.zeros(total, bool) if flags is None else _join(flags, n_true, name).astype(bool)
            for flags, name in ((difficult, "difficult"), (crowd, "crowd"))
        )
        found, true = (np.concatenate([np.empty(0), *own]) for own in (found_areas, true_areas))
        images = np.repeat(np.arange(len(n_found)), n_found)
        self._found = Found(images, classes[total:], found, scores)
        self._objects = Objects(classes[:total], true, is_difficult, is_crowd)

    def score(
        self,
        intersections: Intersections,
        areas: Sequence[ArrayLike] | None,
        protocol: str,
        max_detections: int | None,
    ) -> DetectionScores:
        """`areas` take the place of the objects' own in telling small from large."""
        objects, n_true = self._objects, self._counts[1]
        if areas is not None:
            objects = objects._replace(areas=_join(areas, n_true, "areas").astype(float))
        if not (objects.areas >= 0).all():
            raise ValueError("areas must not be negative or NaN")
        blocks = self._overlaps(intersections)
        return score_overlaps(
            self._found, objects, blocks, self._names, len(n_true), protocol, max_detections
        )

    def _overlaps(self, intersections: Intersections) -> Iterator[Block]:
        first_found = first_true = 0
        for image, (rows, columns) in enumerate(zip(*self._counts, strict=True)):
            own = slice(first_true, first_true + columns)
            step = _BLOCK_ENTRIES // (columns or 1) + 1
            for start in range(0, rows if columns else 0, step):
                shared = intersections(image, slice(start, start + step))
                first = first_found + start
                area = self._found.areas[first : first + len(shared), None]
                union = area + self._objects.areas[own] - shared
                whole = np.where(self._objects.crowd[own], area, union)
                yield first, first_true, np.divide(shared, whole, out=shared, where=whole > 0)
            first_found, first_true = first_found + rows, own.stop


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
    if len(truth) and len(found) and set(labels[: len(truth)]).isdisjoint(labels[len(truth) :]):
        warnings.warn(
            f"no detection has the label of any object: {labels[-1]!r} is not like {labels[0]!r}",
            stacklevel=4,
        )
    names = np.array(sorted(distinct)).tolist()
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
