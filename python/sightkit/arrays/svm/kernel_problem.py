"""A training set with its kernel, to be solved for one C or one subset after another."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sightkit import _native
from sightkit._base.rows import CheckedRows, Doubles, Ids
from sightkit.arrays.kernels import Kernel

# Small classes or sets use much of the kernel matrix, so it is quicker to compute it all at once.
_SMALL_CLASS, _SMALL_SET = 400, 2000
_ORIGIN_SAMPLE = 32  # Rows. Their median is near the bulk, wherever the outliers are.
_PRECOMPUTED = Kernel("precomputed")
_OUT_OF_STEPS, _OUT_OF_PRECISION, _INSEPARABLE = 1, 2, 3
_WARNINGS = {
    _OUT_OF_STEPS: "The SVM did not converge. Raise max_iter, lower C or scale the data.",
    _OUT_OF_PRECISION: "The SVM cannot converge above rounding. Lower C or scale the data.",
}


class Solution(NamedTuple):
    """The layout is that of cpp/sightkit/svm/multiclass.h."""

    coefficients: Doubles  # Slots × all samples.
    intercepts: Doubles
    squared_norms: Doubles
    steps: Ids


class Settings(NamedTuple):
    against_rest: bool
    cache_bytes: int
    tolerance: float
    max_steps: int
    shrinking: bool


class KernelProblem:
    """A linear kernel sees the rows less `origin`, which moves the intercepts and nothing else."""

    def __init__(
        self,
        data: CheckedRows,
        labels: Ids,
        weights: Doubles,
        class_weights: Doubles,
        kernel: Kernel,
        settings: Settings,
    ) -> None:
        self.data, self.labels, self.weights = data, labels, weights
        self._costs, self._classes = weights * class_weights[labels], len(class_weights)
        self._kernel, self._settings = kernel, settings
        rows, count = data.rows, len(labels)
        self.origin = None
        if kernel.name == "linear" and rows.dtype != np.uint8:
            self.origin = np.median(rows[:: 1 + count // _ORIGIN_SAMPLE], axis=0)
            rows = rows - self.origin
        self._whole_evaluations = 0
        fits = count**2 * (8 if data.needs_float64 else 4) <= settings.cache_bytes
        class_size = _SMALL_CLASS * (2 if settings.against_rest else 1)  # Those use more of it.
        is_small = fits and count <= max(_SMALL_SET, class_size * self._classes)
        self._order = np.arange(count)  # Of the samples, as the trainer has them.
        if is_small and kernel.name != _PRECOMPUTED.name:
            if (labels[1:] < labels[:-1]).any():
                self._order = np.argsort(labels, kind="stable")  # A machine then reads whole runs.
                rows = rows[self._order]
            rows = _native.core.kernel_matrix(kernel.native(), rows, rows, data.needs_float64)
            self._kernel, self._whole_evaluations = _PRECOMPUTED, count * (count + 1) // 2
        self._rows, self._places = rows, np.argsort(self._order)
        self._trainer = _native.core.SvmTrainer(
            rows,
            self._kernel.native(),
            labels[self._order],
            self._classes,
            settings.against_rest,
            data.needs_float64,
            settings.cache_bytes,
        )

    def evaluations(self) -> int:
        return self._whole_evaluations + self._trainer.evaluations()

    def solve(
        self, C: float, left_out: Ids | None = None, start: Solution | None = None
    ) -> Solution:
        costs = np.multiply(C, self._costs, out=np.zeros_like(self._costs), where=self._costs > 0)
        if left_out is not None:
            costs[left_out] = 0
        first = np.empty((0, 0)) if start is None else start.coefficients.take(self._order, axis=1)
        coefficients, intercepts, norms, steps, status = self._trainer.solve(
            costs[self._order],
            first,
            self._settings.tolerance,
            self._settings.max_steps,
            self._settings.shrinking,
        )
        if status == _INSEPARABLE or (status and np.inf == C and self._settings.max_steps < 0):
            raise ValueError(
                "C=inf asks for a hard margin, but this kernel cannot separate the classes by more "
                "than rounding; use a finite C"
            )
        if status:
            warnings.warn(_WARNINGS[status], ConvergenceWarning, stacklevel=3)
        return Solution(coefficients.take(self._places, axis=1), intercepts, norms, steps)

    def support(self, solution: Solution) -> tuple[Ids, Ids, Doubles]:
        """The support vectors by class, how many each class has, and their coefficients."""
        support = np.flatnonzero(solution.coefficients.any(axis=0))
        support = support[np.argsort(self.labels[support], kind="stable")]
        counts = np.bincount(self.labels[support], minlength=self._classes)
        return support, counts, solution.coefficients.take(support, axis=1)

    def decide(self, solution: Solution, samples: Ids) -> Doubles:
        (support, counts, coefficients), rows = self.support(solution), self._rows
        support, samples = self._places[support], self._places[samples]
        if self._kernel.name == _PRECOMPUTED.name:
            vectors, queries = rows[:0], rows[samples].take(support, axis=1)
        else:
            vectors, queries = rows[support], rows[samples]
        return _native.core.SvmPredictor(
            self._kernel.native(),
            vectors,
            counts,
            coefficients,
            solution.intercepts,
            self._settings.against_rest,
            rows.dtype == np.uint8,
            self.data.needs_float64,
        ).decide(queries)
