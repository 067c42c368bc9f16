"""Placements as the rows of a linear problem.

Given a placement, a template's score is linear in its filters, springs and biases, so all are
learned as one weight vector: first the filters, then the springs, then the biases.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.rows import Doubles, Ids
from sightkit.tasks.scanning.scanner import Placements
from sightkit.tasks.scanning.template import CHANNELS, CODES_PER_UNIT, Template

# The larger a feature, the less its weight is regularised.
_ROOT_BIAS = 4.0 * CODES_PER_UNIT
_TYPE_BIAS = 1.0 * CODES_PER_UNIT
_MOVE = 0.1 * CODES_PER_UNIT
_SOFTEST_SPRING = 0.01
_KEY_PRIME = 1_000_003


class Examples(NamedTuple):
    codes: NDArray[np.int8]
    types: Ids
    moves: Ids
    images: Ids
    keys: Ids  # Equal for negatives that share a slack, and below 0 for positives.
    duals: Doubles

    @classmethod
    def of(cls, found: Placements, codes: NDArray[np.int8], image: int, is_positive: bool) -> Self:
        keys = np.full(len(codes), image)
        for column in found.places[:, :4].T:
            keys = (keys * _KEY_PRIME + column) & (2**62 - 1)
        keys = np.full(len(codes), -1) if is_positive else keys
        images = np.full(len(codes), image)
        return cls(codes, found.types, found.moves, images, keys, np.zeros(len(codes)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.keys < 0

    def take(self, rows: Any) -> Self:
        return type(self)(*(array[rows] for array in self))


class Columns:
    """Of the templates that are shaped like one. A last column, the solver's intercept, is idle."""

    def __init__(self, template: Template) -> None:
        self._template, types = template, template.types
        self._sizes = template.sizes.prod(axis=1) * CHANNELS
        self._pairs = types * np.append(1, types[template.parts[1:, 0]])
        self._ends = np.cumsum([len(template.weights), template.springs.size, len(template.biases)])
        self._biases = np.where(types > 1, _TYPE_BIAS, 0.0)
        self._biases[0] = _TYPE_BIAS if types[0] > 1 else _ROOT_BIAS
        self.lower_bounds = np.full(self._ends[-1], -np.inf)
        self.lower_bounds[self._ends[0] : self._ends[1] : 2] = _SOFTEST_SPRING / _MOVE

    def rows(self, examples: Examples) -> Any:
        """As a `LinearTrainer`."""
        template, types = self._template, examples.types
        count, (first_spring, first_bias, end) = len(types), self._ends
        parent_types = np.column_stack([np.zeros(count, np.int64), types[:, template.parts[1:, 0]]])
        bias_places = first_bias + _starts(self._pairs) + parent_types * template.types + types
        spring_places = first_spring + 4 * (_starts(template.types) + types)[:, 1:, None]
        moves = examples.moves[:, 2:].reshape(count, -1, 1).astype(float)
        values = np.column_stack(
            [-_MOVE * (moves ** [2, 1]).reshape(count, -1), np.tile(self._biases, (count, 1))]
        )
        places = np.column_stack([(spring_places + np.arange(4)).reshape(count, -1), bias_places])
        return _native.core.LinearTrainer(
            values.ravel(),
            places.astype(np.int32).ravel(),
            np.arange(count + 1) * values.shape[1],
            end,
            examples.codes,
            self._sizes,
            _starts(template.types * self._sizes) + types * self._sizes,
            0.0,
        )

    def weights(self, template: Template) -> Doubles:
        features = self._biases.repeat(self._pairs)
        biases = template.biases / np.where(features, features, np.inf)
        return np.concatenate([template.weights, template.springs.ravel() / _MOVE, biases, [0]])

    def template(self, weights: Doubles) -> Template:
        filters, springs, biases, _ = np.split(weights, self._ends)
        return replace(
            self._template,
            weights=filters.astype(np.float32),
            springs=_MOVE * springs.reshape(-1, 4),
            biases=biases * self._biases.repeat(self._pairs),
        )


def _starts(sizes: Ids) -> Ids:
    return np.cumsum(sizes) - sizes
