"""What a few of the training images show: their size, and whether they have colour."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from sightkit._base.parallel import map_items
from sightkit.io.images import ImageSource, Pixels, read_image

_IMAGES_SURVEYED = 64
_LEAST_CHROMA = 8  # Grey levels between a pixel's channels, above what JPEG adds to grey.


def survey(images: Sequence[ImageSource], max_side: int | None) -> list[Pixels]:
    """A few images from all along the sequence."""
    count = min(len(images), _IMAGES_SURVEYED)
    chosen = [images[i * len(images) // count] for i in range(count)]
    read = partial(read_image, max_side=max_side)
    if isinstance(chosen[0], np.ndarray):  # Nothing to decode, so threads would not pay.
        return list(map(read, chosen))
    return list(map_items(read, chosen, "Looking at images"))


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
