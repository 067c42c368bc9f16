"""A training set with its kernel, to be solved for one set of costs after another."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sightkit import _native
from sightkit._base.rows import CheckedRows, Doubles, Ids
from sightkit.arrays.kernels import Kernel
from sightkit.arrays.svm.machines import Machines

# Classes this small use most of the kernel matrix, so it is quicker to compute it all at once.
_SMALL_CLASS = 400
_PRECOMPUTED = Kernel("precomputed")
_WARNINGS = {
    1: "The SVM stopped before it converged. Raise max_iter, lower C or scale the features.",
    2: "The SVM cannot converge: rounding outweighs the margin. Lower C or scale the features.",
}


class Solution(NamedTuple):
    coefficients: Doubles  # Slots × all samples.
    intercepts: Doubles
    squared_norms: Doubles
    steps: Ids


class Problem:
    def __init__(
        self,
        data: CheckedRows,
        labels: Ids,
        kernel: Kernel,
        *,
        against_rest: bool,
        cache_bytes: int,
        tolerance: float,
        max_steps: int,
    ) -> None:
        self.labels, self.classes, self.against_rest = labels, int(labels.max()) + 1, against_rest
        self._rows, self._precise = data
        self._kernel, self._limits = kernel, (tolerance, max_steps)
        self._whole_evaluations = 0
        count = len(labels)
        is_small = count <= _SMALL_CLASS * self.classes and count**2 * 8 <= cache_bytes
        if is_small and kernel.name != _PRECOMPUTED.name:
            rows = self._rows
            self._rows = _native.core.kernel_matrix(kernel.native(), rows, rows, self._precise)
            self._kernel = _PRECOMPUTED
            self._whole_evaluations = count * (count + 1) // 2
        self._trainer = _native.core.SvmTrainer(
            self._rows,
            self._kernel.native(),
            labels,
            self.classes,
            against_rest,
            self._precise,
            cache_bytes,
        )

    def evaluations(self) -> int:
        return self._whole_evaluations + self._trainer.evaluations()

    def solve(self, costs: Doubles, start: Solution | None = None) -> Solution:
        first = np.empty((0, 0)) if start is None else start.coefficients
        coefficients, intercepts, norms, steps, status = self._trainer.solve(
            costs, first, *self._limits
        )
        if status:
            warnings.warn(_WARNINGS[status], ConvergenceWarning, stacklevel=3)
        return Solution(coefficients, intercepts, norms, steps)

    def machines(self, solution: Solution) -> Machines:
        support = np.flatnonzero(solution.coefficients.any(axis=0))
        support = support[np.argsort(self.labels[support], kind="stable")]
        return Machines(
            support,
            np.bincount(self.labels[support], minlength=self.classes),
            solution.coefficients.take(support, axis=1),
            solution.intercepts,
            self.against_rest,
        )

    def decide(self, solution: Solution, samples: Ids) -> Doubles:
        """The machines' decision values for some of the samples."""
        machines, rows = self.machines(solution), self._rows
        if self._kernel.name == _PRECOMPUTED.name:
            vectors, queries = rows[:0], rows[samples].take(machines.support, axis=1)
        else:
            vectors, queries = rows[machines.support], rows[samples]
        predictor = machines.predictor(self._kernel, vectors, rows.dtype == np.uint8, self._precise)
        return predictor.decide(queries)
