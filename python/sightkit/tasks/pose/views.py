"""More poses from few: each object turned, flipped, stretched and brought to one scale."""

import math
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Pixels

_LARGEST_ANGLE = math.radians(25)
_STRETCH = 0.1  # The most, as a logarithm.


class Crop(NamedTuple):
    """The surroundings of a pose. A point p of the image is at `(p - corner) / factor`."""

    image: Image.Image
    corner: Ids
    factor: int

    @classmethod
    def of(cls, pixels: Pixels, pose: Doubles, zoom: float, margin: float) -> Self:
        """Shrunk by as much of `zoom` as is whole. Beyond the image, its last pixels repeat."""
        factor, reach = max(1, int(1 / zoom)), margin / zoom
        low = np.floor(np.nanmin(pose, axis=0) - reach).astype(int)
        high = np.ceil(np.nanmax(pose, axis=0) + reach).astype(int)
        start, end = low.clip(0), np.minimum(high, pixels.shape[1::-1])
        inside = Image.fromarray(pixels[start[1] : end[1], start[0] : end[0]]).reduce(factor)
        before, after = (start - low) // factor, (high - end) // factor
        padding = [(before[1], after[1]), (before[0], after[0]), (0, 0)][: pixels.ndim]
        padded = np.pad(np.asarray(inside), padding, "edge")
        return cls(Image.fromarray(padded), start - factor * before, factor)


class View(NamedTuple):
    """A point p of the image is seen at `matrix @ p + shift`."""

    pose: int
    keypoints: Doubles
    matrix: Doubles
    shift: Doubles
    size: Ids

    def render(self, crop: Crop) -> Pixels:
        inverse = np.linalg.inv(self.matrix)
        affine = np.column_stack([inverse, -inverse @ self.shift - crop.corner]) / crop.factor
        size, terms = tuple(self.size.tolist()), affine.ravel().tolist()
        return np.asarray(
            crop.image.transform(size, Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR)
        )


def make_views(
    poses: Doubles,
    zooms: Doubles,
    margin: float,
    flips: Ids | None,
    count: int,
    generator: np.random.Generator,
) -> list[View]:
    """All poses take their turn before any is repeated. `margin` is in pixels of the views."""
    turns = [generator.permutation(len(poses)) for _ in range(math.ceil(count / len(poses)))]
    views = []
    for number in np.concatenate(turns)[:count].tolist():
        angle, side, *stretches = generator.uniform(-1, 1, 4)
        cos, sin = math.cos(angle * _LARGEST_ANGLE), math.sin(angle * _LARGEST_ANGLE)
        pose, scales = poses[number], zooms[number] * np.exp(_STRETCH * np.array(stretches))
        if flips is not None and side < 0:
            pose, scales = pose[flips], scales * [-1, 1]
        matrix = np.array([[cos, -sin], [sin, cos]]) * scales
        seen = pose @ matrix.T
        # So that the keypoints fall anywhere within their cells.
        shift = margin * generator.uniform(0.8, 1, 2) - np.nanmin(seen, axis=0)
        size = np.ceil(np.nanmax(seen, axis=0) + shift + 0.9 * margin).astype(int)
        views.append(View(number, seen + shift, matrix, shift, size))
    return views
