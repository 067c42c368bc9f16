"""Base classes that give scikit-learn's contract, with a quicker check of plain arrays."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from sightkit._base.checks import check_names
from sightkit._base.rows import CheckedRows, Ids, check_rows


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Parameters go in the constructor, and all that `fit` learns goes in names that end in "_".

    Those two make up a saved model. What is derived from them, such as a C++ object, is built by
    `_derive` on first use and is neither saved nor pickled.
    """

    n_features_in_: int

    def _derive(self) -> Any:
        """Raises ValueError if the fitted attributes disagree with each other."""

    def _verify(self) -> None:
        """For a model from a file: `_derive`, and checks that a fit has no need of."""
        self._derived()

    def _derived(self) -> Any:
        cache = self._cache
        if not cache:
            cache.append(self._derive())
        return cache[0]

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name.endswith("_") and "_derived_cache" in self.__dict__:
                self._mark_fitted()  # What was derived from the old value is void.

    @property
    def _cache(self) -> list[Any]:
        try:
            return self.__dict__["_derived_cache"]  # type: ignore[no-any-return]
        except KeyError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _mark_fitted(self) -> None:
        self._derived_cache: list[Any] = []

    def _forget(self) -> None:
        """Drop an earlier fit, so that a failed one cannot leave a mixture of two."""
        for name in [*Estimator._fitted_attributes(self), "_derived_cache"]:
            self.__dict__.pop(name, None)

    def _fitted_attributes(self) -> dict[str, Any]:
        """What a saved model holds."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def __sklearn_is_fitted__(self) -> bool:
        return "_derived_cache" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_derived_cache" in state:
            state["_derived_cache"] = []
        return state

    def _check_X(self, X: ArrayLike, *, reset: bool, not_negative_for: str = "") -> CheckedRows:
        if reset:
            self._forget()
        else:
            _ = self._cache
        is_plain = isinstance(X, np.ndarray) and not hasattr(self, "feature_names_in_")
        if not is_plain:
            validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)
        checked = check_rows(X, "X", not_negative_for=not_negative_for)
        width = checked.rows.shape[1]
        if reset:
            self.n_features_in_ = width
        elif width != self.n_features_in_:
            raise ValueError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return checked


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    classes_: NDArray[Any]

    def _encode_labels(self, y: ArrayLike | None, count: int) -> Ids:
        """Set `classes_`, and return each sample's place in it."""
        self.classes_, codes = self._encode(y, count)
        if len(self.classes_) < 2:
            raise ValueError(
                "a classifier needs at least two classes, "
                f"but the data has one class, {self.classes_.tolist()[0]!r}"
            )
        return codes

    def _encode(self, y: ArrayLike | None, count: int) -> tuple[NDArray[Any], Ids]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        labels = np.asarray(y)
        if labels.ndim == 1 and (
            labels.dtype == object or (labels.dtype.kind == "U" and labels is not y)
        ):
            check_names(y, "label")
        if labels.ndim != 1 or labels.dtype.kind not in "biuU":
            labels = column_or_1d(y, warn=True)
            if labels.dtype.kind == "f" and not np.isfinite(labels).all():
                raise ValueError("y contains NaN or infinity; every sample needs a label")
            check_classification_targets(labels)
        if len(labels) != count:
            raise ValueError(f"there are {count} samples but {len(labels)} labels")
        classes, codes = np.unique(labels, return_inverse=True)
        return classes, codes.astype(np.int64, copy=False)


class Transformer(TransformerMixin, Estimator):  # type: ignore[misc]
    pass
