"""The kernel support vector classifier."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from sightkit import _native
from sightkit._base.checks import Seed, check_choice, check_number, check_whole
from sightkit._base.fitted import check_floats, check_indices, check_shape
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids, Rows, check_rows, check_weights
from sightkit.arrays.distances import products
from sightkit.arrays.kernels import Kernel, needs_histograms, resolve_gamma
from sightkit.arrays.svm.base import MarginClassifier
from sightkit.arrays.svm.kernel_problem import KernelProblem, Settings

_DECISIONS_AT_ONCE = 1 << 22

# From whether the queries are bytes and whether they need float64, to the machines' decisions.
_Deciders = Callable[[bool, bool], Callable[[Rows], Doubles]]


class SVC(MarginClassifier):
    """A support vector classifier under scikit-learn's names, with kernels for histograms.

    Parameters
    ----------
    C : float
        The cost of a unit of slack. `float("inf")` asks for a hard margin.
    kernel : str
        "precomputed", or one of those of `pairwise_kernels`.
    degree, coef0
        Of "poly" and "sigmoid".
    gamma : "scale", "auto" or float
        For "laplacian" and "chi2", "scale" is one over the mean distance between rows.
    shrinking : bool
        Set aside for a while the samples that seem settled.
    probability : bool
        Calibrate `predict_proba` by cross-validation. It leaves `predict` as it is.
    tol : float
        The largest violation of the optimality conditions that may remain.
    cache_size : float
        The most megabytes of kernel values to keep.
    class_weight : dict or "balanced", optional
    verbose : bool
        Show progress on a terminal.
    max_iter : int
        The most steps for one machine. -1 is ten million, or 100 for each sample if that is more.
    decision_function_shape : "ovr" or "ovo"
    break_ties : bool
        Give a tied vote to the class with the larger decision values, not to the first.
    multi_class : "ovo" or "ovr"
        A machine for each pair of classes, as in scikit-learn, or for each class against the rest.
    random_state : int, generator or None
        For the folds of `probability` and `score_each_C`. None is a fixed seed.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, n_iter_, class_weight_
        As in scikit-learn. With `multi_class="ovr"`, `dual_coef_` has a row for each class.
    coef_ : array, machines × features
        With the linear kernel only.
    margin_ : array
        For each machine, 1 / ‖w‖: the distance from its boundary to either edge of its margin.
    gamma_ : float
    n_kernel_evaluations_ : int
        Kernel values computed in `fit`. With several threads it can vary a little.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 512,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        multi_class: str = "ovo",
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.multi_class = multi_class
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, or with "precomputed" on their kernel matrix."""
        C = self._check_C(self.C)
        with showing_progress(self.verbose), stage("Training the SVM"):
            problem = self._pose(X, y, sample_weight)
            solution = problem.solve(C)
            self._calibrate(problem, solution)
        support, counts, coefficients = problem.support(solution)
        rows = problem.data.rows
        self.support_, self.n_support_ = support.astype(np.int32), counts.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if self.kernel == "precomputed" else rows[support]
        self.dual_coef_ = self._sign * coefficients
        self.intercept_ = self._sign * solution.intercepts
        if self.kernel == "linear":
            origin = np.zeros(rows.shape[1]) if problem.origin is None else problem.origin
            self.coef_ = self._weight_vectors(origin)
            self.intercept_ -= self.coef_ @ origin
        with np.errstate(divide="ignore"):
            self.margin_ = 1 / np.sqrt(np.maximum(solution.squared_norms, 0))
        self.n_iter_, self.n_kernel_evaluations_ = solution.steps, problem.evaluations()
        self.needs_float64_ = problem.data.needs_float64
        self._mark_fitted()
        return self

    def decision_function(self, X: ArrayLike) -> Doubles:
        """One value for each class, or for each pair if `decision_function_shape="ovo"`.

        With two classes it is one value, positive for the second.
        """
        self._derived()
        if len(self.classes_) == 2:
            return self._decide(X, lambda decisions: -decisions[:, 0])
        return self._decide(X, np.asarray if self._check_shape() == "ovo" else self._scores)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        winners = self._decide(X, self._winners)
        return self.classes_[winners]

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Calibrated probabilities. The likeliest class is always the one that `predict` gives."""
        return self._decide(X, self._calibrated)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = bool(needs_histograms(self.kernel))
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> KernelProblem:
        data = self._check_X(X, reset=True, not_negative_for=needs_histograms(self.kernel))
        if self.kernel == "precomputed" and data.rows.shape[0] != data.rows.shape[1]:
            raise ValueError(f"a precomputed kernel must be square, not of shape {data.rows.shape}")
        labels = self._encode_labels(y, len(data.rows))
        weights = check_weights(sample_weight, len(labels))
        self.class_weight_ = self._class_weights(labels, weights)
        self.gamma_ = resolve_gamma(self.gamma, self.kernel, data)
        self.kernel_ = tuple(Kernel(self.kernel, self.gamma_, self.coef0, self.degree))
        self.multi_class_ = check_choice(self.multi_class, "multi_class", ["ovo", "ovr"])
        self._check_shape()
        settings = Settings(
            self._against_rest,
            int(min(check_number(self.cache_size, "cache_size", 0, above=True), 2**40) * 2**20),
            check_number(self.tol, "tol", 0, above=True),
            check_whole(self.max_iter, "max_iter", -1, 2**62),
            bool(self.shrinking),
        )
        return KernelProblem(data, labels, weights, self.class_weight_, self._kernel(), settings)

    def _check_C(self, C: float) -> float:
        return check_number(C, "C", 0, above=True, finite=False)

    def _check_shape(self) -> str:
        shape = check_choice(
            self.decision_function_shape, "decision_function_shape", ["ovr", "ovo"]
        )
        if shape == "ovo" and self.multi_class_ == "ovr":
            raise ValueError("decision_function_shape='ovo' needs multi_class='ovo'")
        return shape

    @property
    def _sign(self) -> int:
        """scikit-learn turns the machine of two classes around, to be positive for the second."""
        return -1 if len(self.classes_) == 2 else 1

    @property
    def _against_rest(self) -> bool:
        return self.multi_class_ == "ovr" and len(self.classes_) > 2

    def _kernel(self) -> Kernel:
        return Kernel(*self.kernel_)  # type: ignore[arg-type]

    def _winners(self, decisions: Doubles) -> Ids:
        if self._against_rest or self.break_ties:
            return super()._winners(decisions)
        winners: Ids = self._scores(decisions).round().argmax(axis=1)
        return winners

    def _weight_vectors(self, origin: Rows) -> Doubles:
        vectors = np.subtract(self.support_vectors_, origin, dtype=float)
        if self._against_rest:
            return np.asarray(self.dual_coef_ @ vectors, float)
        ends = np.cumsum(self.n_support_)[:-1]
        parts = zip(np.split(self.dual_coef_, ends, axis=1), np.split(vectors, ends), strict=True)
        by_class_and_slot = np.array([coefficients @ own for coefficients, own in parts])
        a, b = np.triu_indices(len(self.classes_), 1)
        return np.asarray(by_class_and_slot[a, b - 1] + by_class_and_slot[b, a], float)

    def _verify(self) -> None:
        classes, width, kernel = len(self.classes_), self.n_features_in_, self._kernel()
        kernel.native()
        check_choice(self.multi_class_, "multi_class_", ["ovo", "ovr"])
        check_number(self.needs_float64_, "needs_float64_")
        machines = classes if self._against_rest else classes * (classes - 1) // 2
        check_floats(self.intercept_, "intercept_", machines)
        check_indices(self.n_support_, "n_support_", classes, below=2**31)
        count = int(self.n_support_.sum())
        check_floats(self.dual_coef_, "dual_coef_", classes - (not self._against_rest), count)
        is_given = kernel.name == "precomputed"
        check_indices(self.support_, "support_", count, below=width if is_given else 2**31)
        vectors = self.support_vectors_
        check_shape(vectors, "support_vectors_", *((0, 0) if is_given else (count, width)))
        if vectors.dtype != np.uint8:
            check_floats(vectors, "support_vectors_", None, None)
        if kernel.name == "linear":
            check_floats(self.coef_, "coef_", machines, width)
        super()._verify()

    def _derive(self) -> _Deciders:
        kernel, intercepts = self._kernel(), self._sign * self.intercept_
        if kernel.name == "linear":
            weights = self._sign * check_rows(self.coef_, "coef_").rows
            return lambda *_: lambda rows: products(rows, weights) + intercepts
        parts = (
            self.support_vectors_,
            self.n_support_.astype(np.int64),
            self._sign * self.dual_coef_,
        )
        support, against_rest = self.support_, self._against_rest

        @cache
        def decider(for_bytes: bool, precise: bool) -> Callable[[Rows], Doubles]:
            decide = _native.core.SvmPredictor(
                kernel.native(), *parts, intercepts, against_rest, for_bytes, precise
            ).decide
            is_given = kernel.name == "precomputed"
            return (lambda rows: decide(rows.take(support, axis=1))) if is_given else decide

        return decider

    def _decide(self, X: ArrayLike, finish: Callable[[Doubles], Rows]) -> Rows:
        deciders: _Deciders = self._derived()
        rows, precise = self._check_X(
            X, reset=False, not_negative_for=needs_histograms(self.kernel_[0])
        )
        decide = deciders(rows.dtype == np.uint8, precise or self.needs_float64_)
        step = max(1, _DECISIONS_AT_ONCE // len(self.intercept_))
        return np.concatenate(
            [finish(decide(rows[at : at + step])) for at in range(0, len(rows), step)]
        )
