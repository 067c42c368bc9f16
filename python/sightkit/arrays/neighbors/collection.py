"""The rows of a neighbour search with their ids, as rows come and go."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.rows import Ids, Rows
from sightkit.arrays.distances import Metric

if TYPE_CHECKING:
    from sightkit._native._sightkit_core import SearchIndex

_MOST_REMOVED = 0.25  # The share of removed rows at which they are dropped from memory.
_HEADROOM = 1.25


@dataclass(frozen=True)
class Collection:
    """Never changes, so a search in one thread is safe from a change in another.

    A row's place is where it lies in `rows`, and its id is what the user knows it by.
    """

    metric: Metric
    rows: Rows
    ids: Ids | None  # Ascending. None while each id is the place.
    tags: Rows | None  # Of an approximate method. Numbers are cells, and rows are hashes.
    index: "SearchIndex"
    count: int  # Of the rows that are not removed.
    removed: NDArray[np.uint8] | None = None
    _buffers: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, metric: Metric, rows: Rows, ids: Ids | None, tags: Rows | None) -> Self:
        if any(part is not None and len(part) != len(rows) for part in (ids, tags)):
            raise ValueError("the rows, their ids and their tags differ in number")
        index = _native.core.SearchIndex(rows, False, metric.native(), _cells(tags))
        return cls(metric, rows, ids, tags, index, len(rows))

    @cached_property
    def tag_index(self) -> "SearchIndex":
        assert self.tags is not None
        return _native.core.SearchIndex(self.tags, True, Metric.named("hamming_bits").native())

    def ids_of(self, places: Ids) -> Ids:
        return places if self.ids is None else self.ids[places]

    def places(self) -> Ids:
        """Of the rows that are not removed."""
        return np.arange(self.count) if self.removed is None else np.flatnonzero(self.removed == 0)

    def remaining(self) -> tuple[Rows, Ids | None, Rows | None]:
        """The rows that are not removed, their ids and their tags."""
        if self.removed is None:
            return self.rows, self.ids, self.tags
        kept = self.places()
        return self.rows[kept], self.ids_of(kept), None if self.tags is None else self.tags[kept]

    def with_added(self, rows: Rows, ids: Ids, tags: Rows | None) -> Self:
        buffers = dict(self._buffers)

        def grown(name: str, old: NDArray[Any] | None, new: NDArray[Any] | None) -> Any:
            if old is None or new is None:
                return None
            size, dtype, buffer = len(old) + len(new), np.result_type(old, new), buffers.get(name)
            if (
                buffer is None
                or old.base is not buffer
                or len(buffer) < size
                or buffer.dtype != dtype
            ):
                buffer = buffers[name] = np.empty((int(size * _HEADROOM), *old.shape[1:]), dtype)
                buffer[: len(old)] = old
            buffer[len(old) : size] = new
            return buffer[:size]

        all_rows, all_tags = grown("rows", self.rows, rows), grown("tags", self.tags, tags)
        return replace(
            self,
            rows=all_rows,
            ids=grown("ids", self.ids, ids),
            tags=all_tags,
            index=_native.core.SearchIndex(self.index, all_rows, _cells(all_tags)),
            count=self.count + len(rows),
            removed=grown("removed", self.removed, np.zeros(len(rows), np.uint8)),
            _buffers=buffers,
        )

    def without(self, ids: Ids) -> Self:
        last = len(self.rows) - 1
        places = (ids if self.ids is None else np.searchsorted(self.ids, ids)).clip(0, last)
        removed = (
            np.zeros(len(self.rows), np.uint8) if self.removed is None else self.removed.copy()
        )
        if (is_absent := (self.ids_of(places) != ids) | (removed[places] > 0)).any():
            raise ValueError(f"the index has no row with the id {ids[is_absent][0]}")
        removed[places] = 1
        result = replace(self, removed=removed, count=self.count - len(np.unique(places)))
        if 0 < result.count < (1 - _MOST_REMOVED) * len(self.rows):
            return self.of(self.metric, *result.remaining())
        return result


def _cells(tags: Rows | None) -> Ids | None:
    return tags if tags is not None and tags.ndim == 1 else None
