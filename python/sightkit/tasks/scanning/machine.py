"""The SVM of one template, with its examples.

Given a placement, a template's score is linear in its filters, springs and biases, so all are
learned as one weight vector. Negatives at one place of one image share a slack, and so a window
that is mined twice, or with its parts moved, does not count twice.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.rows import Doubles, Ids
from sightkit.tasks.scanning.scanner import Placements
from sightkit.tasks.scanning.template import CHANNELS, Template

MARGIN = -1.3  # A negative that scores less has no effect, or will hardly get one.

_CODES_PER_UNIT = 127 / 0.4  # Of HOG as its paper scales it, which is what C refers to.
# The larger a feature, the less its weight is regularised.
_ROOT_BIAS = 4.0 * _CODES_PER_UNIT
_TYPE_BIAS = 1.0 * _CODES_PER_UNIT
_MOVE = 0.1 * _CODES_PER_UNIT
_SOFTEST_SPRING = 0.01
_TOLERANCE, _MOST_ROUNDS = 0.01, 50
_DOUBT = 0.25  # The share of the positives that score less than a doubtful negative.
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


class Machine:
    """`costs` are those of a negative and a positive, and the negatives get `cache_bytes`."""

    def __init__(self, template: Template, costs: tuple[float, float], cache_bytes: float) -> None:
        self.template, self._costs, self.cache_bytes = template, np.array(costs), cache_bytes
        self._sizes = template.sizes.prod(axis=1) * CHANNELS
        self.capacity = max(1, int(cache_bytes // self._sizes.sum()))
        self.examples: Examples | None = None
        self.has_negatives = False
        self.doubt = np.inf  # A negative that scores more may well be an object without a box.

    def restarted(self, template: Template, cost_share: float) -> Self:
        """A machine without examples, for another template."""
        return type(self)(template, tuple(cost_share * self._costs), self.cache_bytes)

    def update(self, new: Sequence[Examples], *, replaces_positives: bool = False) -> None:
        """Add examples, and learn from all. Then the easy negatives are dropped."""
        old, self.examples = self.examples, None
        if old is not None and replaces_positives:
            old = old.take(~old.is_positive)
        self.examples = examples = Examples.joined(new if old is None else [old, *new])
        del old
        is_positive = examples.is_positive
        self.has_negatives |= not is_positive.all()
        if is_positive.all() or not is_positive.any():
            return
        trainer = self._trainer(examples)
        weights, duals = self._solve(trainer, examples, np.ones(len(is_positive), bool))
        self.template, scores = self._unpack(weights), trainer.scores(weights)
        self.doubt = float(np.quantile(scores[is_positive], _DOUBT))
        worth = np.where(is_positive, np.inf, scores + (duals > 0))
        count = min(np.count_nonzero(worth > MARGIN), is_positive.sum() + self.capacity)
        self.examples = examples._replace(duals=duals).take(np.sort(np.argsort(-worth)[:count]))

    def without(self, images: Ids) -> Template:
        """The template that the cached examples of the other images give."""
        examples = self.examples
        if examples is None:
            return self.template
        is_used = ~np.isin(examples.images, images)
        if len(np.unique(examples.is_positive[is_used])) < 2:
            return self.template
        return self._unpack(self._solve(self._trainer(examples), examples, is_used)[0])

    def _trainer(self, examples: Examples) -> Any:
        """The columns are the filters, the springs and then the biases, as in the template."""
        template, types = self.template, examples.types
        count, parents = len(types), template.parts[1:, 0]
        first_spring = len(template.weights)
        first_bias = first_spring + template.springs.size
        pairs = template.types * np.append(1, template.types[parents])
        parent_types = np.column_stack([np.zeros(count, np.int64), types[:, parents]])
        bias_places = first_bias + _starts(pairs) + parent_types * template.types + types
        spring_places = first_spring + 4 * (_starts(template.types) + types)[:, 1:, None]
        moves = examples.moves[:, 2:].reshape(count, -1, 1).astype(float)
        values = np.column_stack(
            [
                -_MOVE * (moves ** [2, 1]).reshape(count, -1),
                np.tile(self._bias_features(np.ones_like(pairs)), (count, 1)),
            ]
        )
        places = np.column_stack([(spring_places + np.arange(4)).reshape(count, -1), bias_places])
        return _native.core.LinearTrainer(
            values.ravel(),
            places.astype(np.int32).ravel(),
            np.arange(count + 1) * values.shape[1],
            first_bias + len(template.biases),
            examples.codes,
            self._sizes,
            _starts(template.types * self._sizes) + types * self._sizes,
            0.0,
        )

    def _bias_features(self, repeats: Ids) -> Doubles:
        features = np.where(self.template.types > 1, _TYPE_BIAS, 0.0)
        features[0] = _ROOT_BIAS
        return features.repeat(repeats)

    def _solve(
        self, trainer: Any, examples: Examples, is_used: NDArray[np.bool_]
    ) -> tuple[Doubles, Doubles]:
        template, is_positive = self.template, examples.is_positive
        keys = np.where(is_positive, -1 - np.arange(len(is_positive)), examples.keys)
        springs = np.tile([_SOFTEST_SPRING / _MOVE, -np.inf], 2 * len(template.springs))
        free = [np.full(len(values), -np.inf) for values in (template.weights, template.biases)]
        weights, duals, *_ = trainer.solve(
            np.where(is_positive, 1, -1).astype(np.int8)[None],
            self._costs[is_positive.astype(int)] * is_used / _CODES_PER_UNIT**2,
            np.ones(1),
            examples.duals[None],
            False,
            False,
            _TOLERANCE,
            _MOST_ROUNDS,
            0,
            np.unique(keys, return_inverse=True)[1],
            np.concatenate([free[0], springs, free[1]]),
            False,
        )
        return weights[0], duals[0]

    def _unpack(self, weights: Doubles) -> Template:
        template = self.template
        ends = np.cumsum([len(template.weights), template.springs.size, len(template.biases)])
        filters, springs, biases, _ = np.split(weights, ends)
        pairs = template.types * np.append(1, template.types[template.parts[1:, 0]])
        return replace(
            template,
            weights=filters.astype(np.float32),
            springs=_MOVE * springs.reshape(-1, 4),
            biases=biases * self._bias_features(pairs),
        )


def _starts(sizes: Ids) -> Ids:
    return np.cumsum(sizes) - sizes
