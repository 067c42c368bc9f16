"""Transformers that turn each image into one vector."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sightkit import _native
from sightkit._base.estimators import Transformer
from sightkit._base.parallel import Groups, Portable, groups_for_cluster, map_items
from sightkit._base.rows import Floats
from sightkit.io.images import check_images
from sightkit.io.sizes import upright_size

_VALUES_IN_A_GROUP, _LARGEST_GROUP = 1 << 19, 256
_MOST_FILES = 8  # In a group: later ones may be far larger than the first.
_WORTH_A_THREAD, _GROUPS_FOR_THREAD = 1 << 18, 24
BLANK = np.zeros((32, 32), np.uint8)


class ImageTransformer(Transformer):
    """Rows are float32, on a scale that a classifier can use as it is."""

    _learns = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the features need from the images `X`. `y` is not used."""
        self._forget()
        self._learn(self._check_items(X))
        self._mark_fitted()
        return self

    def transform(self, X: Any) -> Floats:
        """One row for each image."""
        items = self._check_items(X)
        return _stacked(self._describe_all(items, "Describing images"), len(items))

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """`fit`, and then `transform` of the same images."""
        items = self._check_items(X)  # An iterator can be read only once.
        return self.fit(items).transform(items)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.requires_fit = self._learns
        return tags

    def _check_items(self, items: Any) -> Sequence[Any]:
        return check_images(items)

    def _learn(self, items: Sequence[Any]) -> None:
        self._describer()  # It checks the parameters.

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        """The function from some items to a row for each."""
        raise NotImplementedError

    def _width(self) -> int | None:
        """The length of a row, or None if only a network can tell."""
        return self._describer()([BLANK]).size

    def _effort(self) -> int:
        """Roughly, the time for a pixel as a multiple of HOG's."""
        return 1

    def _describe_all(self, items: Sequence[Any], label: str) -> Iterator[Floats]:
        """In groups. One by one, the interpreter would take much of the time, on one thread."""
        describe, size = Portable(self._describer), self._group_size(items)
        return map_items(describe, groups_for_cluster(items, size) or Groups(items, size), label)

    def _group_size(self, items: Sequence[Any]) -> int:
        """Small enough for the cache, and for the threads to end together if they pay at all."""
        size = min(len(items) // (_GROUPS_FOR_THREAD * _native.core.num_threads()), _LARGEST_GROUP)
        first = items[0]
        if isinstance(items, list | tuple) and len({isinstance(i, np.ndarray) for i in items}) > 1:
            return 1  # The first says nothing of the others.
        if isinstance(first, np.ndarray):
            values = first.size or 1
            size = max(size, _WORTH_A_THREAD // (values * self._effort()))
        elif size > 1 and isinstance(first, str | os.PathLike):
            size, values = min(size, _MOST_FILES), _VALUES_IN_A_GROUP
            with suppress(OSError):  # It is reported when the file is read.
                values = math.prod(upright_size(first))
        else:
            return 1
        size = min(size, _LARGEST_GROUP, _VALUES_IN_A_GROUP // values)
        if size > 1 and len(items) > 1:
            size = min(size, _VALUES_IN_A_GROUP // (self._width() or 1))
        return max(size, 1)


def _stacked(parts: Iterable[Floats], count: int) -> Floats:
    vectors, end = None, 0
    for rows in parts:
        if len(rows) == count:
            vectors = np.asarray(rows, np.float32)
            continue
        if vectors is None:
            vectors = np.empty((count, rows.shape[1]), np.float32)
        vectors[end : (end := end + len(rows))] = rows
    assert vectors is not None
    return vectors
