"""The linear support vector classifier. cpp/sightkit/svm/linear.h states its problem."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from sightkit._base.checks import Seed, check_choice, check_number, check_whole
from sightkit._base.fitted import check_floats
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids, check_rows, check_weights
from sightkit.arrays.svm.base import MarginClassifier
from sightkit.arrays.svm.linear_problem import LinearProblem, Settings, decisions_of


class LinearSVC(MarginClassifier):
    """A linear support vector classifier under scikit-learn's names, for dense or sparse rows.

    Each class has one machine against the rest. `y` may also be a matrix of 0 and 1, samples ×
    labels, and then each label has a machine and `predict` gives such a matrix.

    Parameters
    ----------
    penalty : "l2"
    loss : "squared_hinge" or "hinge"
    dual : "auto" or bool
        True is coordinate descent on the dual. False is Newton's method, which needs the squared
        loss, no groups and no bounds; "auto" takes it if it can and the rows outnumber the columns.
    tol : float
        The objective ends within about this share of its minimum.
    C : float
    multi_class : "ovr"
    fit_intercept, intercept_scaling, class_weight
        As in scikit-learn. So the intercept is regularised.
    verbose : bool
        Show progress on a terminal.
    random_state : int, generator or None
        For the order of the examples, and for folds. None is a fixed seed.
    max_iter : int
        The most rounds, each of which passes over all the examples.
    probability : bool
        Calibrate `predict_proba` by cross-validation.
    warm_start : bool
        Start from `duals_`. Rows may have been appended since.
    lower_bounds : array, optional
        A lower bound for the weight of each column, with -inf for none.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_
        As in scikit-learn.
    duals_ : array, machines × samples
        Zero for a sample that has no part in its machine. It is not saved.
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: Seed = None,
        max_iter: int = 1000,
        probability: bool = False,
        warm_start: bool = False,
        lower_bounds: ArrayLike | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.probability = probability
        self.warm_start = warm_start
        self.lower_bounds = lower_bounds

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        slack_groups: ArrayLike | None = None,
        start: ArrayLike | None = None,
    ) -> Self:
        """Train on the rows of X.

        Parameters
        ----------
        slack_groups : array, optional
            A name for each row. Rows with one name share a slack: only the worst has a loss.
        start : array, machines × samples, optional
            Duals to start from, such as `duals_` with the columns of dropped rows taken out and
            zeros put in for new rows.
        """
        C, earlier = self._check_C(self.C), getattr(self, "duals_", None)
        with showing_progress(self.verbose), stage("Training the SVM"):
            problem = self._pose(X, y, sample_weight, slack_groups)
            (machines, count), duals = problem.signs.shape, np.empty((0, 0))
            if start is not None:
                duals = check_rows(np.atleast_2d(start), "start").rows.astype(float)
                if duals.shape != (machines, count):
                    raise ValueError(f"start has shape {duals.shape}, not {(machines, count)}")
            elif self.warm_start and earlier is not None and len(earlier) == machines:
                duals = np.pad(earlier[:, :count], [(0, 0), (0, max(0, count - earlier.shape[1]))])
            solution = problem.solve_from(C, None, duals)
            self._calibrate(problem, solution)
        self.coef_, self.intercept_, self.duals_ = solution[:3]
        self.n_iter_ = max(1, int(solution.rounds.max()))
        self._mark_fitted()
        return self

    def decision_function(self, X: Any) -> Doubles:
        """One value for each class. For two classes, one that is positive for the second."""
        decisions = self._decide(X)
        return -decisions[:, 0] if self._is_pair else decisions

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row, or with several labels a row of 0 and 1."""
        decisions = self._decide(X)
        return (
            (decisions > 0).astype(int)
            if self.is_multi_label_
            else self.classes_[self._winners(decisions)]
        )

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Doubles:
        """Calibrated probabilities. The likeliest class is always the one that `predict` gives.

        With several labels, each has its own probability, which is above 0.5 if it is predicted.
        """
        return self._calibrated(self._decide(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _is_pair(self) -> bool:
        return len(self.classes_) == 2 and not self.is_multi_label_

    def _winners(self, decisions: Doubles) -> Ids:
        return (
            (decisions[:, 0] < 0).astype(np.int64) if self._is_pair else super()._winners(decisions)
        )

    def _probabilities(self, decisions: Doubles, sharpness: float) -> Doubles:
        if self.is_multi_label_:
            return np.asarray(expit(sharpness * decisions), float)
        return super()._probabilities(decisions, sharpness)

    def _fitted_attributes(self) -> dict[str, Any]:
        return {k: value for k, value in super()._fitted_attributes().items() if k != "duals_"}

    def _derive(self) -> None:
        check_number(self.is_multi_label_, "is_multi_label_")
        check_number(self.tol, "tol")
        machines = 1 if self._is_pair else len(self.classes_)
        check_floats(self.coef_, "coef_", machines, self.n_features_in_)
        check_floats(self.intercept_, "intercept_", machines)

    def _decide(self, X: Any) -> Doubles:
        self._derived()
        decisions = decisions_of(
            self._check_examples(X, reset=False)[0], self.coef_, self.intercept_
        )
        return -decisions if self._is_pair else decisions

    def _check_examples(self, X: Any, *, reset: bool) -> tuple[Any, bool]:
        """The rows, and whether their products are safe in float32."""
        if isinstance(X, np.ndarray) and X.dtype == np.int8 and X.ndim == 2:
            # Compressed features are read in place: as bytes they pass every check unconverted.
            return self._check_X(X.view(np.uint8), reset=reset).rows.view(np.int8), False
        if not issparse(X):
            rows, needs_float64 = self._check_X(X, reset=reset)
            return rows, not needs_float64 or (rows.dtype == np.float64 and self.tol > 1e-6)
        if reset:
            self._forget()
        matrix = csr_array(validate_data(self, X, reset=reset, accept_sparse="csr", dtype=float))
        if reset and not matrix.has_canonical_format:  # A product needs no order.
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix, False

    def _pose(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, slack_groups: ArrayLike | None = None
    ) -> LinearProblem:
        check_choice(self.penalty, "penalty", ["l2"])
        check_choice(self.multi_class, "multi_class", ["ovr"])
        rows, allows_gram = self._check_examples(X, reset=True)
        count = rows.shape[0]
        weights = check_weights(sample_weight, count)
        given = np.asarray(y.toarray() if issparse(y) else y)
        self.is_multi_label_ = given.ndim == 2 and given.shape[1] > 1
        if self.is_multi_label_:
            labels, class_weights = self._check_label_matrix(given, count)
        else:
            labels = self._encode_labels(y, count)
            class_weights = self._class_weights(labels, weights)
        bias = 0.0
        if self.fit_intercept:
            bias = check_number(self.intercept_scaling, "intercept_scaling", 0, above=True)
        settings = self._settings(rows.shape, slack_groups)
        return LinearProblem(rows, labels, weights, class_weights, bias, settings, allows_gram)

    def _check_label_matrix(self, given: NDArray[Any], count: int) -> tuple[Ids, Doubles]:
        if len(given) != count or not np.isin(given, (0, 1)).all():
            raise ValueError(f"a matrix of labels must have {count} rows of 0 and 1")
        self.classes_ = np.arange(given.shape[1])
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            positives = given.sum(axis=0, dtype=float)
            factors = np.maximum(count - positives, 1) / np.maximum(positives, 1)
        else:
            factors = self._class_weights(self.classes_, np.ones(len(self.classes_)))
        return given.astype(np.int64), factors

    def _settings(self, shape: tuple[int, int], slack_groups: ArrayLike | None) -> Settings:
        groups = bounds = None
        if slack_groups is not None:
            if np.shape(slack_groups) != shape[:1]:
                raise ValueError(f"slack_groups must name a group for each of {shape[0]} rows")
            groups = np.unique(slack_groups, return_inverse=True)[1].astype(np.int64)
        if self.lower_bounds is not None:
            bounds = np.array(self.lower_bounds, float)
            if bounds.shape != shape[1:] or not (bounds < np.inf).all():
                raise ValueError(f"lower_bounds must hold {shape[1]} numbers, or -inf for none")
        is_squared = check_choice(self.loss, "loss", ["hinge", "squared_hinge"]) != "hinge"
        suits_newton = is_squared and groups is None and bounds is None
        if self.dual not in ("auto", True, False):
            raise ValueError(f"dual must be 'auto', True or False, not {self.dual!r}")
        if not self.dual and not suits_newton:
            raise ValueError("dual=False needs the squared hinge, no groups and no lower bounds")
        return Settings(
            is_squared,
            suits_newton and shape[0] >= shape[1] if self.dual == "auto" else not self.dual,
            check_number(self.tol, "tol", 0, above=True),
            check_whole(self.max_iter, "max_iter", 0),
            int(self._generator().integers(2**63)),
            groups,
            bounds,
        )
