"""Puts features on the scale that a classifier assumes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import check_choice, check_number
from sightkit._base.estimators import Transformer
from sightkit._base.fitted import check_floats
from sightkit._base.rows import Rows

_METHODS = ("standard", "shares", "roots", "counts", "bytes")
_ROWS_AT_ONCE = 1024
_LARGEST_BYTE = 127


class FeatureScaler(Transformer):
    """The step between an `ImageClassifier`'s features and its classifier.

    Parameters
    ----------
    method : str
        "standard": columns get mean 0 and one variance, under which a typical row has length 1.
        "shares": each row of a histogram sums to 1. "roots": the square roots of those.
        "counts": one factor for all, under which a typical row's least entry counts as 1.
        "bytes": one factor for all, and rounded to int8.
    """

    def __init__(self, method: str = "standard") -> None:
        self.method = method

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        check_choice(self.method, "method", _METHODS)
        rows = self._check_X(X, reset=True).rows
        parts = np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))
        if self.method == "standard":
            self.centre_ = rows.mean(axis=0, dtype=float)
            spread = np.sqrt(
                sum(((part - self.centre_) ** 2).sum(axis=0) for part in parts) / len(rows)
            )
            varies = rows.max(axis=0) > rows.min(axis=0)
            self.factor_ = varies / np.where(varies, spread, 1) / np.sqrt(max(1, varies.sum()))
        elif self.method == "counts":
            least = np.concatenate([np.where(part > 0, part, np.inf).min(axis=1) for part in parts])
            self.factor_ = 1 / np.median(least[np.isfinite(least)]) if rows.any() else 1.0
        elif self.method == "bytes":
            # Rare large values are clipped rather than have rounding drown the usual ones.
            step = min(np.abs(rows).max() / _LARGEST_BYTE, np.sqrt(np.mean(rows**2)) / 2)
            self.factor_ = float(1 / step) if step > 0 else 1.0
        self._mark_fitted()
        return self

    def transform(self, X: ArrayLike) -> Rows:
        rows = self._check_X(X, reset=False).rows
        if self.method == "bytes":
            return np.array(
                [
                    np.rint(row * self.factor_).clip(-_LARGEST_BYTE, _LARGEST_BYTE).astype("i1")
                    for row in rows
                ]
            )
        result = np.empty(rows.shape, np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part, out = rows[first : first + _ROWS_AT_ONCE], result[first : first + _ROWS_AT_ONCE]
            if self.method == "standard":
                np.multiply(part - self.centre_, self.factor_, out=out)
            elif self.method == "counts":
                np.multiply(part, self.factor_, out=out)
            else:
                totals = part.sum(axis=1, keepdims=True)
                np.divide(part, np.where(totals > 0, totals, 1), out=out)
        return np.sqrt(result, out=result) if self.method == "roots" else result

    def _verify(self) -> None:
        if check_choice(self.method, "method", _METHODS) == "standard":
            check_floats(self.centre_, "centre_", self.n_features_in_)
            check_floats(self.factor_, "factor_", self.n_features_in_)
        elif self.method in ("counts", "bytes"):
            check_number(self.factor_, "factor_")
