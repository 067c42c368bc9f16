"""Histograms of oriented gradients. cpp/sightkit/features/hog.h defines each variant."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from sightkit import _native
from sightkit._base.checks import check_choice, check_whole
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.features.resizing import check_size, read_stack
from sightkit.features.survey import survey, usual_size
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

    _learns = True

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
        core, pixels = _native.core, deskew(image) if self.deskew else read_image(image)
        cell, bins, block, levels = self._settings()
        if self.variant == "dalal_triggs":
            return core.hog_blocks(pixels, cell, bins, block)
        if self.variant == "felzenszwalb":
            return core.hog_cells(pixels, cell, bins)
        return core.hog_pyramid([pixels], cell, bins, levels).ravel()

    def _settings(self) -> tuple[int, int, int, int]:
        check_choice(self.variant, "variant", ["dalal_triggs", "felzenszwalb", "pyramid"])
        return (
            check_whole(self.cell_size, "cell_size", 1, 4096),
            check_whole(self.orientations, "orientations", 1, 180),
            check_whole(self.block_size, "block_size", 1, 16),
            check_whole(self.levels, "levels", 1, 8),
        )

    def _learn(self, items: Sequence[Any]) -> None:
        self._settings()
        size = usual_size(survey(items, _LONGEST_USUAL_SIDE)) if self.size is None else self.size
        smallest = self.cell_size * (self.block_size if self.variant == "dalal_triggs" else 1)
        width, height = check_size(size)
        self.size_ = (max(width, smallest), max(height, smallest))

    def _derive(self) -> None:
        check_size(self.size_)

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        self._derived()
        core, size = _native.core, check_size(self.size_)
        cell, bins, block, levels = self._settings()

        def describe(images: Sequence[ImageSource]) -> Floats:
            stack = read_stack(images, size)
            pixels = list(core.deskew(list(stack)).reshape(stack.shape) if self.deskew else stack)
            if self.variant == "pyramid":
                return core.hog_pyramid(pixels, cell, bins, levels)
            if self.variant == "dalal_triggs":
                rows, channels = core.hog_blocks_of_all(pixels, cell, bins, block), bins * block**2
            else:
                rows, channels = core.hog_cells_of_all(pixels, cell, bins), 3 * bins + 4
            if not rows.size:
                raise ValueError(f"an image of {size} holds no cell or block; fit it again")
            rows *= 1 / math.sqrt(rows.shape[1] // channels)
            return rows

        return describe
