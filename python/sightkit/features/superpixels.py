"""Segmentation-based patches: one descriptor for each superpixel."""

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_number, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.rows import check_rows
from sightkit.features.local import Extractor, LocalFeatures
from sightkit.features.regions import LARGEST_SIZE, RegionMap, Regions, find_regions
from sightkit.features.textons import Textons
from sightkit.io.images import ImageSource, read_image


class Superpixels(Estimator):
    """Regions that follow the image's edges, as local features. It needs the `all` extra.

    A region's descriptor is the mean and then the standard deviation of the descriptors whose
    centres lie in it, as float32. Its position is its centroid.

    Parameters
    ----------
    size : int
        A region has about this many pixels squared.
    features : extractor, optional
        By default `Textons(color=True)`, which holds colour and texture.
    compactness : float
        The difference in grey levels that counts as much as a distance of `size`. More gives
        rounder regions. In a noisy image it is raised to twice the usual step between pixels.
    """

    def __init__(
        self, size: int = 16, features: Extractor | None = None, *, compactness: float = 25
    ) -> None:
        self.size = size
        self.features = features
        self.compactness = compactness

    def segment(self, image: ImageSource) -> RegionMap:
        """The number of each pixel's region, from 0 without gaps."""
        return self._regions(image).map

    def extract(self, image: ImageSource) -> LocalFeatures:
        """In the order of the regions, without those that hold no descriptor."""
        features = Textons(color=True) if self.features is None else self.features
        if not hasattr(features, "extract"):
            raise ValueError(f"features must be an extractor such as Textons(), not {features!r}")
        pixels = read_image(image)
        regions, local = self._regions(pixels), features.extract(pixels)
        if not len(local):
            return LocalFeatures(np.empty((0, 0), np.float32), regions.xy[:0], local.image_size)
        rows = check_rows(local.descriptors, "descriptors").rows
        origin, core = rows[:1].astype(np.float32), _native.core  # The one word, to sum around.
        encoder = core.Encoder(
            core.Mixture(None, origin, origin[:0]), None, core.Coding.nearest, 2, 1, 1, 0
        )
        sums = encoder.pool(rows, regions.xy, regions.at(local.xy), len(regions), 1, 1)
        is_kept = sums[:, 0] > 0
        offsets, squares = np.hsplit(sums[is_kept, 1:] / sums[is_kept, :1], 2)
        descriptors = np.hstack([origin + offsets, np.sqrt(np.maximum(squares - offsets**2, 0))])
        return LocalFeatures(descriptors, regions.xy[is_kept], local.image_size)

    def _regions(self, image: ImageSource) -> Regions:
        size = check_whole(self.size, "size", 2, LARGEST_SIZE)
        compactness = check_number(self.compactness, "compactness", 1)
        return find_regions(read_image(image), size, compactness)
