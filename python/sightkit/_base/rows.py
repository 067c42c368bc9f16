"""Users' matrices as the core reads them: C-ordered uint8, float32 or float64, all finite."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit import _native

Rows: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int64]

# Beyond these magnitudes, squares and products leave the range of the type.
_SAFE_FLOAT32 = (1 / _native.core.SAFE_IN_FLOAT32, _native.core.SAFE_IN_FLOAT32)
_SAFE_FLOAT64 = (1e-140, 1e140)


class CheckedRows(NamedTuple):
    rows: Rows
    needs_float64: bool


def check_rows(
    values: ArrayLike, name: str, *, not_negative_for: str = "", allow_empty: bool = False
) -> CheckedRows:
    """Convert without loss, copying only if the type or the order requires it.

    `not_negative_for` names the metric or kernel, if it is one that is defined on histograms only.
    """
    rows = _numeric_matrix(values, name, allow_empty)
    if rows.dtype == np.uint8:
        return CheckedRows(rows, False)
    low, high = _native.core.value_range(rows)
    if low != low:
        row, column = _first(~np.isfinite(rows))
        kind = "NaN" if np.isnan(rows[row, column]) else "infinity"
        raise ValueError(f"{name} contains {kind} at row {row}, column {column}; it must be finite")
    if low < 0 and not_negative_for:
        row, column = _first(rows < 0)
        raise ValueError(
            f"Negative values in data passed to {not_negative_for!r}, which compares histograms: "
            f"{name} has {rows[row, column]:g} at row {row}, column {column}"
        )
    largest = max(-low, high)
    if largest and not _SAFE_FLOAT64[0] < largest < _SAFE_FLOAT64[1]:
        raise ValueError(
            f"{name} has values of magnitude {largest:.0e}, whose squares float64 cannot hold; "
            "rescale it"
        )
    is_safe = largest == 0 or _SAFE_FLOAT32[0] < largest < _SAFE_FLOAT32[1]
    return CheckedRows(rows, rows.dtype == np.float64 or not is_safe)


def check_same_width(rows: Rows, name: str, other: Rows, other_name: str) -> None:
    if rows.shape[1] != other.shape[1]:
        raise ValueError(
            f"{name} has {rows.shape[1]} columns but {other_name} has {other.shape[1]}; "
            "they must be the same"
        )


def check_weights(values: ArrayLike | None, count: int) -> Doubles:
    if values is None:
        return np.ones(count)
    weights = np.array(values, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but must be ({count},)")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError("sample_weight must be finite and not negative")
    if not weights.any():
        raise ValueError("sample_weight is zero for all samples; some weight must be positive")
    return weights


def _first(mask: NDArray[np.bool_]) -> tuple[int, int]:
    return divmod(int(mask.argmax()), int(mask.shape[1]))


def _numeric_matrix(values: Any, name: str, allow_empty: bool) -> Rows:
    is_plain = isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "biuf"
    if not is_plain or not values.size:
        from sklearn.utils import check_array  # Slow to import and to run, so for odd input only.

        for column in (
            values.select_dtypes("integer").values.T if hasattr(values, "select_dtypes") else ()
        ):
            _check_exact(column, name)  # Beside floats, they would be rounded unseen.
        values = check_array(
            values, ensure_all_finite=False, ensure_min_samples=not allow_empty, input_name=name
        )
    elif np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill them first")
    source = np.asarray(values)
    kind, size = source.dtype.kind, source.dtype.itemsize
    target: type = np.float64
    if size == 1 and kind in "bu":
        target = np.uint8
    elif kind in "iuf" and size <= (4 if kind == "f" else 2):
        target = np.float32
    rows: Rows = np.ascontiguousarray(source, dtype=target)
    _check_exact(source, name)
    return rows if rows.flags.aligned else rows.copy()


def _check_exact(values: Rows, name: str) -> None:
    is_wide = values.dtype.kind in "iu" and values.dtype.itemsize == 8 and values.size
    if is_wide and max(int(values.max()), -int(values.min())) >= 2**53:
        raise ValueError(f"{name} has integers of 2**53 or more, which float64 cannot hold exactly")
