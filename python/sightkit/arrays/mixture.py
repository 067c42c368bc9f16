"""Gaussian mixtures with diagonal covariances. cpp/sightkit/cluster describes the E-step."""

import math
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from sightkit import _native
from sightkit._base.checks import Seed, check_choice, check_number, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.fitted import check_floats
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import CheckedRows, Doubles, Ids, Rows, check_rows
from sightkit.arrays.kmeans import KMeans

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

_KMEANS_ROUNDS = {"kmeans": 20, "k-means++": 0}
_LEAST_MASS = 10 * np.finfo(float).eps


class _Parameters(NamedTuple):
    weights: Doubles
    means: Doubles
    variances: Doubles


class GaussianMixture(DensityMixin, Estimator):  # type: ignore[misc]
    """A mixture of Gaussians with diagonal covariances, fitted by EM, under scikit-learn's names.

    Parameters
    ----------
    n_components : int
    covariance_type : "diag"
    tol : float
        EM ends when the mean log-likelihood changes by less than this.
    reg_covar : float
        Added to every variance.
    max_iter, n_init : int
    init_params : "kmeans" or "k-means++"
    weights_init, means_init, precisions_init : array, optional
    random_state : int, generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, converged_, n_iter_, lower_bound_
        As in scikit-learn, but always float64.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "diag",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Seed = None,
        verbose: bool | int = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the mixture to the rows of X."""
        self._fit(X)
        if self.weights_.min() < 1e-12:
            message = (
                "A component has no samples: X may have fewer distinct points than components."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if not self.converged_ and self.max_iter > 0:
            message = "The mixture did not converge. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: ArrayLike, y: Any = None) -> Ids:
        """`fit`, and then `predict` on the same rows."""
        return self.fit(X).predict(X)

    def predict(self, X: ArrayLike) -> Ids:
        """The likeliest component of each row."""
        return self._predict(X, False)[1]

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Rows × components: the posterior of each."""
        return self._predict(X, True)[2]

    def score_samples(self, X: ArrayLike) -> Doubles:
        """The log-likelihood of each row."""
        return self._predict(X, False)[0]

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on X. Lower is better."""
        return -2 * float(self.score_samples(X).sum()) + 2 * self._count_parameters()

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on X. Lower is better."""
        logs = self.score_samples(X)
        return -2 * float(logs.sum()) + self._count_parameters() * math.log(len(logs))

    @property
    def precisions_(self) -> Doubles:
        return 1 / self.covariances_

    def _count_parameters(self) -> int:
        return 2 * self.means_.size + len(self.weights_) - 1

    def _verify(self) -> None:
        check_floats(self.weights_, "weights_", None, above=0)
        shape = check_whole(len(self.weights_), "components", 1), self.n_features_in_
        check_floats(self.means_, "means_", *shape)
        check_floats(self.covariances_, "covariances_", *shape, above=0)
        check_number(self.needs_float64_, "needs_float64_")
        super()._verify()

    def _derive(self) -> "_sightkit_core.Mixture":
        return _native.core.Mixture(self.weights_, self.means_, self.covariances_)

    def _predict(self, X: ArrayLike, wants_posteriors: bool) -> tuple[Doubles, Ids, Doubles]:
        rows, precise = self._check_X(X, reset=False)
        return _native.core.mixture_predict(
            self._derived(), rows, precise or self.needs_float64_, wants_posteriors
        )

    def _fit(self, X: ArrayLike) -> Self:
        data = self._check_X(X, reset=True)
        check_choice(self.covariance_type, "covariance_type", ["diag"])
        if len(data.rows) < check_whole(self.n_components, "n_components", 1):
            raise ValueError(
                f"n_samples={len(data.rows)} should be >= n_components={self.n_components}"
            )
        generator = check_seed(self.random_state)
        runs = (self._run(data, generator) for _ in range(check_whole(self.n_init, "n_init", 1)))
        with showing_progress(self.verbose), stage("Fitting the mixture"):
            self.lower_bound_, self.n_iter_, self.converged_, best = max(
                runs, key=lambda run: run[0]
            )
        self.weights_, self.means_, self.covariances_ = best
        self.needs_float64_ = data.needs_float64
        self._mark_fitted()
        return self

    def _run(
        self, data: CheckedRows, generator: np.random.Generator
    ) -> tuple[float, int, bool, _Parameters]:
        parameters, bound = self._start(data, generator), -math.inf
        tolerance = check_number(self.tol, "tol", 0)
        rounds = check_whole(self.max_iter, "max_iter", 0)
        for done in range(1, rounds + 1):
            moments, total = _native.core.mixture_moments(_native.core.Mixture(*parameters), *data)
            # The sums are around the means as the core rounded them.
            means = parameters.means if data.needs_float64 else parameters.means.astype(np.float32)
            parameters = self._maximise(means, moments)
            bound, before = total / len(data.rows), bound
            if abs(bound - before) < tolerance:
                return bound, done, True, parameters
        return bound, rounds, False, parameters

    def _maximise(self, means: Rows, moments: Doubles) -> _Parameters:
        masses = moments[:, 0] + _LEAST_MASS
        shifts, squares = np.hsplit(moments[:, 1:] / masses[:, None], 2)
        variances = np.maximum(squares - shifts**2, 0) + check_number(
            self.reg_covar, "reg_covar", 0
        )
        if not (variances > 0).all():
            raise ValueError("a component has collapsed to a point; raise reg_covar")
        return _Parameters(masses / masses.sum(), means + shifts, variances)

    def _start(self, data: CheckedRows, generator: np.random.Generator) -> _Parameters:
        rows, count = data.rows, self.n_components
        rounds = _KMEANS_ROUNDS[check_choice(self.init_params, "init_params", _KMEANS_ROUNDS)]
        given: dict[str, Any] = {}
        for name in ("weights", "means", "precisions"):
            if (values := getattr(self, f"{name}_init")) is not None:
                shape = (count,) if name == "weights" else (count, rows.shape[1])
                if np.shape(values) != shape:
                    raise ValueError(f"{name}_init has shape {np.shape(values)}, not {shape}")
                given[name] = (
                    check_rows(np.atleast_2d(values), name).rows.astype(float).reshape(shape)
                )
                if name != "means" and given[name].min() <= 0:
                    raise ValueError(f"{name}_init must be positive")
        if "weights" in given and not np.isclose(given["weights"].sum(), 1):
            raise ValueError("weights_init must sum to 1")
        if "precisions" in given:
            given["variances"] = 1 / given.pop("precisions")
        if len(given) == 3:
            return _Parameters(**given)
        init, rounds = (given["means"], 0) if "means" in given else ("k-means++", rounds)
        clusters = KMeans(count, init=init, max_iter=rounds, random_state=generator)._fit(rows)
        centres = clusters.cluster_centers_
        moments = _native.core.labelled_moments(centres, rows, clusters.labels_)
        start = self._maximise(centres, moments)
        return start._replace(**given)
