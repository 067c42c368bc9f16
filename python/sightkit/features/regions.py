"""An image cut into small regions that follow its edges."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import csr_array

from sightkit import _native
from sightkit._base.extras import import_extra
from sightkit._base.rows import Floats, Ids
from sightkit.io.images import Pixels

RegionMap: TypeAlias = NDArray[np.int32]

LARGEST_SIZE = 256

_SHRUNK_SIZE = 5  # SLIC runs on a copy in which a region is at least this many pixels wide.
_ROUNDS = 4
_TONE_GAINS = np.array([1, 2, 2], np.float32)  # Of Y, Cb and Cr, to be near Lab's proportions.
_NOISE_COMPACTNESS = 4  # Times the noise. With less, SLIC's regions crumble and are then merged.
_LEAST_TOLERANCE = 50.0  # Squared grey levels.


@dataclass(frozen=True, eq=False)
class Regions:
    """Row i of each array describes the pixels that have the number i in `map`."""

    map: RegionMap
    areas: Floats
    xy: Floats
    colours: Floats  # The mean of each channel, in grey levels.
    spreads: Floats  # And its standard deviation.
    borders: Ids  # Rows of two regions and the length of their border.

    @classmethod
    def of(cls, pixels: Pixels, numbers: RegionMap) -> Self:
        """Numbers that no pixel has are closed up."""
        sums, borders = _native.core.summarize_regions(pixels, numbers, int(numbers.max()) + 1)
        if not (is_used := sums[:, 0] > 0).all():
            closed = np.cumsum(is_used, dtype=np.int32) - 1
            numbers, sums, borders[:, :2] = closed[numbers], sums[is_used], closed[borders[:, :2]]
        colours, squares = np.hsplit(sums[:, 3:] / sums[:, :1], 2)
        spreads = np.sqrt(np.maximum(squares - colours**2, 0))
        columns = (sums[:, 0], sums[:, 1:3] / sums[:, :1], colours, spreads)
        areas, xy, means, deviations = (np.ascontiguousarray(c, np.float32) for c in columns)
        return cls(numbers, areas, xy, means, deviations, borders)

    def __len__(self) -> int:
        return len(self.areas)

    def at(self, xy: Floats) -> Ids:
        """The region under each point, or nearest to it."""
        x, y = xy.clip(0, np.array(self.map.shape[::-1]) - 1).astype(np.int64).T
        return np.asarray(self.map[y, x], np.int64)

    def tally(self, values: NDArray[Any], count: int) -> Ids:
        """Regions × `count`: how many pixels have each value, in a map of values below `count`."""
        keys = self.map.astype(np.int64) * count + values
        return np.bincount(keys.ravel(), minlength=len(self) * count).reshape(-1, count)

    def graph(self, weights: Any) -> Any:
        """A symmetric sparse matrix, regions × regions, from a weight for each border."""
        a, b = self.borders[:, :2].T
        values = np.tile(np.asarray(weights, np.float32), 2)
        return csr_array((values, (np.append(a, b), np.append(b, a))), (len(self), len(self)))

    @cached_property
    def neighbourhoods(self) -> Any:
        """A sparse matrix whose product with rows adds those of its neighbours to each."""
        (a, b), own = self.borders[:, :2].T, np.arange(len(self))
        places = np.concatenate([a, b, own]), np.concatenate([b, a, own])
        return csr_array((np.ones(len(places[0]), np.float32), places), (len(self), len(self)))


def find_regions(pixels: Pixels, size: int, compactness: float = 25) -> Regions:
    """SLIC superpixels (Achanta et al. 2012) of about `size` × `size` pixels.

    scikit-image finds them in a shrunk copy, and their borders are then moved onto the edges.
    """
    slic = import_extra("skimage.segmentation", "all").slic
    factor = max(1, size // _SHRUNK_SIZE)
    shrunk = tuple(math.ceil(side / factor) for side in pixels.shape[1::-1])
    small = Image.fromarray(pixels).resize((shrunk[0], shrunk[1]), Image.Resampling.BOX)
    tones = np.atleast_3d(np.asarray(small.convert("YCbCr") if pixels.ndim == 3 else small))
    tones = tones * _TONE_GAINS[: tones.shape[2]]
    steps = np.linalg.norm(np.diff(tones[::4], axis=1), axis=2)
    noise = float(np.quantile(steps, 0.75)) / 2 if steps.size else 0.0
    numbers = slic(
        tones,
        max(1, round(pixels.shape[0] * pixels.shape[1] / size**2)),
        # scikit-image stretches the values to a range of 1.
        max(compactness, _NOISE_COMPACTNESS * noise) / max(float(np.ptp(tones)), 1),
        _ROUNDS,
        convert2lab=False,
        min_size_factor=0.25,
        start_label=0,
    )
    regions = Regions.of(np.asarray(small), numbers.astype(np.int32))
    if factor == 1:
        return regions
    return Regions.of(pixels, enlarged(regions.map, regions.colours, regions.spreads, pixels))


def enlarged(numbers: RegionMap, colours: Floats, spreads: Floats, pixels: Pixels) -> RegionMap:
    """The map for a larger copy of the image. cpp/sightkit/segment/snap.h says how."""
    tolerance = _LEAST_TOLERANCE + float(np.median((spreads**2).sum(axis=1)))
    return _native.core.snap_regions(pixels, numbers, colours, tolerance)
