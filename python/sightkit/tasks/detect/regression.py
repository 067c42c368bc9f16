"""Box regression: the object's box from what a template saw, by ridge regression.

The inputs are the root's cells, as in R-CNN, and the moves of the parts, as in deformable part
models. The outputs are the shifts of the four edges, as shares of the window's sides.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from sightkit._base.rows import Doubles
from sightkit.arrays.distances import products
from sightkit.tasks.scanning.scanner import Placements, Scanner
from sightkit.tasks.scanning.template import CHANNELS, Template

_MOST_SAMPLES = 2500
_RIDGE = 6.0  # Times the mean squared distance of the inputs from their mean.
_PRIOR_SAMPLES = 5  # That shift nothing.
_CODES_PER_MOVE, _COPIES = 28, 4
_LARGEST_SHIFT = 0.35


def count_inputs(template: Template) -> int:
    return int(template.sizes[0].prod()) * CHANNELS + 2 * _COPIES * (len(template.parts) - 1)


def inputs_of(scanner: Scanner, pyramid: Any, found: Placements) -> NDArray[np.uint8]:
    """For placements of one template."""
    template = scanner.templates[found.templates[0]]
    root = scanner.describe(pyramid, found)[:, : template.sizes[0].prod() * CHANNELS]
    moves = (_CODES_PER_MOVE * (found.moves[:, 2:] + template.reach)).astype(np.uint8)
    return np.column_stack([root.view(np.uint8), moves.repeat(_COPIES, 1)])


def shifts_to(found: Placements, boxes: Doubles) -> Doubles:
    return _mirrored(found, (boxes - found.roots) / _sides(found))


def fit_shifts(template: Template, samples: Sequence[tuple[NDArray[np.uint8], Doubles]]) -> Doubles:
    """Four rows of weights, each ending in its intercept, from pairs of inputs and shifts."""
    if not samples:
        return np.zeros((4, count_inputs(template) + 1))
    inputs, shifts = map(np.concatenate, zip(*samples[:_MOST_SAMPLES], strict=True))
    mean, usual = inputs.mean(axis=0), shifts.sum(axis=0) / (len(shifts) + _PRIOR_SAMPLES)
    gram = products(inputs, inputs)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    gram[np.diag_indices(len(gram))] += _RIDGE * gram.diagonal().mean() + 1
    duals = solve(gram, shifts - shifts.mean(axis=0), assume_a="pos", overwrite_a=True)
    weights = products(np.ascontiguousarray(inputs.T), duals.T).T
    return np.column_stack([weights, usual - weights @ mean])


def shifted(found: Placements, inputs: NDArray[np.uint8], weights: Doubles) -> Doubles:
    shifts = products(inputs, weights[:, :-1]) + weights[:, -1]
    moved = _mirrored(found, shifts.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT)) * _sides(found)
    return found.roots + moved


def _sides(found: Placements) -> Doubles:
    return np.tile(found.roots[:, 2:] - found.roots[:, :2], 2)


def _mirrored(found: Placements, shifts: Doubles) -> Doubles:
    return np.where(found.is_mirrored[:, None], shifts[:, [2, 1, 0, 3]] * [-1, 1, -1, 1], shifts)
