"""Transformers that turn each image into one vector."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from PIL import Image
from sklearn.utils import Tags

from sightkit._base.checks import check_whole
from sightkit._base.estimators import Transformer
from sightkit._base.parallel import Portable, map_items
from sightkit._base.rows import Floats
from sightkit.io.images import ImageSource, Pixels, check_images, read_image

_IMAGES_SURVEYED = 64
_MOST_LEVELS = 6
LARGEST_SIDE = 8192
BLANK = np.zeros((1, 1), np.uint8)


class ImageTransformer(Transformer):
    """Rows are float32, on a scale that a classifier can use as it is."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._forget()
        self._learn(self._check_items(X))
        self._mark_fitted()
        return self

    def transform(self, X: Any) -> Floats:
        """One row for each image."""
        items, vectors = self._check_items(X), None
        rows = map_items(Portable(self._describer), items, "Describing images")
        for index, row in enumerate(rows):
            if vectors is None:
                vectors = np.empty((len(items), row.size), np.float32)
            vectors[index] = row.ravel()
        assert vectors is not None
        return vectors

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _check_items(self, items: Any) -> Sequence[Any]:
        return check_images(items)

    def _learn(self, items: Sequence[Any]) -> None:
        self._describer()  # It checks the parameters.

    def _describer(self) -> Callable[[Any], Floats]:
        """The function from one item to its values."""
        raise NotImplementedError

    def _width(self) -> int | None:
        """The length of a row, or None if only a network can tell."""
        return self._describer()(BLANK).size


def survey(images: Sequence[ImageSource], max_side: int | None) -> list[Pixels]:
    """A few images from all along the sequence."""
    count = min(len(images), _IMAGES_SURVEYED)
    chosen = [images[i * len(images) // count] for i in range(count)]
    return list(map_items(lambda image: read_image(image, max_side), chosen, "Looking at images"))


def usual_size(sample: list[Pixels]) -> tuple[int, int]:
    """The (width, height) that most have, or else the median."""
    sizes = [(pixels.shape[1], pixels.shape[0]) for pixels in sample]
    size, count = Counter(sizes).most_common(1)[0]
    width, height = size if 2 * count > len(sizes) else np.median(sizes, axis=0)
    return int(width), int(height)


def check_size(size: Any) -> tuple[int, int]:
    sides = [size] * 2 if np.ndim(size) == 0 else list(size)
    if len(sides) != 2:
        raise ValueError(f"size must be a number or (width, height), not {size!r}")
    width, height = (check_whole(side, "size", 1, LARGEST_SIDE) for side in sides)
    return width, height


def check_levels(levels: int) -> int:
    return check_whole(levels, "levels", 0, _MOST_LEVELS)


def read_resized(image: ImageSource, size: tuple[int, int]) -> Pixels:
    pixels = read_image(image, max_side=4 * max(size))
    if pixels.shape[1::-1] == size:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def with_channels(pixels: Pixels, color: bool) -> Pixels:
    if color == (pixels.ndim == 3):
        return pixels
    return np.asarray(Image.fromarray(pixels).convert("RGB" if color else "L"))


def level_weights(levels: int) -> Floats:
    """The weight of each cell of a spatial pyramid, as in Lazebnik, Schmid and Ponce."""
    numbers = np.arange(levels + 1)
    weights = 2.0 ** (np.maximum(numbers, 1) - 1 - levels) if levels else [1]
    return np.repeat(weights, 4**numbers).astype(np.float32)


def root_shares(counts: Floats, levels: int) -> Floats:
    """From cells × bins to a vector of length 1, whose Euclidean distances are Hellinger's."""
    weighed = counts * level_weights(levels)[:, None] if levels else counts
    roots: Floats = np.sqrt(weighed.ravel() / max(weighed.sum(), np.float32(1e-30)))
    return roots


def unit(values: Floats, first_axis: int = 0) -> Floats:
    """Scales what the axes from `first_axis` on span to length 1, in place. Zeros stay."""
    outer = values.shape[:first_axis]
    flat = values.reshape(*outer, -1)
    lengths = np.maximum(np.sqrt(np.einsum("...i,...i->...", flat, flat)), np.float32(1e-30))
    values /= lengths.reshape(outer + (1,) * (values.ndim - first_axis))
    return values
