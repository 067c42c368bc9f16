"""Descriptors to visual words."""

import numpy as np
from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.rows import Ids, check_rows, check_same_width


def quantize(descriptors: ArrayLike, vocabulary: ArrayLike) -> Ids:
    """The row of `vocabulary` that is nearest to each descriptor, by Euclidean distance.

    The answer is that of a direct float64 computation, and a tie goes to the lower row.
    """
    words = check_rows(vocabulary, "vocabulary").rows
    rows = check_rows(descriptors, "descriptors", allow_empty=True).rows
    check_same_width(rows, "descriptors", words, "vocabulary")
    return _native.core.SearchIndex(words, rows.dtype == np.uint8).nearest(rows)
