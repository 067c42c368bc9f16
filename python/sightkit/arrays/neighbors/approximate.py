"""Two ways to look at only some of the rows. What they find is ranked by exact distances.

Each learns a layout from the data, gives every row a tag, and spends an effort on a query. For a
few of the rows, `efforts` tells how much it would have to spend to find each true neighbour, and a
quantile of those turns the recall that the user wants into an effort.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from sightkit import _native
from sightkit._base.fitted import check_indices, check_shape
from sightkit._base.rows import Doubles, Ids, Rows, check_rows
from sightkit.arrays.distances import Metric

if TYPE_CHECKING:
    from sightkit.arrays.neighbors.collection import Collection

_VALUES_AT_ONCE = 1 << 20


def sample_of(count: int, size: int, generator: np.random.Generator) -> Ids:
    return np.sort(generator.choice(count, min(size, count), replace=False))


def _lifted(rows: Rows, metric: Metric) -> Rows:
    """Cosine distance ignores a row's length, so its cell or hash must too."""
    if metric.name != "cosine":
        return rows
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    unit: Rows = rows / np.where(norms > 0, norms, 1)
    return unit


class Cells:
    """A row's tag is its nearest k-means centre. The effort is the number of cells searched."""

    _ROWS_PER_CELL, _SAMPLES_PER_CELL, _ROUNDS = 64, 64, 10

    def __init__(self, layout: Rows, metric: Metric) -> None:
        self._centres, self._metric = check_rows(layout, "layout_").rows, metric
        self._index = _native.core.SearchIndex(self._centres, False, metric.native())

    @classmethod
    def learn(cls, rows: Rows, metric: Metric, generator: np.random.Generator) -> Rows:
        count = max(1, min(2 * math.isqrt(len(rows)), len(rows) // cls._ROWS_PER_CELL))
        sample = rows[sample_of(len(rows), cls._SAMPLES_PER_CELL * count, generator)]
        sample = _lifted(sample, metric)
        start = sample[sample_of(len(sample), count, generator)]
        centres, _, _ = _native.core.lloyd(sample, np.ones(len(sample)), start, cls._ROUNDS, 0)
        centres = centres.clip(0 if metric.needs_histograms else -np.inf)  # Against rounding.
        return centres.astype(np.result_type(sample, np.float32))

    @classmethod
    def check(cls, layout: Rows, tags: Any, count: int) -> None:
        check_indices(tags, "tags_", count, below=len(layout))

    def tags(self, rows: Rows) -> Ids:
        if self._metric.name == "inner_product":  # Under it, the longest centres would take all.
            return _native.core.SearchIndex(self._centres, False).nearest(rows)
        return self._index.nearest(rows)

    def efforts(self, queries: Rows, neighbors: Ids, tags: Ids) -> Doubles:
        order = self._index.top_k(queries, len(self._centres), None, None)[1]
        return np.take_along_axis(order.argsort(axis=1) + 1, tags[neighbors], axis=1).astype(float)

    def width(self, rows: "Collection", k: int, effort: float) -> int:
        """The number of cells or candidates for one query."""
        return math.ceil(min(effort, len(self._centres)))

    def search(self, rows: "Collection", queries: Rows, k: int, width: int) -> tuple[Doubles, Ids]:
        cells = self._index.top_k(queries, width, None, None)[1]
        return rows.index.top_k(queries, k, rows.removed, cells.ravel())


class Hashing:
    """A row's tag says on which side of each of some random planes it lies (Charikar 2002).

    The effort is the share of the rows, nearest by their tags, that are measured.
    """

    _BITS, _SAMPLE = 512, 4096

    def __init__(self, layout: Rows, metric: Metric) -> None:
        layout = check_rows(layout, "layout_").rows
        self._origin, self._normals, self._metric = layout[0], layout[1:], metric

    @classmethod
    def learn(cls, rows: Rows, metric: Metric, generator: np.random.Generator) -> Rows:
        sample = _lifted(rows[sample_of(len(rows), cls._SAMPLE, generator)], metric)
        origin = sample.mean(axis=0, dtype=float) * (metric.name != "inner_product")
        normals = generator.normal(size=(cls._BITS, rows.shape[1]))
        return np.vstack([origin, normals]).astype(np.result_type(sample, np.float32))

    @classmethod
    def check(cls, layout: Rows, tags: Any, count: int) -> None:
        check_shape(layout, "layout_", 1 + cls._BITS, None)
        check_shape(tags, "tags_", count, cls._BITS // 8)
        if tags.dtype != np.uint8:
            raise ValueError("tags_ must hold bytes")

    def tags(self, rows: Rows) -> Rows:
        product, step = Metric.named("inner_product").native(), 4096
        parts = []
        for first in range(0, len(rows), step):
            centred = _lifted(rows[first : first + step], self._metric) - self._origin
            sides = _native.core.distance_matrix(
                product, centred, self._normals, centred.itemsize > 4
            )
            parts.append(np.packbits(sides > 0, axis=1))
        return np.concatenate(parts)

    def efforts(self, queries: Rows, neighbors: Ids, tags: Rows) -> Doubles:
        hamming, shares = Metric.named("hamming_bits").native(), []
        others = tags[:: max(1, len(tags) // 65536)]  # Enough to tell a share.
        for code, wanted in zip(self.tags(queries)[:, None], neighbors, strict=True):
            to_others, to_wanted = (
                _native.core.distance_matrix(hamming, code, codes, False)[0].astype(int)
                for codes in (others, tags[wanted])
            )
            within = np.bincount(to_others, minlength=len(self._normals) + 1).cumsum()
            shares.append(np.maximum(within[to_wanted], 1) / len(others))
        return np.array(shares)

    def width(self, rows: "Collection", k: int, effort: float) -> int:
        return min(max(k, math.ceil(min(effort, 1) * rows.count)), rows.count)

    def search(self, rows: "Collection", queries: Rows, k: int, width: int) -> tuple[Doubles, Ids]:
        candidates = rows.tag_index.top_k(self.tags(queries), width, rows.removed, None)[1]
        return _native.core.rerank(rows.rows, self._metric.native(), queries, candidates, k)


METHODS: dict[str, type[Cells | Hashing]] = {"cells": Cells, "lsh": Hashing}


def search(
    method: Cells | Hashing, rows: "Collection", queries: Rows, k: int, effort: float
) -> tuple[Doubles, Ids]:
    """A query whose cells hold fewer than k rows is answered exactly."""
    width = method.width(rows, k, effort)
    step = max(1, _VALUES_AT_ONCE // width)
    parts = [
        method.search(rows, queries[at : at + step], k, width)
        for at in range(0, len(queries), step)
    ]
    distances, places = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    if places[:, -1].min() < 0:
        short = places[:, -1] < 0
        distances[short], places[short] = rows.index.top_k(queries[short], k, rows.removed, None)
    return distances, places
