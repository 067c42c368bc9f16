"""Images brought to one size, or to one number of channels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sightkit._base.checks import check_whole
from sightkit.io.images import ImageSource, Pixels, read_image, resized

LARGEST_SIDE = 8192


def check_size(size: Any) -> tuple[int, int]:
    sides = [size] * 2 if np.ndim(size) == 0 else list(size)
    if len(sides) != 2:
        raise ValueError(f"size must be a number or (width, height), not {size!r}")
    width, height = (check_whole(side, "size", 1, LARGEST_SIDE) for side in sides)
    return width, height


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
