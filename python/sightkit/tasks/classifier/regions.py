"""Boxes from anywhere as windows: cut out, scored by a classifier, and suppressed."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit import _native
from sightkit._base.boxes import Detections, check_boxes, suppress
from sightkit._base.checks import check_number
from sightkit._base.parallel import Portable, groups_for_cluster, map_items
from sightkit._base.progress import stage
from sightkit._base.rows import Doubles
from sightkit.io.images import Images, ImageSource, Pixels, check_images, read_image

# Crops of several images are scored together, until there are this many or they hold this much.
_CROPS_AT_ONCE, _BYTES_AT_ONCE = 1024, 1 << 26
_IMAGES_FOR_WORKER = 8


class _Regions(NamedTuple):
    """The boxes of one image, clipped to it, and a view of the pixels of each."""

    boxes: Doubles
    is_inside: NDArray[np.bool_]
    crops: list[Pixels]
    held_bytes: int


def crop_regions(
    images: Images, boxes: Iterable[ArrayLike], max_side: int | None = None
) -> list[Pixels]:
    """The pixels of every box, image after image, as `ImageClassifier.score_regions` sees them.

    Corners are rounded and clipped to the image. A crop has at least one pixel: a box that lies
    wholly outside its image gets the nearest ones, and a warning.

    Parameters
    ----------
    images : sequence of images
    boxes : for each image, an array of n × 4
        (x0, y0, x1, y1). An image may have none.
    max_side : int, optional
        Shrink larger crops until their longer side is this long, to save memory.
    """

    def copy(job: tuple[ImageSource, Doubles]) -> tuple[list[Pixels], NDArray[np.bool_]]:
        regions = _cut(job)
        crops = (
            [crop.copy() for crop in regions.crops]
            if max_side is None
            else [read_image(crop.copy(), max_side) for crop in regions.crops]
        )
        return crops, regions.is_inside

    jobs = _check_jobs(images, boxes)
    copies = list(map_items(copy, jobs, "Cropping"))
    outside = [(i, row) for i, (_, inside) in enumerate(copies) for row in np.flatnonzero(~inside)]
    if outside:
        first, row = outside[0]
        warnings.warn(
            f"{len(outside):,} of the boxes lie wholly outside their images, and got the nearest "
            f"pixels; the first is {_name(jobs[first][0], first)}, box {row}",
            stacklevel=2,
        )
    return [crop for crops, _ in copies for crop in crops]


def scored_regions(
    probabilities: Callable[[list[Pixels]], Doubles],
    classes: int,
    images: Images,
    boxes: Iterable[ArrayLike],
) -> Iterator[tuple[_Regions, Doubles]]:
    """For each image, its regions and their scores, boxes × classes. Those outside it score 0."""
    jobs = _check_jobs(images, boxes)
    if not (groups := groups_for_cluster(jobs, _IMAGES_FOR_WORKER)):
        return _scored(probabilities, classes, jobs)

    def score(group: Sequence[tuple[ImageSource, Doubles]]) -> list[tuple[_Regions, Doubles]]:
        scored = _scored(probabilities, classes, group)
        return [(regions._replace(crops=[]), scores) for regions, scores in scored]

    return chain.from_iterable(map_items(Portable(lambda: score), groups, "Scoring regions"))


def _scored(
    probabilities: Callable[[list[Pixels]], Doubles],
    classes: int,
    jobs: Sequence[tuple[ImageSource, Doubles]],
) -> Iterator[tuple[_Regions, Doubles]]:
    with stage("Scoring regions", len(jobs)) as advance:
        for group in _groups(jobs):
            is_inside = np.concatenate([regions.is_inside for regions in group])
            scores = np.zeros((len(is_inside), classes))
            if is_inside.any():
                crops = [crop for regions in group for crop in regions.crops]
                scores[is_inside] = probabilities([crops[i] for i in np.flatnonzero(is_inside)])
            ends = np.cumsum([len(regions.boxes) for regions in group])
            yield from zip(group, np.split(scores, ends[:-1]), strict=True)
            advance(len(group))


def best_regions(
    scored: Iterable[tuple[_Regions, Doubles]],
    classes: NDArray[Any],
    background: Any,
    min_score: float | None,
    max_overlap: float,
) -> list[Detections]:
    """Each class but the background is cut at `min_score`, and suppressed by itself."""
    least = 0.0 if min_score is None else check_number(min_score, "min_score", 0)
    max_overlap = check_number(max_overlap, "max_overlap", 0)
    names = classes.tolist()
    if background is not None and (np.ndim(background) or background not in names):
        raise ValueError(f"background must be one of the classes {names}, not {background!r}")
    is_object = np.array([name != background for name in names])
    results = []
    for regions, scores in scored:
        rows, columns = np.nonzero((scores >= least) & is_object & regions.is_inside[:, None])
        found = Detections(regions.boxes[rows], scores[rows, columns], classes[columns])
        results.append(found[suppress(found.boxes, found.scores, columns, max_overlap)])
    return results


def _check_jobs(images: Images, boxes: Iterable[ArrayLike]) -> list[tuple[ImageSource, Doubles]]:
    items = check_images(images)
    each = list(boxes) if isinstance(boxes, Iterable) else []
    if len(each) != len(items):
        raise ValueError(
            f"boxes must hold an array of n × 4 for each of the {len(items):,} images, "
            f"but it has {len(each):,} entries"
        )
    return [
        (image, check_boxes(corners, _name(image, i)))
        for i, (image, corners) in enumerate(zip(items, each, strict=True))
    ]


def _name(image: ImageSource, position: int) -> str:
    file = f" ({os.fspath(image)})" if isinstance(image, str | os.PathLike) else ""
    return f"boxes[{position}]{file}"


def _groups(jobs: Sequence[tuple[ImageSource, Doubles]]) -> Iterator[list[_Regions]]:
    """Only an image for each thread is decoded ahead, since its views keep all of it in memory."""
    step, group = _native.core.num_threads(), list[_Regions]()
    crops = held_bytes = 0
    for first in range(0, len(jobs), step):
        for regions in map_items(_cut, jobs[first : first + step], "Reading images"):
            group.append(regions)
            crops, held_bytes = crops + len(regions.crops), held_bytes + regions.held_bytes
        if crops >= _CROPS_AT_ONCE or held_bytes >= _BYTES_AT_ONCE or first + step >= len(jobs):
            yield group
            group, crops, held_bytes = [], 0, 0


def _cut(job: tuple[ImageSource, Doubles]) -> _Regions:
    image, boxes = job
    if not len(boxes):
        return _Regions(boxes, np.empty(0, bool), [], 0)
    pixels = read_image(image).view()
    pixels.flags.writeable = False  # The crops share them, and they may be the user's.
    size = np.array(pixels.shape[1::-1])
    is_inside = np.logical_and.reduce((boxes[:, :2] < size) & (boxes[:, 2:] > 0), axis=1)
    clipped = boxes.clip(0, np.tile(size, 2))
    edges = np.floor(clipped + 0.5).astype(np.int64)
    edges[:, :2] = np.minimum(edges[:, :2], size - 1)
    edges[:, 2:] = np.maximum(edges[:, 2:], edges[:, :2] + 1)
    crops = [pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in edges.tolist()]
    return _Regions(clipped, is_inside, crops, pixels.nbytes)
