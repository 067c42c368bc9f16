"""Whitened HOG (Hariharan, Malik and Ramanan 2012).

All windows of all images are taken to be one Gaussian whose covariance depends only on the offset
between two cells. The filter that tells an example from it is then one linear solve away.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg import solve

from sightkit._base.rows import Doubles
from sightkit.tasks.scanning.template import CHANNELS, CODES_PER_UNIT

_TILE = 40  # Cells on a side.
_RIDGE = 0.05 * CODES_PER_UNIT**2  # Added to each variance, in codes.


class Background:
    """From levels of pyramids without their padding, for windows up to `largest` cells a side."""

    def __init__(self, levels: Iterable[NDArray[np.int8]], largest: int) -> None:
        tiles = [
            level[y : y + _TILE, x : x + _TILE]
            for level in levels
            for y in range(0, level.shape[0], _TILE)
            for x in range(0, level.shape[1], _TILE)
        ]
        count = sum(tile.size for tile in tiles) // CHANNELS
        self._mean = np.sum([tile.sum(axis=(0, 1)) for tile in tiles], axis=0) / count
        size = fft.next_fast_len(_TILE + largest, real=True)
        centred = np.zeros((size, size, CHANNELS, len(tiles)), np.float32)
        for i, tile in enumerate(tiles):
            centred[: tile.shape[0], : tile.shape[1], :, i] = tile - self._mean
        spectra = fft.rfft2(centred, axes=(0, 1))
        # Dividing every offset by the same count keeps the covariance positive definite.
        products = spectra @ spectra.conj().swapaxes(2, 3) / count
        self._covariances = fft.irfft2(products, (size, size), axes=(0, 1))

    def filters(self, examples: NDArray[np.int8]) -> tuple[NDArray[np.float32], Doubles]:
        """Filters and biases whose scores on the background have mean 0 and deviation about 1.

        `examples` is n × height × width × channels.
        """
        y, x = np.indices(examples.shape[1:3]).reshape(2, -1)
        blocks = self._covariances[y[:, None] - y, x[:, None] - x]
        covariance = blocks.swapaxes(1, 2).reshape(len(y) * CHANNELS, -1)
        covariance[np.diag_indices(len(covariance))] += _RIDGE
        centred = (examples - self._mean).reshape(len(examples), -1).astype(np.float32)
        weights = solve(covariance, centred.T, assume_a="pos", overwrite_a=True).T
        variances = (weights * (centred - _RIDGE * weights)).sum(axis=1, keepdims=True)
        weights = (weights / np.sqrt(variances.clip(1e-6))).reshape(examples.shape)
        return weights, -(weights @ self._mean).sum(axis=(1, 2))
