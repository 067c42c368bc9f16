"""A training set for linear machines, to be solved for one C or one subset after another."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning

from sightkit import _native
from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.distances import products

# A Gram matrix pays if the rows are fewer than the columns, and than this for each machine.
_GRAM_ROWS_PER_MACHINE, _MOST_GRAM_ROWS = 1500, 16_384
_VALUES_AT_ONCE = 1 << 23


class Solution(NamedTuple):
    weights: Doubles
    intercepts: Doubles
    duals: Doubles
    rounds: Ids
    scores: Doubles  # Machines × samples. A fold may have these and no weights.


class Settings(NamedTuple):
    squared_loss: bool
    by_newton: bool
    tolerance: float
    max_rounds: int
    seed: int
    groups: Ids | None
    lower_bounds: Doubles | None


def decisions_of(rows: Any, weights: Doubles, intercepts: Doubles) -> Doubles:
    if issparse(rows):
        decisions: Doubles = rows @ weights.T
    elif rows.dtype == np.int8:
        parts = np.array_split(rows, 1 + rows.size // _VALUES_AT_ONCE)
        decisions = np.concatenate([products(part.astype(np.float32), weights) for part in parts])
    else:
        decisions = products(rows, weights)
    decisions += intercepts
    return decisions


class LinearProblem:
    """`labels` holds class numbers, or is a matrix of samples × labels that says which apply."""

    def __init__(
        self,
        rows: Any,
        labels: Ids,
        weights: Doubles,
        class_weights: Doubles,
        bias: float,
        settings: Settings,
        allows_gram: bool,
    ) -> None:
        self.labels, self.weights = labels, weights
        self._rows, self._bias, self._settings = rows, bias, settings
        # As in LIBLINEAR, a class's weight counts in its own machine only, unless there are two.
        self._is_pair = labels.ndim == 1 and len(class_weights) == 2
        self._costs = weights * class_weights[labels] if self._is_pair else weights
        self._factors = np.ones(1) if self._is_pair else class_weights
        own = np.arange(self._is_pair, len(class_weights))[:, None]
        is_positive = labels.T > 0 if labels.ndim == 2 else labels == own
        self.signs: NDArray[np.int8] = 2 * np.ascontiguousarray(is_positive, np.int8) - 1
        if issparse(rows):
            arrays = (
                rows.data,
                rows.indices.astype(np.int32, copy=False),
                rows.indptr.astype(np.int64),
            )
            self._trainer = _native.core.LinearTrainer(*arrays, rows.shape[1], bias)
        elif rows.dtype == np.int8:
            self._trainer = _native.core.LinearTrainer(rows, bias)
        else:
            most = min(rows.shape[1], _GRAM_ROWS_PER_MACHINE * len(self.signs), _MOST_GRAM_ROWS)
            is_plain = not settings.by_newton and settings.lower_bounds is None
            use_gram = allows_gram and is_plain and len(rows) < most
            self._trainer = _native.core.LinearTrainer(rows, bias, use_gram)

    def solve(
        self, C: float, left_out: Ids | None = None, start: Solution | None = None
    ) -> Solution:
        return self.solve_from(C, left_out, np.empty((0, 0)) if start is None else start.duals)

    def solve_from(self, C: float, left_out: Ids | None, duals: Doubles) -> Solution:
        costs = C * self._costs
        if left_out is not None:
            costs[left_out] = 0
        weights, duals, rounds, converged, scores = self._trainer.solve(
            self.signs, costs, self._factors, duals, *self._settings, left_out is not None
        )
        if not converged:
            message = "The linear SVM did not converge. Raise max_iter, lower C or scale the data."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return Solution(weights[:, :-1].copy(), weights[:, -1] * self._bias, duals, rounds, scores)

    def decide(self, solution: Solution, samples: Ids) -> Doubles:
        if solution.scores.size:
            decisions = solution.scores.T[samples].copy()
        else:
            decisions = decisions_of(self._rows[samples], solution.weights, solution.intercepts)
        return -decisions if self._is_pair else decisions
