"""Checks of fitted attributes, which may have come from a damaged file."""

from typing import Any

import numpy as np


def check_shape(value: Any, name: str, *shape: int | None) -> None:
    """An array with these lengths, where None is any."""
    found = value.shape if isinstance(value, np.ndarray) else None
    if (
        found is None
        or len(found) != len(shape)
        or any(wanted not in (None, length) for wanted, length in zip(shape, found, strict=True))
    ):
        wanted = " × ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must be an array of {wanted}, not {found or type(value)}")


def check_floats(value: Any, name: str, *shape: int | None, above: float = -np.inf) -> None:
    check_shape(value, name, *shape)
    if value.dtype.char not in "fd" or not ((value > above) & (value < np.inf)).all():
        bound = "" if above == -np.inf else f" above {above:g}"
        raise ValueError(f"{name} must hold finite floats{bound}")


def check_indices(value: Any, name: str, *shape: int | None, below: int) -> None:
    check_shape(value, name, *shape)
    if value.dtype.kind != "i" or not ((value >= 0) & (value < below)).all():
        raise ValueError(f"{name} must hold whole numbers from 0 and below {below}")
