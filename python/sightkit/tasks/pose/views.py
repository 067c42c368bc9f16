"""More poses from few: each object turned, flipped and brought to one scale."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Pixels

_ENOUGH_VIEWS, _MOST_VIEWS = 1600, 24  # In all, and of one object.
_LARGEST_ANGLE = math.radians(20)
_STRETCH = 0.1  # The most, as a logarithm.
_MARGIN = 14  # Cells around the keypoints, from which the negatives come.


class View(NamedTuple):
    """A point p of the image is seen at `matrix @ p + shift`."""

    matrix: Doubles
    shift: Doubles
    size: Ids
    order: Ids  # Of the keypoints.

    def keypoints(self, given: Doubles) -> Doubles:
        return given[..., self.order, :] @ self.matrix.T + self.shift

    def render(self, image: Image.Image) -> Pixels:
        """Beyond its edges, the image's last pixels repeat."""
        inverse = np.linalg.inv(self.matrix)
        corners = (self.size * np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) - self.shift) @ inverse.T
        factor = max(1, int(np.linalg.det(inverse @ inverse) ** 0.25))
        low, high = np.floor(corners.min(axis=0)).astype(int), np.ceil(corners.max(axis=0))
        start, end = low.clip(0, np.subtract(image.size, 1)), np.minimum(high, image.size)
        part = np.asarray(image.reduce(factor, (*start, *np.maximum(end, start + 1).astype(int))))
        before = (start - low).clip(0) // factor + 2
        after = (high - end).astype(int) // factor + 2
        padding = [(before[1], after[1]), (before[0], after[0]), (0, 0)][: part.ndim]
        padded = Image.fromarray(np.pad(part, padding, "edge"))
        offset = (-inverse @ self.shift - start) / factor + before
        affine = np.column_stack([inverse / factor, offset]).ravel().tolist()
        size = tuple(self.size.tolist())
        return np.asarray(
            padded.transform(size, Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC)
        )


def make_views(
    keypoints: Doubles,
    zooms: Doubles,
    cell: float,
    flips: Ids | None,
    generator: np.random.Generator,
) -> list[list[View]]:
    """For each pose. Its first view is upright, and every second is flipped if `flips` allows."""
    count, views = int(np.clip(_ENOUGH_VIEWS // len(keypoints), 1, _MOST_VIEWS)), []
    same = np.arange(keypoints.shape[1])
    for number, (pose, zoom) in enumerate(zip(keypoints, zooms, strict=True)):
        own = []
        for view in range(count):
            angle, *stretches = generator.uniform(-1, 1, 3) * (view > 1)
            cos, sin = math.cos(angle * _LARGEST_ANGLE), math.sin(angle * _LARGEST_ANGLE)
            order = flips if flips is not None and (number + view) % 2 else same
            scales = zoom * np.exp(_STRETCH * np.array(stretches)) * [1 if order is same else -1, 1]
            matrix = np.array([[cos, -sin], [sin, cos]]) * scales
            seen = pose @ matrix.T
            low, high = np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)
            margin = cell * (_MARGIN + generator.uniform(0, 1, 2))
            own.append(
                View(matrix, margin - low, np.ceil(high - low + 2 * margin).astype(int), order)
            )
        views.append(own)
    return views
