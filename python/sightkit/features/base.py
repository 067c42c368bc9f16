"""Transformers that turn each image into one vector."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sightkit._base.checks import check_whole
from sightkit._base.estimators import Transformer
from sightkit._base.parallel import Groups, Portable, map_items
from sightkit._base.rows import Floats
from sightkit.io.images import ImageSource, Pixels, check_images, read_image, resized

_IMAGES_SURVEYED = 64
_VALUES_IN_A_GROUP, _LARGEST_GROUP = 1 << 18, 256
_MOST_LEVELS = 6
_LEAST_CHROMA = 8  # Grey levels between a pixel's channels, above what JPEG adds to grey.
LARGEST_SIDE = 8192
BLANK = np.zeros((1, 1), np.uint8)


class ImageTransformer(Transformer):
    """Rows are float32, on a scale that a classifier can use as it is."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the features need from the images `X`. `y` is not used."""
        self._forget()
        self._learn(self._check_items(X))
        self._mark_fitted()
        return self

    def transform(self, X: Any) -> Floats:
        """One row for each image."""
        items = self._check_items(X)
        rows = map_items(Portable(self._describer), items, "Describing images")
        return _stacked((row.reshape(1, -1) for row in rows), len(items))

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


class GroupTransformer(ImageTransformer):
    """Describes thumbnails in groups. One by one, the interpreter would take most of the time."""

    def transform(self, X: Any) -> Floats:
        """One row for each image."""
        items = self._check_items(X)
        first = items[0]
        size = _VALUES_IN_A_GROUP // max(first.size, 1) if isinstance(first, np.ndarray) else 1
        groups = Groups(items, max(1, min(size, _LARGEST_GROUP)))
        return _stacked(
            map_items(Portable(self._group_describer), groups, "Describing images"), len(items)
        )

    def _describer(self) -> Callable[[Any], Floats]:
        describe = self._group_describer()
        return lambda item: describe([item])[0]

    def _group_describer(self) -> Callable[[Sequence[Any]], Floats]:
        """The function from some items to a row for each."""
        raise NotImplementedError


def _stacked(parts: Iterable[Floats], count: int) -> Floats:
    vectors, end = None, 0
    for rows in parts:
        if len(rows) == count:
            vectors = np.asarray(rows, np.float32)
            continue
        if vectors is None:
            vectors = np.empty((count, rows.shape[1]), np.float32)
        vectors[end : (end := end + len(rows))] = rows
    assert vectors is not None
    return vectors


def survey(images: Sequence[ImageSource], max_side: int | None) -> list[Pixels]:
    """A few images from all along the sequence."""
    count = min(len(images), _IMAGES_SURVEYED)
    chosen = [images[i * len(images) // count] for i in range(count)]
    return list(map_items(lambda image: read_image(image, max_side), chosen, "Looking at images"))


def has_color(pixels: Pixels) -> bool:
    if pixels.ndim == 2:
        return False
    r, g, b = np.moveaxis(pixels[::2, ::2], 2, 0)
    chroma = np.maximum(np.maximum(r, g), b) - np.minimum(np.minimum(r, g), b)
    return bool(chroma.max() > _LEAST_CHROMA)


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


def read_stack(
    images: Sequence[ImageSource], size: tuple[int, int], color: bool | None = None
) -> Pixels:
    """At one size. By default in colour if any image is."""
    # A large JPEG shrinks as it is decoded.
    pixels = [
        read_image(one, None if isinstance(one, np.ndarray) else 4 * max(size)) for one in images
    ]
    return resized(pixels, size, any(one.ndim == 3 for one in pixels) if color is None else color)


def with_channels(pixels: Pixels, color: bool) -> Pixels:
    if color == (pixels.ndim == 3):
        return pixels
    converted: Pixels = resized([pixels], pixels.shape[1::-1], color)[0]
    return converted


def level_weights(levels: int) -> Floats:
    """The weight of each cell of a spatial pyramid, as in Lazebnik, Schmid and Ponce."""
    numbers = np.arange(levels + 1)
    weights = 2.0 ** (np.maximum(numbers, 1) - 1 - levels) if levels else [1]
    return np.repeat(weights, 4**numbers).astype(np.float32)


def root_shares(counts: Floats, levels: int) -> Floats:
    """Rows of counts, by cell and bin, as rows of length 1 whose distances are Hellinger's."""
    if levels:
        weights = level_weights(levels)
        counts = counts * weights.repeat(counts.shape[-1] // len(weights))
    counts /= np.maximum(counts.sum(axis=-1, keepdims=True), np.float32(1e-30))
    return np.sqrt(counts, out=counts)


def unit(values: Floats, first_axis: int = 0) -> Floats:
    """Scales what the axes from `first_axis` on span to length 1, in place. Zeros stay."""
    outer = values.shape[:first_axis]
    flat = values.reshape(*outer, -1)
    lengths = np.maximum(np.sqrt(np.einsum("...i,...i->...", flat, flat)), np.float32(1e-30))
    values /= lengths.reshape(outer + (1,) * (values.ndim - len(outer)))
    return values
