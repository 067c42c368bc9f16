"""Joint histograms of red, green and blue."""

from collections.abc import Callable, Sequence
from typing import Any

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.features.norms import check_levels, root_shares
from sightkit.io.images import read_image

_MOST_BINS = 1 << 20


class ColorHistogram(ImageTransformer):
    """The square roots of the shares of `bins`³ colours. A pixel counts towards the eight nearest.

    Parameters
    ----------
    bins : int
        Along each of red, green and blue: 2 to 32.
    levels : int
        Of a spatial pyramid, as in `BagOfWords`.
    max_side : int, optional
        Shrink larger images to this first.
    """

    def __init__(self, bins: int = 8, *, levels: int = 0, max_side: int | None = 256) -> None:
        self.bins = bins
        self.levels = levels
        self.max_side = max_side

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        bins, levels = check_whole(self.bins, "bins", 2, 32), check_levels(self.levels)
        if bins**3 * 4**levels > _MOST_BINS:
            raise ValueError(f"bins={bins} and levels={levels} make more than {_MOST_BINS:,} bins")
        count = _native.core.colour_histograms
        return lambda images: root_shares(
            count([read_image(image, self.max_side) for image in images], bins, levels), levels
        )
