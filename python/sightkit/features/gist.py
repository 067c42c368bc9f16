"""The spatial envelope of a scene (Oliva and Torralba 2001)."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import fft

from sightkit._base.checks import check_whole
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.features.norms import unit
from sightkit.features.resizing import read_stack
from sightkit.io.images import ImageSource

_FINEST_FREQUENCY = 0.25  # Cycles for each pixel. Each further scale is an octave lower.
_SURROUND = 4  # Cycles for each image, below which changes count as lighting.
_LEAST_CONTRAST = 0.02  # Of the logarithm of the brightness.


class GIST(ImageTransformer):
    """The mean energy of Gabor filters in a grid, by scale, orientation, row and column.

    The image is made grey and square, and its local contrast is evened out. A row has length 1.

    Parameters
    ----------
    size : int
        The side of that square.
    scales, orientations : int
    grid : int
        Cells along each side.
    """

    def __init__(
        self, size: int = 128, *, scales: int = 4, orientations: int = 8, grid: int = 4
    ) -> None:
        self.size = size
        self.scales = scales
        self.orientations = orientations
        self.grid = grid

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        grid = check_whole(self.grid, "grid", 1, 32)
        size = check_whole(self.size, "size", max(8, grid), 1024)
        scales = check_whole(self.scales, "scales", 1, 8)
        angles = check_whole(self.orientations, "orientations", 1, 32)
        margin = size // 8
        low_pass, bank = _filters(size, margin, scales, angles, grid)

        def blurred(values: Floats) -> Any:
            return fft.irfft2(fft.rfft2(values) * low_pass, values.shape)

        def describe(image: ImageSource) -> Floats:
            pixels = read_stack([image], (size, size), color=False)[0]
            logs = np.log1p(np.pad(pixels, margin, "symmetric"), dtype=np.float32)
            detail = logs - logs[0, 0]
            detail -= blurred(detail)
            contrast = np.sqrt(np.abs(blurred(detail**2)))
            spectrum = fft.fft2(detail / (contrast + _LEAST_CONTRAST))
            energies = [
                pool
                @ np.abs(fft.ifft2(spectrum[np.ix_(kept, kept)] * gabors, norm="forward"))
                @ pool.T
                for kept, gabors, pool in bank
            ]
            return unit(np.array(energies, np.float32)).ravel()

        return lambda images: np.array(list(map(describe, images)))

    def _effort(self) -> int:
        return 1000  # Even a thumbnail is enlarged to `size`.


@lru_cache(4)
def _filters(
    size: int, margin: int, scales: int, angles: int, grid: int
) -> tuple[Floats, list[tuple[Any, ...]]]:
    """A coarse scale has no high frequencies, so it is computed at a lower resolution.

    For each scale: the frequencies that it keeps, its filters, and the matrix that averages cells.
    """
    side = size + 2 * margin
    frequencies = fft.fftfreq(side)
    squares = frequencies[:, None] ** 2 + fft.rfftfreq(side) ** 2
    low_pass = (0.5 ** (squares * (size / _SURROUND) ** 2)).astype(np.float32)
    bank = []
    for scale in range(scales):
        count = min(side, max(side >> scale, 8 * grid))
        kept = np.rint(fft.fftfreq(count) * count).astype(int)
        fy, fx = np.meshgrid(frequencies[kept], frequencies[kept], indexing="ij")
        octaves = np.log2(np.maximum(np.hypot(fx, fy), 1e-9) / _FINEST_FREQUENCY) + scale
        turn = np.angle(
            (fx + 1j * fy) * np.exp(-1j * np.pi * np.arange(angles) / angles)[:, None, None]
        )
        # Neighbours cross at half.
        gabors = 0.5 ** ((2 * octaves) ** 2 + (2 * angles * turn / np.pi) ** 2)
        places = (np.arange(count) * side / count + 0.5 - margin) * grid / size
        reach = side / count * grid / size
        cells = np.arange(grid)[:, None]
        pool = np.clip(
            np.minimum(places + reach / 2, cells + 1) - np.maximum(places - reach / 2, cells),
            0,
            None,
        )
        bank.append((kept, gabors.astype(np.float32), pool.astype(np.float32)))
    return low_pass, bank
