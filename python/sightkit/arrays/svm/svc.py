"""The kernel support vector classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from sightkit import _native
from sightkit._base.checks import Seed, check_choice, check_number, check_seed, check_whole
from sightkit._base.estimators import Classifier
from sightkit._base.probabilities import put_first
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import CheckedRows, Doubles, Ids, Rows, check_weights
from sightkit.arrays.kernels import Kernel, needs_histograms
from sightkit.arrays.svm.calibration import fit_sharpness
from sightkit.arrays.svm.machines import Machines
from sightkit.arrays.svm.problem import Problem

_DECISIONS_AT_ONCE = 1 << 22


class SVC(Classifier):
    """A support vector classifier under scikit-learn's names, with kernels for histograms.

    Parameters
    ----------
    C : float
    kernel : "linear", "rbf" or "intersection"
    gamma : "scale", "auto" or float
    probability : bool
        Calibrate `predict_proba` by cross-validation. It leaves `predict` as it is.
    tol : float
    cache_size : float
        The most megabytes of kernel values to keep.
    verbose : bool
    max_iter : int
    decision_function_shape : "ovr" or "ovo"
    multi_class : "ovo" or "ovr"
        A machine for each pair of classes, as in scikit-learn, or for each class against the rest.
    random_state : int, generator or None
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        multi_class: str = "ovo",
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.multi_class = multi_class
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._check_X(X, reset=True, not_negative_for=needs_histograms(self.kernel))
        labels = self._encode_labels(y, len(data.rows))
        weights = check_weights(sample_weight, len(labels))
        costs = check_number(self.C, "C", 0, above=True) * weights
        self.gamma_ = self._resolve_gamma(data.rows)
        with showing_progress(self.verbose), stage("Training the SVM"):
            problem = Problem(
                data,
                labels,
                self._kernel(),
                against_rest=self._against_rest,
                cache_bytes=int(check_number(self.cache_size, "cache_size", 0, above=True) * 2**20),
                tolerance=check_number(self.tol, "tol", 0, above=True),
                max_steps=check_whole(self.max_iter, "max_iter", -1),
            )
            solution = problem.solve(costs)

            def decide_without(samples: Ids) -> Doubles:
                rest = costs.copy()
                rest[samples] = 0
                return problem.decide(problem.solve(rest, solution), samples)

            if self.probability:
                generator = check_seed(self.random_state)
                self.sharpness_ = fit_sharpness(
                    labels, weights, decide_without, self._probabilities, generator
                )
        machines = problem.machines(solution)
        self.support_ = machines.support.astype(np.int32)
        self.n_support_ = machines.counts.astype(np.int32)
        self.support_vectors_ = data.rows[machines.support]
        self.dual_coef_ = self._sign * machines.coefficients
        self.intercept_ = self._sign * machines.intercepts
        self.n_iter_ = solution.steps
        self.needs_float64_ = data.needs_float64
        self._mark_fitted()
        return self

    def decision_function(self, X: ArrayLike) -> Doubles:
        """One value for each class, or for each pair if `decision_function_shape="ovo"`.

        With two classes it is one value, positive for the second.
        """
        shape = check_choice(
            self.decision_function_shape, "decision_function_shape", ["ovr", "ovo"]
        )
        data = self._check_queries(X)
        if len(self.classes_) == 2:
            return self._decide(data, lambda decisions: -decisions[:, 0])
        return self._decide(data, self._scores if shape == "ovr" else lambda decisions: decisions)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self._decide(self._check_queries(X), self._winners)
        return self.classes_[winners]

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Calibrated probabilities. The likeliest class is always the one that `predict` gives."""
        data = self._check_queries(X)
        if not hasattr(self, "sharpness_"):
            raise ValueError("this SVC was fitted with probability=False; fit it again")
        return self._decide(
            data, lambda d: put_first(self._probabilities(d, self.sharpness_), self._winners(d))
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = bool(needs_histograms(self.kernel))
        return tags

    @property
    def _sign(self) -> int:
        """scikit-learn turns the machine of two classes around, to be positive for the second."""
        return -1 if len(self.classes_) == 2 else 1

    @property
    def _against_rest(self) -> bool:
        is_asked = check_choice(self.multi_class, "multi_class", ["ovo", "ovr"]) == "ovr"
        return is_asked and len(self.classes_) > 2

    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.coef0, self.degree)

    def _resolve_gamma(self, rows: Rows) -> float:
        if not isinstance(self.gamma, str):
            return check_number(self.gamma, "gamma", 0)
        if check_choice(self.gamma, "gamma", ["scale", "auto"]) == "auto":
            return 1 / int(rows.shape[1])
        variance = float(rows.var(dtype=np.float64)) if self.kernel == "rbf" else 0
        return 1 / (int(rows.shape[1]) * variance) if variance else 1.0

    def _derive(self) -> dict[tuple[bool, bool], Any]:
        return {}

    def _check_queries(self, X: ArrayLike) -> CheckedRows:
        return self._check_X(X, reset=False, not_negative_for=needs_histograms(self.kernel))

    def _decide(self, data: CheckedRows, finish: Callable[[Doubles], Rows]) -> Rows:
        form = (data.rows.dtype == np.uint8, self.needs_float64_ or data.needs_float64)
        predictors = self._derived()
        if form not in predictors:
            machines = Machines(
                self.support_.astype(np.int64),
                self.n_support_.astype(np.int64),
                self._sign * self.dual_coef_,
                self._sign * self.intercept_,
                self._against_rest,
            )
            predictors[form] = machines.predictor(self._kernel(), self.support_vectors_, *form)
        step = max(1, _DECISIONS_AT_ONCE // len(self.intercept_))
        batches = (data.rows[first : first + step] for first in range(0, len(data.rows), step))
        return np.concatenate([finish(predictors[form].decide(batch)) for batch in batches])

    def _scores(self, decisions: Doubles) -> Doubles:
        return _native.core.class_scores(len(self.classes_), self._against_rest, decisions)

    def _winners(self, decisions: Doubles) -> Ids:
        scores = self._scores(decisions)
        winners: Ids = (scores if self._against_rest else scores.round()).argmax(axis=1)
        return winners

    def _probabilities(self, decisions: Doubles, sharpness: float) -> Doubles:
        return _native.core.class_probabilities(
            len(self.classes_), self._against_rest, decisions, sharpness
        )
