"""Where objects stand in their images and how large they are, as a prior on placements."""

import numpy as np

from sightkit._base.rows import Doubles

_LEAST_SPREADS = np.array([0.04, 0.04, 0.1, 0.1])
_FREEDOM = 4  # Of Student's t.
_FARTHEST = 5.0  # Spreads. Beyond, all is equally unlikely, so other framings are still found.
IN_A_BOX = np.array([[0.5, 0.5, 0, 0], [0.1, 0.1, np.inf, np.inf]])


def measure(poses: Doubles, cells: Doubles, sizes: Doubles) -> Doubles:
    """For each pose: its middle as a share of the image's size; and the logarithms of its cell's
    size, relative to the image's and in pixels.
    """
    middles = (np.fmin.reduce(poses, 1) + np.fmax.reduce(poses, 1)) / (2 * sizes)
    return np.column_stack([middles, np.log(cells / np.sqrt(sizes.prod(axis=-1))), np.log(cells)])


def learn(measures: Doubles) -> Doubles:
    """The means and the spreads. Few poses say little, so theirs are wide."""
    spreads = np.maximum(measures.std(axis=0), _LEAST_SPREADS) * (1 + 10 / len(measures))
    return np.array([measures.mean(axis=0), spreads])


def costs(framing: Doubles, measures: Doubles) -> Doubles:
    """Negative log-likelihoods, but for a constant."""
    distances = np.minimum(abs(measures - framing[0]) / framing[1], _FARTHEST)
    each: Doubles = (_FREEDOM + 1) / 2 * np.log1p(distances**2 / _FREEDOM).sum(axis=1)
    return each
