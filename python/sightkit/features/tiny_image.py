"""The pixels themselves as features."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sightkit import _native
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer, check_size, read_resized, unit, with_channels
from sightkit.io.images import ImageSource, Pixels, read_image


def deskew(image: ImageSource) -> Pixels:
    """A character with its slant taken out and its ink centred. The ink may be dark or light."""
    pixels = read_image(image)
    return _native.core.deskew(pixels).reshape(pixels.shape)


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

    def _describer(self) -> Callable[[Any], Floats]:
        size = check_size(self.size)

        def describe(image: ImageSource) -> Floats:
            pixels = with_channels(read_resized(image, size), bool(self.color))
            values = (deskew(pixels) if self.deskew else pixels).astype(np.float32)
            if self.normalize:
                return unit(values - values.mean(dtype=float).astype(np.float32))
            return values * np.float32(1 / (255 * math.sqrt(values.size)))

        return describe
