"""SIFT on a regular grid. cpp/sightkit/features/dense_sift.h describes the method."""

from collections.abc import Sequence

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_number, check_whole
from sightkit._base.estimators import Estimator
from sightkit.features.local import LocalFeatures
from sightkit.io.images import ImageSource, read_image

_LARGEST_BIN = 1024


class DenseSIFT(Estimator):
    """128-value SIFT descriptors of the image's grey levels, as uint8.

    The values run over cell rows, cell columns and 8 orientations, as in VLFeat. A descriptor has
    length 512 before rounding.

    Parameters
    ----------
    step : int
        Pixels from one descriptor to the next.
    bin_sizes : int or sequence of int
        The side of one of a descriptor's 4 × 4 cells. Each size gives a descriptor at each point.
    root : bool
        RootSIFT: take square roots, so that Euclidean distance becomes Hellinger distance.
    color : bool
        Follow the 128 values by those of two opponent colours, red less green and yellow less blue.
    min_contrast : float
        A patch whose mean gradient is no more than this, in grey levels (0 to 255) for each pixel,
        is all zeros: normalising it would only magnify noise.
    """

    def __init__(
        self,
        step: int = 4,
        bin_sizes: int | Sequence[int] = (4,),
        *,
        root: bool = True,
        color: bool = False,
        min_contrast: float = 0.25,
    ) -> None:
        self.step = step
        self.bin_sizes = bin_sizes
        self.root = root
        self.color = color
        self.min_contrast = min_contrast

    def extract(self, image: ImageSource) -> LocalFeatures:
        """The descriptors by bin size, row and column. A flat or tiny image has none."""
        step = check_whole(self.step, "step", 1)
        sizes = [
            check_whole(size, "each of bin_sizes", 1, _LARGEST_BIN)
            for size in np.ravel(self.bin_sizes).tolist()
        ]
        if not sizes:
            raise ValueError("bin_sizes must hold at least one size")
        contrast = check_number(self.min_contrast, "min_contrast", 0)
        pixels = read_image(image)
        colour = _native.core.Colour
        planes = [colour.grey, colour.red_green, colour.yellow_blue][: 3 if self.color else 1]
        found = [
            _native.core.dense_sift(pixels, step, sizes, bool(self.root), contrast, c)
            for c in planes
        ]
        descriptors, xy = found[0]
        if self.color:
            descriptors = np.hstack([part for part, _ in found])
        if not (descriptors[::16].any() or descriptors.any()):
            descriptors, xy = descriptors[:0], xy[:0]
        return LocalFeatures(descriptors, xy, (pixels.shape[1], pixels.shape[0]))
