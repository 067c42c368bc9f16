"""The pixels themselves as features."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sightkit import _native
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.features.norms import unit
from sightkit.features.resizing import check_size, read_stack
from sightkit.io.images import ImageSource, Pixels, read_image


def deskew(image: ImageSource) -> Pixels:
    """A character with its slant taken out and its ink centred. The ink may be dark or light."""
    pixels = read_image(image)
    return _native.core.deskew([pixels]).reshape(pixels.shape)


class TinyImage(ImageTransformer):
    """The image shrunk to a few pixels (Torralba, Fergus and Freeman 2008).

    Parameters
    ----------
    size : int or (width, height)
    color : bool
    normalize : bool
        Give each row mean 0 and length 1. Otherwise a white image has length 1.
    deskew : bool
        Stand slanted characters upright, after resizing.
    """

    def __init__(
        self,
        size: int | tuple[int, int] = 16,
        *,
        color: bool = False,
        normalize: bool = True,
        deskew: bool = False,
    ) -> None:
        self.size = size
        self.color = color
        self.normalize = normalize
        self.deskew = deskew

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        size = check_size(self.size)

        def describe(images: Sequence[ImageSource]) -> Floats:
            stack = read_stack(images, size, bool(self.color))
            pixels = _native.core.deskew(list(stack)) if self.deskew else stack
            values = pixels.reshape(len(stack), -1).astype(np.float32)
            if not self.normalize:
                return values * np.float32(1 / (255 * math.sqrt(values.shape[1])))
            values -= values.mean(axis=1, dtype=float, keepdims=True).astype(np.float32)
            return unit(values, 1)

        return describe
