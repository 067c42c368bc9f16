"""k-means on a Dask array: each chunk is assigned and summed where it lies, and the sums merged.

The rounds follow cpp/sightkit/cluster/lloyd.h, so from one start both end alike, but for the
rounding of sums. Its bounds are not kept: a task without state can run again if its worker dies.

Starts come from a bounded sample, gathered on one worker. Rows are drawn by priority (weight over
a uniform random number): first by weight alone, and then also by their squared distance from
centres seeded on that first sample, so that a small, far cluster is not missed. The draw does not
depend on the chunks.
"""

import copy
import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sightkit._base.dask.chunks import Chunks, compute, keep, merged, send, task
from sightkit._base.rows import Doubles, Ids, Rows
from sightkit.arrays.quantize import Vocabulary

_ROWS_AT_ONCE = 8192
_SAMPLE_ROWS, _SAMPLE_VALUES, _SAMPLES_PER_CENTRE = 100_000, 1 << 24, 30

# From rows, their weights and a generator to starting centres.
Starter = Callable[[Rows, Doubles, np.random.Generator], Rows]


def assign(words: Vocabulary, rows: Rows) -> tuple[Ids, Doubles]:
    """Each row's nearest word, and the squared distance to it."""
    distances, labels = words.index_for(rows).top_k(rows, 1, None, None)
    return labels[:, 0], distances[:, 0] ** 2


def offset_sums(rows: Rows, weights: Doubles, centres: Rows, labels: Ids) -> Doubles:
    """For each centre, the weighted sum of the offsets of its rows from it."""
    sums = np.zeros(centres.shape)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        own = labels[part := slice(first, first + _ROWS_AT_ONCE)]
        members = csr_array((weights[part], (own, np.arange(len(own)))), (len(sums), len(own)))
        sums += members @ np.subtract(rows[part], centres[own], dtype=float)
    return sums


class _Sums(NamedTuple):
    offsets: Doubles
    masses: Doubles
    sizes: Ids  # The rows that have weight.
    inertia: float
    fingerprint: int  # Of the labels.


