"""Transformers that turn each image into one vector."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sightkit._base.estimators import Transformer
from sightkit._base.parallel import Groups, Portable, map_items
from sightkit._base.rows import Floats
from sightkit.io.images import check_images

_VALUES_IN_A_GROUP, _LARGEST_GROUP = 1 << 18, 256
BLANK = np.zeros((1, 1), np.uint8)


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
        rows = map_items(Portable(self._describer), items, "Describing images")
        return _stacked((row.reshape(1, -1) for row in rows), len(items))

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

    def _describer(self) -> Callable[[Any], Floats]:
        """The function from one item to its values."""
        raise NotImplementedError

    def _width(self) -> int | None:
        """The length of a row, or None if only a network can tell."""
        return self._describer()(BLANK).size


class GroupTransformer(ImageTransformer):
    """Describes thumbnails in groups. One by one, the interpreter would take most of the time."""

    def transform(self, X: Any) -> Floats:
        """One row for each image."""
        items = self._check_items(X)
        first = items[0]
        size = _VALUES_IN_A_GROUP // max(first.size, 1) if isinstance(first, np.ndarray) else 1
        groups = Groups(items, max(1, min(size, _LARGEST_GROUP)))
        return _stacked(
            map_items(Portable(self._group_describer), groups, "Describing images"), len(items)
        )

    def _describer(self) -> Callable[[Any], Floats]:
        describe = self._group_describer()
        return lambda item: describe([item])[0]

    def _group_describer(self) -> Callable[[Sequence[Any]], Floats]:
        """The function from some items to a row for each."""
        raise NotImplementedError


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
