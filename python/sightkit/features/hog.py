"""Histograms of oriented gradients. cpp/sightkit/features/hog.h defines each variant."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from sightkit import _native
from sightkit._base.checks import check_choice, check_whole
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer, check_size, read_resized, survey, usual_size
from sightkit.features.tiny_image import deskew
from sightkit.io.images import ImageSource, read_image

_LONGEST_USUAL_SIDE = 1024


class HOG(ImageTransformer):
    """Histograms of oriented gradients. Every vote is interpolated in position and orientation.

    `transform` resizes each image to one size, and divides by the root of the number of blocks or
    cells, so that a row's length is about 1 at any size.

    Parameters
    ----------
    cell_size : int
    orientations : int
        Over 180 degrees; for "pyramid", over 360.
    variant : "dalal_triggs", "felzenszwalb" or "pyramid"
        Overlapping blocks of normalised cells; 3 × orientations + 4 channels for each cell, which
        is 31; or, for digits and other thumbnails, cells of `levels` sizes.
    block_size : int
        Cells along a block of "dalal_triggs".
    levels : int
        Of "pyramid". Each has cells of twice the size of the one before.
    size : int or (width, height), optional
        By default, the usual size of the images given to `fit`, shrunk to at most 1,024 pixels.
    deskew : bool
        Stand slanted characters upright first.

    Attributes
    ----------
    size_ : (width, height)
    """

    def __init__(
        self,
        cell_size: int = 8,
        orientations: int = 9,
        *,
        variant: str = "dalal_triggs",
        block_size: int = 2,
        levels: int = 3,
        size: int | tuple[int, int] | None = None,
        deskew: bool = False,
    ) -> None:
        self.cell_size = cell_size
        self.orientations = orientations
        self.variant = variant
        self.block_size = block_size
        self.levels = levels
        self.size = size
        self.deskew = deskew

    def extract(self, image: ImageSource) -> Floats:
        """One image at its own size: rows × columns × channels, or a pyramid's vector.

        Row r and column c belong to the cell or block that begins at (c, r) × `cell_size`. An image
        smaller than that has none.
        """
        return self._kernel()(read_image(image))

    def _kernel(self) -> Callable[[Any], Floats]:
        core = _native.core
        cell = check_whole(self.cell_size, "cell_size", 1, 4096)
        bins = check_whole(self.orientations, "orientations", 1, 180)
        block, levels = (
            check_whole(self.block_size, "block_size", 1, 16),
            check_whole(self.levels, "levels", 1, 8),
        )
        kernels: dict[str, Callable[[Any], Floats]] = {
            "dalal_triggs": lambda pixels: core.hog_blocks(pixels, cell, bins, block),
            "felzenszwalb": lambda pixels: core.hog_cells(pixels, cell, bins),
            "pyramid": lambda pixels: core.hog_pyramid(pixels, cell, bins, levels),
        }
        kernel = kernels[check_choice(self.variant, "variant", kernels)]
        return (lambda pixels: kernel(deskew(pixels))) if self.deskew else kernel

    def _learn(self, items: Sequence[Any]) -> None:
        self._kernel()
        size = usual_size(survey(items, _LONGEST_USUAL_SIDE)) if self.size is None else self.size
        smallest = self.cell_size * (self.block_size if self.variant == "dalal_triggs" else 1)
        width, height = check_size(size)
        self.size_ = (max(width, smallest), max(height, smallest))

    def _derive(self) -> None:
        check_size(self.size_)

    def _describer(self) -> Callable[[Any], Floats]:
        self._derived()
        kernel, size = self._kernel(), check_size(self.size_)

        def describe(image: ImageSource) -> Floats:
            values = kernel(read_resized(image, size))
            if not values.size:
                raise ValueError(f"an image of {size} holds no cell or block; fit it again")
            if values.ndim > 1:
                values *= 1 / math.sqrt(values.shape[0] * values.shape[1])
            return values

        return describe
