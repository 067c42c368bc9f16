"""The shapes of windows and the sizes to search, from the training boxes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sightkit._base.rows import Doubles, Ids
from sightkit.tasks.detect.scenes import Scene
from sightkit.tasks.scanning.template import CHANNELS, Template

SMALLEST_SIZE = 8  # Of a box's longer side, in pixels.

_SMALLEST_PERCENTILE = 5
_CELLS = (25, 60)  # The least and the most in a box.
_PIXELS_PER_CELL = 6.0  # That a small object should bring.
_CONTEXT = 1.0  # Cells on each side of the box.
_MOST_ELONGATED = 10
_MOST_ASPECTS = 3
_LEAST_BOXES = 8  # For an aspect of their own.
_ASPECT_TOLERANCE, _SHARE_WITHIN = 1.4, 0.9


def sides_of(boxes: Doubles) -> Doubles:
    return boxes[:, 2:] - boxes[:, :2]


def is_usable(boxes: Doubles) -> NDArray[np.bool_]:
    short, long = np.sort(sides_of(boxes)).T
    usable: NDArray[np.bool_] = (long >= SMALLEST_SIZE) & (long <= 2 * _MOST_ELONGATED * short)
    return usable


def least_sizes(scenes: Sequence[Scene], classes: int) -> Doubles:
    """For each class, the longer side of a box to search down to."""
    boxes = np.concatenate([scene.boxes for scene in scenes])
    sizes = sides_of(boxes[is_usable(boxes)]).max(axis=1)
    owners = np.concatenate([scene.classes for scene in scenes])[is_usable(boxes)]
    least = np.full(classes, float(SMALLEST_SIZE))
    for own in np.unique(owners):
        least[own] = np.percentile(sizes[owners == own], _SMALLEST_PERCENTILE)
    return least


def least_cells(templates: Sequence[Template], sizes: Doubles) -> Doubles:
    """The cells, in pixels, at which the longer side of each template's box has its size."""
    cells: Doubles = sizes / np.array([template.box.max() for template in templates])
    return cells


def log_aspects(boxes: Doubles) -> Doubles:
    sides = sides_of(boxes)
    ratios: Doubles = (sides[:, 0] / sides[:, 1]).clip(1 / _MOST_ELONGATED, _MOST_ELONGATED)
    return np.log(ratios)


def group_aspects(boxes: Doubles, count: int | None) -> tuple[Doubles, Ids]:
    """Equally large groups: the logarithm of each one's width over height, and each box's group.

    Without a count, they are the fewest that fit nearly all boxes.
    """
    aspects = log_aspects(boxes)
    ranks = np.argsort(np.argsort(aspects, kind="stable"))
    most = min(count or min(_MOST_ASPECTS, len(boxes) // _LEAST_BOXES), len(boxes))
    for size in range(most if count else 1, max(most, 1) + 1):
        groups = ranks * size // len(boxes)
        centres = np.array([np.median(aspects[groups == group]) for group in range(size)])
        misfits = np.abs(aspects[:, None] - centres).min(axis=1)
        if np.mean(misfits <= math.log(_ASPECT_TOLERANCE)) >= _SHARE_WITHIN:
            break
    return centres, groups


def box_cells(boxes: Doubles) -> float:
    """How many cells cover an object: as many as the small ones have detail for."""
    area = np.percentile(sides_of(boxes).prod(axis=1), _SMALLEST_PERCENTILE)
    return float(np.clip(area / _PIXELS_PER_CELL**2, *_CELLS))


def blank_window(log_aspect: float, cells: float) -> Template:
    box = math.sqrt(cells) * np.exp(np.array([log_aspect, -log_aspect]) / 2)
    width, height = size = np.rint(box + 2 * _CONTEXT).astype(int)
    across, down = ((size - box) / 2).clip(0).tolist()
    return Template.window(np.zeros((height, width, CHANNELS)), (across, down))
