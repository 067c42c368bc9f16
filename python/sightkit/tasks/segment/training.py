"""From labelled images to a balanced sample of regions, and the machines that learn from it."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightkit._base.masks import VOID, LabelMap
from sightkit._base.rows import Floats, Ids
from sightkit.arrays.svm.linear import LinearSVC
from sightkit.arrays.svm.svc import SVC
from sightkit.metrics.matching import places_in_groups
from sightkit.tasks.segment.features import RegionFeatures
from sightkit.tasks.segment.survey import Example, Scale, labelled_tiles
from sightkit.tasks.segment.tiles import Tile, TileMap, map_images

_MOST_REGIONS = 12_000  # The time of prediction grows with them, and the accuracy hardly does.
_KERNEL_MEGABYTES = 4 * _MOST_REGIONS**2 / 2**20 + 1  # Their whole matrix.
_MOST_PER_CLASS = 3000
_OVERSAMPLING = 3  # Of a class in a tile, since most tiles lack most classes.
_MAJORITY = 0.6  # Of a region's labelled pixels, for it to be an example.
_WITHIN_FLOOR = 0.05  # As a share of a block's whole variance.
_LEAST_VARIANCE = 1e-6
_BYTE_SPREADS = 5  # A byte reaches this many of the widest column's deviations each way.
_GAMMA = 0.7  # Over the variance of the rows.
_PRIOR_C = 3.0


class Sample(NamedTuple):
    rows: NDArray[np.floating[Any]]  # Half precision, until the sample is cut down.
    labels: LabelMap
    widths: list[int]  # Of the blocks in a row.
    wholes: Floats  # A row for each tile,
    areas: Ids  # and the number of its pixels in each class.


def collect(
    examples: list[Example],
    features: RegionFeatures,
    scale: Scale,
    color: bool,
    generator: np.random.Generator,
) -> Sample:
    """A bounded number of regions, in which rare classes have more than their share."""
    work = partial(
        _sample_image, features, scale, color, int(generator.integers(2**63)), len(examples)
    )
    parts = [part for own in map_images(work, examples, "Describing regions") for part in own]
    sample = _joined(parts)
    chosen = _balanced(sample.labels, generator, _MOST_PER_CLASS, _MOST_REGIONS)
    return sample._replace(
        rows=sample.rows[chosen].astype(np.float32), labels=sample.labels[chosen]
    )


def _sample_image(
    features: RegionFeatures,
    scale: Scale,
    color: bool,
    seed: int,
    images: int,
    map_tiles: TileMap,
    example: Example,
) -> list[Sample]:
    tiles = labelled_tiles(*example.read(), scale, color)
    quota = math.ceil(_OVERSAMPLING * _MOST_REGIONS / (images * len(tiles) or 1))
    return map_tiles(partial(_sample_tile, features, quota, [seed, example.number]), tiles)


def _sample_tile(features: RegionFeatures, quota: int, seed: list[int], tile: Tile) -> Sample:
    assert tile.labels is not None
    regions, blocks, whole = features.describe(tile)
    counts = regions.tally(tile.labels, VOID + 1)[:, :VOID]
    labels, most, areas = counts.argmax(axis=1), counts.max(axis=1), counts.sum(axis=0)
    # A region that is nearly all void says little, unless all labels are as sparse.
    covered = most / regions.areas
    is_usable = (most >= _MAJORITY * counts.sum(axis=1)) & (
        covered > np.median(covered[most > 0]) / 2
    )
    for label in np.setdiff1d(np.flatnonzero(areas), labels[is_usable]):
        best = np.argmax(counts[:, label] / np.maximum(most, 1))
        labels[best], is_usable[best] = label, True
    usable = np.flatnonzero(is_usable)
    chosen = usable[_balanced(labels[usable], np.random.default_rng([*seed, *tile.corner]), quota)]
    rows = np.hstack([block[chosen] for block in blocks], dtype=np.float16)
    widths = [block.shape[1] for block in blocks]
    return Sample(rows, labels[chosen].astype(np.uint8), widths, whole[None], areas[None])


def _joined(parts: list[Sample]) -> Sample:
    rows, labels, widths, wholes, areas = zip(*parts, strict=True)
    join = np.concatenate
    return Sample(join(rows), join(labels), widths[0], join(wholes), join(areas))


def _balanced(
    labels: NDArray[Any], generator: np.random.Generator, each: int, most: int | None = None
) -> Ids:
    """Up to `each` random positions of each label, and up to `most` in all.

    Those are shared by the roots of the labels' counts: halfway between the pixels' view of what
    matters and the classes'.
    """
    order = generator.permutation(len(labels))
    shuffled = labels[order].astype(np.int64)
    places = places_in_groups(shuffled)
    ranked = np.argsort(places / np.sqrt(np.bincount(shuffled)[shuffled]), kind="stable")
    return np.sort(order[ranked[places[ranked] < each][:most]])


def fit_scaling(sample: Sample, shares: list[float]) -> tuple[Floats, Floats]:
    """A centre and a gain for each column, under which the rows fit bytes.

    A block's variance within the classes becomes its share, so the blocks that tell the classes
    apart weigh most in a distance.
    """
    groups = [sample.rows[sample.labels == label] for label in np.unique(sample.labels)]
    means = np.array([rows.mean(axis=0, dtype=float) for rows in groups])
    within = np.mean([rows.var(axis=0, dtype=float) for rows in groups], axis=0)
    whole, starts = within + means.var(axis=0), np.cumsum([0, *sample.widths[:-1]])
    spreads = np.add.reduceat(within + _WITHIN_FLOOR * whole, starts) + _LEAST_VARIANCE
    gains = np.repeat(np.sqrt(shares / spreads), sample.widths)
    gains *= 127 / (_BYTE_SPREADS * (gains * np.sqrt(whole)).max() or 1)
    return means.mean(axis=0).astype(np.float32), gains.astype(np.float32)


def as_bytes(rows: NDArray[np.floating[Any]], centre: Floats, gains: Floats) -> NDArray[np.uint8]:
    """The SVM's kernel is several times as fast on bytes."""
    return ((rows - centre) * gains + np.float32(128.5)).clip(0, 255).astype(np.uint8)


def fit_classifier(rows: NDArray[np.uint8], labels: LabelMap, C: float) -> SVC:
    gamma = _GAMMA / (float(rows.var(axis=0, dtype=np.float32).sum()) or 1)
    return SVC(C=C, gamma=gamma, tol=0.05, cache_size=_KERNEL_MEGABYTES, multi_class="ovr").fit(
        rows, labels
    )


def fit_prior(sample: Sample, classes: LabelMap) -> LinearSVC | None:
    """A machine for the presence of each class, if that varies."""
    is_present = sample.areas[:, classes] > 0
    if is_present.all() or not sample.wholes.size:
        return None
    return LinearSVC(C=_PRIOR_C, class_weight="balanced", tol=1e-3).fit(sample.wholes, is_present)
