"""Descriptors to visual words."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.rows import Ids, Rows, check_rows, check_same_width
from sightkit.arrays.distances import Metric

if TYPE_CHECKING:
    from sightkit._native._sightkit_core import SearchIndex

_FEWEST_FOR_AN_INDEX = 4  # Descriptors.


class Vocabulary:
    """Words, with the indexes that find the nearest: one for bytes and one for floats."""

    def __init__(self, words: ArrayLike) -> None:
        self.words = check_rows(words, "vocabulary").rows
        self._indexes: dict[bool, SearchIndex] = {}

    def index_for(self, descriptors: Rows) -> "SearchIndex":
        check_same_width(descriptors, "descriptors", self.words, "the vocabulary")
        for_bytes = descriptors.dtype == np.uint8
        if for_bytes not in self._indexes:
            self._indexes[for_bytes] = _native.core.SearchIndex(self.words, for_bytes)
        return self._indexes[for_bytes]

    def nearest(self, descriptors: Rows) -> Ids:
        return self.index_for(descriptors).nearest(descriptors)


def quantize(descriptors: ArrayLike, vocabulary: ArrayLike) -> Ids:
    """The row of `vocabulary` that is nearest to each descriptor, by Euclidean distance.

    The answer is that of a direct float64 computation, and a tie goes to the lower row.
    """
    rows = check_rows(descriptors, "descriptors", allow_empty=True).rows
    words = Vocabulary(vocabulary)
    if len(rows) >= _FEWEST_FOR_AN_INDEX:
        return words.nearest(rows)
    check_same_width(rows, "descriptors", words.words, "the vocabulary")
    metric = Metric.named("euclidean").native()
    ids: Ids = _native.core.distance_matrix(metric, rows, words.words, True).argmin(axis=1)
    return ids