class ChunkedLloyd:
    def __init__(self, chunks: Chunks, weights: Doubles | None) -> None:
        self._chunks = chunks
        self._dtype = np.result_type(chunks.example, np.float32)
        self._weights: list[Any] = [None] * len(chunks.spans)
        if weights is not None:
            self._weights = keep([send(weights[span]) for span in chunks.spans])

    def start(self, starter: Starter, clusters: int, generator: np.random.Generator) -> Rows:
        """If the sample can hold every row, these are the starts of an array in memory."""
        size = min(_SAMPLE_ROWS, _SAMPLE_VALUES // self._chunks.example.size)
        size = max(size, _SAMPLES_PER_CENTRE * clusters)
        if len(self._chunks) <= size:
            return _started(self._map(_whole), starter, generator)
        centres = _started(self._sample(size, None, 1.0, generator), starter, generator)
        sums = self._sum(centres)
        spread = sums.inertia / sums.masses.sum() or 1.0
        return _started(self._sample(size, centres, spread, generator), starter, generator)

    def run(self, start: Rows, rounds: int, tolerance: float) -> tuple[Rows, Ids, Doubles]:
        """The centres, the labels, and the inertia at the start and after each round."""
        centres = start.astype(self._dtype)
        sums = self._sum(centres)
        history, small_move, labelled_by = [sums.inertia], 0.0, None
        for number in range(rounds):
            if number <= 1:
                small_move = tolerance * _variance(centres, sums)
            filled, fingerprint = self._refilled(centres, sums), sums.fingerprint
            if filled is None and fingerprint == labelled_by:  # Only rounding could move them.
                history.append(sums.inertia)
                break
            labelled_by = fingerprint if filled is None else None
            before, centres = centres, _means(*(filled or (centres, sums))).astype(self._dtype)
            sums = self._sum(centres)
            history.append(sums.inertia)
            if np.square(np.subtract(centres, before, dtype=float)).sum() <= small_move:
                break
        while filled := self._refilled(centres, sums):
            centres = filled[0]
            sums = self._sum(centres)
            history[-1] = sums.inertia
        labels = np.concatenate(compute(self._map(_labels, centres)))
        return centres, labels, np.array(history)

    def _map(self, function: Callable[..., Any], *shared: Any) -> list[Any]:
        return self._chunks.map(function, *shared, own=self._weights)

    def _sum(self, centres: Rows) -> _Sums:
        return compute(merged(self._map(_partial_sums, centres), _added))  # type: ignore[no-any-return]

    def _refilled(self, centres: Rows, sums: _Sums) -> tuple[Rows, _Sums] | None:
        """With each empty cluster moved onto a far row. None if none can be."""
        if not (empty := np.flatnonzero(sums.sizes == 0).tolist()):
            return None
        # Each other cluster refuses at most its last row, so as many rows as centres are enough.
        far = compute(merged(self._map(_far_rows, centres), _furthest, len(centres)))
        offsets, masses, sizes = sums.offsets.copy(), sums.masses.copy(), sums.sizes.copy()
        moved, wanted = centres.copy(), len(empty)
        for _, row, label, weight in zip(*far, strict=True):
            if empty and sizes[label] > 1:
                offsets[label] -= weight * np.subtract(row, centres[label], dtype=float)
                masses[label] -= weight
                sizes[label] -= 1
                new = empty.pop(0)
                moved[new], offsets[new], masses[new], sizes[new] = row, 0, weight, 1
        return None if len(empty) == wanted else (moved, _Sums(offsets, masses, sizes, *sums[3:]))

    def _sample(
        self, size: int, centres: Rows | None, floor: float, generator: np.random.Generator
    ) -> list[Any]:
        """Tasks of about `size` rows, with weights that make them stand for all."""
        draw = _Draw(centres, floor, int(generator.integers(2**63)), size + 1)
        bar = task(_bar, merged(self._map(_top_priorities, draw), _highest, size + 1), size)
        return self._map(_drawn, draw, compute(bar))


def _or_ones(weights: Doubles | None, rows: Rows) -> Doubles:
    return np.ones(len(rows)) if weights is None else weights


def _labels(rows: Rows, first: int, weights: Doubles | None, centres: Rows) -> Ids:
    return Vocabulary(centres).nearest(rows)


def _partial_sums(rows: Rows, first: int, weights: Doubles | None, centres: Rows) -> _Sums:
    weights, (labels, squares) = _or_ones(weights, rows), assign(Vocabulary(centres), rows)
    digest = hashlib.sha256(np.append(labels, first).data).digest()
    return _Sums(
        offset_sums(rows, weights, centres, labels),
        np.bincount(labels, weights, len(centres)).astype(float),
        np.bincount(labels[weights > 0], minlength=len(centres)),
        float((weights * squares).sum()),
        int.from_bytes(digest[:5]),  # Short, so that the sum of millions is still a 64-bit number.
    )


def _added(parts: list[_Sums]) -> _Sums:
    return _Sums._make(sum(values) for values in zip(*parts, strict=True))


def _means(centres: Rows, sums: _Sums) -> Doubles:
    return centres + sums.offsets / np.where(sums.sizes > 0, sums.masses, 1)[:, None]


def _variance(centres: Rows, sums: _Sums) -> float:
    """The mean variance of the columns: the inertia, plus what the centres explain."""
    means, mass = _means(centres, sums), sums.masses.sum()
    overall = sums.masses @ means / mass
    scatter = sums.masses @ (np.square(means - overall) - np.square(means - centres)).sum(axis=1)
    return float(max(0.0, sums.inertia + scatter) / centres.shape[1] / mass)


class _Far(NamedTuple):
    squares: Doubles
    rows: Rows
    labels: Ids
    weights: Doubles


def _far_rows(rows: Rows, first: int, weights: Doubles | None, centres: Rows) -> _Far:
    weights, (labels, squares) = _or_ones(weights, rows), assign(Vocabulary(centres), rows)
    return _furthest([_Far(squares * (weights > 0), rows, labels, weights)], len(centres))


def _furthest(parts: list[_Far], count: int) -> _Far:
    """Furthest first, without those on a centre, and without the copies that follow a row."""
    far = _Far._make(map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(-far.squares, kind="stable")[: np.count_nonzero(far.squares)]
    rows, is_new = far.rows[order], np.ones(len(order), bool)
    is_new[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    return _Far._make(part[order[is_new][:count]] for part in far)


class _Draw(NamedTuple):
    centres: Rows | None
    floor: float  # Added to each squared distance.
    seed: int
    size: int

    def priorities(self, rows: Rows, first: int, weights: Doubles) -> tuple[Doubles, Doubles]:
        """Each row's mass, and that over a random number which its place in the array decides."""
        squares = 0 if self.centres is None else assign(Vocabulary(self.centres), rows)[1]
        masses = weights * (squares / self.floor + 1)
        chances = np.random.Generator(np.random.PCG64(self.seed).advance(first)).random(len(rows))
        return masses, masses / (1 - chances)


def _top_priorities(rows: Rows, first: int, weights: Doubles | None, draw: _Draw) -> Doubles:
    return _highest([draw.priorities(rows, first, _or_ones(weights, rows))[1]], draw.size)


def _highest(parts: list[Doubles], count: int) -> Doubles:
    return np.sort(np.concatenate(parts))[-count:].copy()


def _bar(highest: Doubles, size: int) -> float:
    return float(highest[-size - 1])


def _drawn(
    rows: Rows, first: int, weights: Doubles | None, draw: _Draw, bar: float
) -> tuple[Rows, Doubles]:
    masses, priorities = draw.priorities(rows, first, weights := _or_ones(weights, rows))
    is_drawn = priorities > bar
    return rows[is_drawn], weights[is_drawn] * np.maximum(1, bar / masses[is_drawn])


def _whole(rows: Rows, first: int, weights: Doubles | None) -> tuple[Rows, Doubles]:
    return rows, _or_ones(weights, rows)


def _started(sample: list[Any], starter: Starter, generator: np.random.Generator) -> Rows:
    """The generator goes on from where its copy on the worker stopped."""
    centres, generator.bit_generator.state = compute(
        task(_seed, sample, send(starter), send(generator))
    )
    return centres  # type: ignore[no-any-return]


def _seed(
    parts: list[tuple[Rows, Doubles]], starter: Starter, generator: np.random.Generator
) -> tuple[Rows, Any]:
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    return starter(
        rows, weights, generator := copy.deepcopy(generator)
    ), generator.bit_generator.state
