"""The weights of a spatial pyramid's cells, and the ways to scale a vector."""

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit._base.rows import Floats

_MOST_LEVELS = 6


def check_levels(levels: int) -> int:
    return check_whole(levels, "levels", 0, _MOST_LEVELS)


def level_weights(levels: int) -> Floats:
    """The weight of each cell of a spatial pyramid, as in Lazebnik, Schmid and Ponce."""
    numbers = np.arange(levels + 1)
    weights = 2.0 ** (np.maximum(numbers, 1) - 1 - levels) if levels else [1]
    return np.repeat(weights, 4**numbers).astype(np.float32)


def root_shares(counts: Floats, levels: int) -> Floats:
    """Rows of counts, by cell and bin, as rows of length 1 whose distances are Hellinger's."""
    if levels:
        weights = level_weights(levels)
        counts = counts * weights.repeat(counts.shape[-1] // len(weights))
    counts /= np.maximum(counts.sum(axis=-1, keepdims=True), np.float32(1e-30))
    return np.sqrt(counts, out=counts)


def unit(values: Floats, first_axis: int = 0) -> Floats:
    """Scales what the axes from `first_axis` on span to length 1, in place. Zeros stay."""
    outer = values.shape[:first_axis]
    flat = values.reshape(*outer, -1)
    lengths = np.maximum(np.sqrt(np.einsum("...i,...i->...", flat, flat)), np.float32(1e-30))
    values /= lengths.reshape(outer + (1,) * (values.ndim - len(outer)))
    return values


def rooted(sums: Floats, scales: Floats, offsets: Floats, each_centre: bool) -> Floats:
    """For sums of ... × centres × (1 + moments), each cell's code; see `encode/roots.h`."""
    rows = np.ascontiguousarray(sums).reshape(-1, sums.shape[-2] * sums.shape[-1])
    codes = _native.core.rooted_moments(rows, scales, offsets, each_centre)
    return codes.reshape(sums.shape[:-2] + scales.shape)


def join_cells(values: Floats, levels: int) -> Floats:
    """Scales cells of length 1 in place: every level counts the same, in a whole of length 1."""
    if levels:
        numbers = np.arange(levels + 1)
        values *= np.repeat(0.5**numbers, 4**numbers).astype(np.float32)[:, None, None]
        unit(values, -3)
    return values
