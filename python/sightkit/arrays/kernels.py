"""Kernels by name, and their matrices. cpp/sightkit/svm/kernel.h defines them."""

from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.checks import check_choice, check_number, check_whole
from sightkit._base.parallel import limited_to
from sightkit._base.rows import CheckedRows, Rows
from sightkit.arrays.distances import Metric, check_pair

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

_NAMES = list(_native.core.KernelKind.__members__)
_FOR_HISTOGRAMS = ("chi2", "additive_chi2", "intersection", "hellinger")
_SCALED_BY_DISTANCE = {"laplacian": "manhattan", "chi2": "chi2"}
_SCALED_BY_VARIANCE = ("rbf", "poly", "sigmoid")
_SAMPLE_ROWS = 128


class Kernel(NamedTuple):
    name: str
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3

    def native(self) -> "_sightkit_core.Kernel":
        return _native.core.Kernel(
            getattr(_native.core.KernelKind, check_choice(self.name, "kernel", _NAMES)),
            check_number(self.gamma, "gamma", 0),
            check_number(self.coef0, "coef0"),
            check_whole(self.degree, "degree", 0),
        )


def needs_histograms(name: object) -> str:
    """The kernel's name if it is undefined for negative values, else ""."""
    return name if isinstance(name, str) and name in _FOR_HISTOGRAMS else ""


def resolve_gamma(gamma: float | str, kernel: str, data: CheckedRows) -> float:
    """The meanings of "auto" and "scale" are scikit-learn's for the kernels that its SVC has.

    For the others "scale" is one over the mean distance between rows, which is what makes those
    kernels independent of the data's unit.
    """
    rows = data.rows
    if not isinstance(gamma, str):
        return check_number(gamma, "gamma", 0)
    spread = 0.0
    if check_choice(gamma, "gamma", ["scale", "auto"]) == "auto":
        spread = rows.shape[1]
    elif kernel in _SCALED_BY_VARIANCE:
        spread = rows.shape[1] * _native.core.variance(rows)
    elif kernel in _SCALED_BY_DISTANCE and len(rows) > 1:
        size = min(len(rows), _SAMPLE_ROWS)
        sample = rows[[i * len(rows) // size for i in range(size)]]
        metric = Metric.named(_SCALED_BY_DISTANCE[kernel]).native()
        distances = _native.core.distance_matrix(metric, sample, sample, data.needs_float64)
        spread = distances.sum(dtype=float) / (size * (size - 1))
    return float(1 / spread) if spread else 1.0


def pairwise_kernels(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str = "linear",
    *,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1,
    n_jobs: int | None = None,
) -> Rows:
    """The kernel between each row of X and each row of Y, which is X if it is not given.

    The result is float32 for float32 or 16-bit data of ordinary magnitude, and otherwise float64.

    Parameters
    ----------
    metric : str
        "linear", "poly", "sigmoid", "rbf", "laplacian", "chi2" (exponential), "additive_chi2",
        "intersection" or "hellinger".
    gamma : float, optional
        As in scikit-learn, the default is 1 for "chi2" and otherwise one over the columns.
    degree, coef0
        Of "poly" and "sigmoid".
    n_jobs : int, optional
        The most threads to use.
    """
    name = "poly" if metric == "polynomial" else metric
    check_choice(name, "metric", [known for known in _NAMES if known != "precomputed"])
    x, y, precise = check_pair(X, Y, needs_histograms(name))
    if gamma is None:
        gamma = 1 if name == "chi2" else 1 / x.shape[1]
    with limited_to(n_jobs):
        return _native.core.kernel_matrix(
            Kernel(name, gamma, coef0, degree).native(), x, y, precise
        )
