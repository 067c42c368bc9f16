"""Neighbours among the rows of a Dask array: each chunk has an index, and the answers are merged.

Chunks are merged in the order of their ids, by a stable sort, so a tie goes to the lower id.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.base import clone

from sightkit._base.dask.chunks import Chunks, Sealed, compute, keep, merged, send, task
from sightkit._base.rows import Doubles, Ids, Rows

_VALUES_AT_ONCE = 1 << 22  # Of the queries that are sent together, or of one chunk's answers.

Queries: TypeAlias = Rows | Chunks | None  # None stands for the rows of the index.
Nearest = tuple[Doubles, Ids]
Within = tuple[Doubles, Ids, Ids]  # With the place at which each query's answers start.


class Shards:
    """`searcher` is an unfitted `NearestNeighbors`, which each chunk gets a copy of."""

    def __init__(self, chunks: Chunks, searcher: Any) -> None:
        self._chunks = chunks
        self._shards = keep(chunks.map(_index, searcher))
        compute([task(_is_built, shard) for shard in self._shards])  # So that `fit` finds errors.

    def __len__(self) -> int:
        return len(self._chunks)

    def nearest(self, queries: Queries, k: int, recall: float) -> Nearest:
        parts = [
            compute(merged([task(_nearest, s, some, k, recall) for s in self._shards], _best, k))
            for some in self._batches(queries, k)
        ]
        return join_nearest(parts)

    def within(self, queries: Queries, radius: float) -> Within:
        parts = [
            compute(merged([task(_within, s, some, radius) for s in self._shards], _all))
            for some in self._batches(queries, 1)
        ]
        return join_within(parts)

    def _batches(self, queries: Queries, k: int) -> Iterator[Any]:
        step = max(1, _VALUES_AT_ONCE // max(k, self._chunks.example.size))
        if isinstance(queries, np.ndarray):
            yield from (send(queries[at : at + step]) for at in range(0, len(queries), step))
            return
        chunks = self._chunks if queries is None else queries
        for rows, span in zip(chunks.map(_rows), chunks.spans, strict=True):
            for at in range(0, span.stop - span.start, step):
                yield task(_part, rows, at, at + step)


def join_nearest(parts: Sequence[Nearest]) -> Nearest:
    """The answers to runs of queries, as one."""
    distances, ids = map(np.concatenate, zip(*parts, strict=True))
    return distances, ids


def join_within(parts: Sequence[Within]) -> Within:
    distances, ids, starts = zip(*parts, strict=True)
    counts = np.concatenate([[0], *map(np.diff, starts)])
    return np.concatenate(distances), np.concatenate(ids), counts.cumsum()


class _Shard(NamedTuple):
    searcher: Any
    first: int


def _index(rows: Rows, first: int, searcher: Any) -> Sealed:
    return Sealed(_Shard(clone(searcher).fit(rows), first), rows.nbytes)


def _is_built(shard: _Shard) -> bool:
    return True


def _rows(rows: Rows, first: int) -> Rows:
    return rows


def _part(rows: Rows, first: int, last: int) -> Rows:
    return rows[first:last]


def _nearest(shard: _Shard, queries: Rows, k: int, recall: float) -> Nearest:
    searcher = shard.searcher.set_params(recall=recall)  # It may change after the fit.
    distances, ids = searcher.kneighbors(queries, min(k, searcher.n_samples_fit_))
    return distances, ids + shard.first


def _best(parts: list[Nearest], k: int) -> Nearest:
    distances, ids = map(np.hstack, zip(*parts, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(ids, order, 1)


def _within(shard: _Shard, queries: Rows, radius: float) -> Within:
    distances, ids, starts = shard.searcher._within(queries, radius)
    return distances, ids + shard.first, starts


def _all(parts: list[Within]) -> Within:
    distances, ids, starts = zip(*parts, strict=True)
    owners = np.concatenate([np.repeat(np.arange(len(own) - 1), np.diff(own)) for own in starts])
    order = np.lexsort((joined := np.concatenate(distances), owners))
    return joined[order], np.concatenate(ids)[order], np.sum(starts, axis=0)
