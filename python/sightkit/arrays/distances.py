"""Metrics by name, and the matrix of all distances. cpp/sightkit/distance/metric.h defines them."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.checks import check_choice, check_number
from sightkit._base.parallel import limited_to
from sightkit._base.rows import CheckedRows, Doubles, Rows, check_rows, check_same_width

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_FOR_HISTOGRAMS = ("chi2", "intersection", "hellinger")
_KINDS = list(_native.core.MetricKind.__members__)


class Metric(NamedTuple):
    name: str
    p: float

    @classmethod
    def named(cls, name: str, p: float = 2) -> "Metric":
        name = _ALIASES.get(check_choice(name, "metric", [*_KINDS, *_ALIASES]), name)
        if name != "minkowski":
            return cls(name, 2)
        p = check_number(p, "p", 1, finite=False)
        return cls(_NAMED_POWERS.get(p, name), p)

    def native(self) -> "_sightkit_core.Metric":
        return _native.core.Metric(getattr(_native.core.MetricKind, self.name), self.p)

    @property
    def needs_histograms(self) -> str:
        """The name if the metric is undefined for negative values, else ""."""
        return self.name if self.name in _FOR_HISTOGRAMS else ""

    def check_type(self, values: ArrayLike, name: str) -> None:
        if self.name == "hamming_bits" and (dtype := np.asarray(values).dtype) not in ("u1", "?"):
            raise ValueError(
                f"'hamming_bits' needs uint8 rows, such as numpy.packbits gives; {name} is {dtype}"
            )


def check_pair(X: ArrayLike, Y: ArrayLike | None, not_negative_for: str) -> tuple[Rows, Rows, bool]:
    """The two matrices, and whether their results should be float64."""
    x = check_rows(X, "X", not_negative_for=not_negative_for)
    y = x if Y is None or Y is X else check_rows(Y, "Y", not_negative_for=not_negative_for)
    check_same_width(x.rows, "X", y.rows, "Y")
    return x.rows, y.rows, _is_precise(x, y)


def _is_precise(x: CheckedRows, y: CheckedRows) -> bool:
    return x.needs_float64 or y.needs_float64 or x.rows.dtype == y.rows.dtype == np.uint8


def products(rows: Rows, weights: Rows) -> Doubles:
    """`rows @ weights.T` in float64, without widening the rows as a whole."""
    metric = Metric.named("inner_product").native()
    return np.negative(
        _native.core.distance_matrix(metric, rows, np.ascontiguousarray(weights), True)
    )


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    p: float = 2,
    n_jobs: int | None = None,
) -> Rows:
    """The distance from each row of X to each row of Y, which is X if it is not given.

    The result is float32 for float32 or 16-bit data of ordinary magnitude, and otherwise float64.

    Parameters
    ----------
    metric : str
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "inner_product" (negated, so
        that less is nearer), "chi2", "intersection", "hellinger" or "hamming_bits".
    p : float
        The power of "minkowski", at least 1.
    n_jobs : int, optional
        The most threads to use.
    """
    chosen = Metric.named(metric, p)
    x, y, precise = check_pair(X, Y, chosen.needs_histograms)
    chosen.check_type(x, "X")
    chosen.check_type(y, "Y")
    with limited_to(n_jobs):
        distances = _native.core.distance_matrix(chosen.native(), x, y, precise)
    if x is y and chosen.name == "cosine":
        np.fill_diagonal(distances, 0)
    return distances
