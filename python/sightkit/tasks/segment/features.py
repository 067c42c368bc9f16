"""What the classifier sees of a region: encoded texture in and around it, colour and position."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils.extmath import randomized_svd

from sightkit._base.estimators import Estimator
from sightkit._base.parallel import map_items
from sightkit._base.rows import Floats
from sightkit.arrays.kernels import pairwise_kernels
from sightkit.encoders.base import Encoder
from sightkit.encoders.sampling import NoFeaturesError
from sightkit.features.deep import DeepPatches
from sightkit.features.norms import unit
from sightkit.features.regions import Regions, find_regions
from sightkit.io.images import Pixels
from sightkit.tasks.segment.tiles import Tile

_WIDTH, _DEEP_WIDTH = 64, 128  # The principal directions that are kept of each view.
_PROJECTION_ROWS = 3000
_VIEWS, _PLAIN_COLUMNS = 3, 10  # The second are tones, those around, and position.
_CELL = 3  # Regions from one node of the coarse grid to the next.
_REACH = 0.45  # The spread of the Gaussian that interpolates a network's patches, in patches.
_OPPONENTS = np.array([[0.299, 0.5, 0.25], [0.587, -0.5, 0.25], [0.114, 0, -0.5]], np.float32)
_SPREAD_UNIT = 16  # Grey levels that a factor of e in a region's spread counts as.


class RegionFeatures(Estimator):
    """Each part is seen three ways: in the region, with its neighbours, and over a wider area.

    An encoder's moments add up, so the descriptors are pooled once. The wide view is computed only
    at the nodes of a coarse grid, and interpolated. Each view is projected on principal directions.

    Parameters
    ----------
    parts : sequence of encoders and `DeepPatches`
    size : int
        Of a region.

    Attributes
    ----------
    parts_ : list
        Without those that found nothing to describe.
    axes_ : list of arrays
    """

    def __init__(self, parts: Sequence[Any] = (), size: int = 16) -> None:
        self.parts = parts
        self.size = size

    def fit(self, images: list[Pixels], generator: np.random.Generator) -> Self:
        self._forget()
        self.parts_ = []
        for part in map(clone, self.parts):
            try:
                self.parts_.append(part.fit(images) if isinstance(part, Encoder) else part)
            except NoFeaturesError:
                continue
        draw = partial(self._draw, math.ceil(_PROJECTION_ROWS / len(images)))
        samples = zip(*map_items(draw, images, "Sampling regions"), strict=True)
        widths = [_WIDTH if isinstance(part, Encoder) else _DEEP_WIDTH for part in self.parts_]
        seeds = [int(generator.integers(2**31)) for _ in widths]
        jobs = list(zip(samples, widths, seeds, strict=True))
        self.axes_ = list(map_items(lambda job: _principal_axes(*job), jobs, "Projecting regions"))
        self._mark_fitted()
        return self

    def describe(self, tile: Tile) -> tuple[Regions, list[Floats], Floats]:
        """The regions, blocks with a row for each, and one vector for the whole tile.

        The blocks are the three views of each part, then tones, those around, and position.
        """
        pixels = np.ascontiguousarray(tile.pixels)
        regions = find_regions(pixels, self.size)
        grid, blocks, wholes = _grid(regions, _CELL * self.size), [], [np.empty(0, np.float32)]
        for part, axes in zip(self.parts_, self.axes_, strict=True):
            sums = _pool(part, pixels, regions)
            wholes.append(_finish(part, sums.sum(axis=0, keepdims=True))[0])
            near, wide = regions.neighbourhoods @ sums, grid.T @ sums
            own, near, wide = (pairwise_kernels(_finish(part, s), axes) for s in (sums, near, wide))
            blocks += [own, near, grid @ wide]
        tones = _tones(regions)
        around = regions.neighbourhoods @ tones / regions.neighbourhoods.sum(axis=1)[:, None]
        blocks += [tones, around, tile.places(regions.xy)]
        return regions, blocks, unit(np.concatenate(wholes))

    def _draw(self, count: int, pixels: Pixels) -> list[Floats]:
        regions = find_regions(pixels, self.size)
        some = regions.neighbourhoods[:: math.ceil(len(regions) / count)]
        return [_finish(part, some @ _pool(part, pixels, regions)) for part in self.parts_]

    def _derive(self) -> tuple[int, int]:
        """The length of a region's blocks together, and that of a tile's vector."""
        if len(self.parts_) != len(self.axes_) or not all(map(_agree, self.parts_, self.axes_)):
            raise ValueError("the features disagree with their projections")
        views = sum(_VIEWS * len(axes) for axes in self.axes_)
        return views + _PLAIN_COLUMNS, sum(axes.shape[1] for axes in self.axes_)


def _principal_axes(sample: Sequence[Floats], width: int, seed: int) -> Floats:
    rows = np.concatenate(sample)
    rows -= rows.mean(axis=0)
    return np.ascontiguousarray(randomized_svd(rows, width, n_iter=2, random_state=seed)[2], "f")


def _agree(part: Any, axes: Floats) -> bool:
    """A network's width is only known once it runs."""
    if axes.ndim != 2 or not axes.size or not np.isfinite(axes).all():
        return False
    if isinstance(part, Encoder):
        return not part.levels and part._width() == axes.shape[1]
    return isinstance(part, DeepPatches)


def _pool(part: Any, pixels: Pixels, regions: Regions) -> Floats:
    """A network's patches are fewer than the regions, so they are interpolated at the centroids."""
    if isinstance(part, Encoder):
        return part._pool_regions(pixels, regions)
    local = part.extract(pixels)
    steps = np.divide(local.image_size, [len(np.unique(axis)) for axis in local.xy.T], dtype="f")
    gaps = (((regions.xy[:, None] - local.xy) / steps) ** 2).sum(axis=2)
    shares = softmax(-gaps / (2 * _REACH**2), axis=1)
    sums: Floats = csr_array(np.where(shares > 1e-3, shares, 0)) @ local.descriptors
    return sums


def _finish(part: Any, sums: Floats) -> Floats:
    return part._finish_rows(sums) if isinstance(part, Encoder) else unit(sums, 1)


def _grid(regions: Regions, step: float) -> Any:
    """Regions × nodes: the bilinear weights of each centroid."""
    fractions, nodes = np.modf(regions.xy / np.float32(step))
    (x, y), (u, v), width = nodes.astype(np.int64).T, fractions.T, int(nodes[:, 0].max()) + 2
    columns = (y * width + x)[:, None] + [0, 1, width, width + 1]
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v], axis=1)
    return csr_array((weights.ravel(), columns.ravel(), np.arange(0, columns.size + 1, 4)))


def _tones(regions: Regions) -> Floats:
    """Brightness, two opponent colours and roughness, all in grey levels."""
    colours = np.broadcast_to(regions.colours, (len(regions), 3))
    roughness = _SPREAD_UNIT * np.log(regions.spreads.mean(axis=1, keepdims=True) + 2)
    return np.hstack([np.einsum("ij,jk->ik", colours, _OPPONENTS), roughness])
