"""Checks of single arguments. Each error names the argument, what it is and what it must be."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def check_whole(value: Any, name: str, low: int, high: int = 2**31 - 1) -> int:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def check_number(
    value: Any, name: str, low: float = -math.inf, *, above: bool = False, finite: bool = True
) -> float:
    """A real number that is at least `low`, or more than it if `above`."""
    number = float(value) if isinstance(value, float | Real) else math.nan
    if not (number > low if above else number >= low) or (finite and math.isinf(number)):
        bound = "" if low == -math.inf else f" {'above' if above else 'of at least'} {low:g}"
        raise ValueError(f"{name} must be a {'finite ' * finite}number{bound}, not {value!r}")
    return number


def check_share(value: Any, name: str, *, above: bool = False) -> float:
    """A number from 0 to 1, or more than 0 if `above`."""
    if (share := check_number(value, name, 0, above=above)) > 1:
        raise ValueError(f"{name} must be at most 1, not {value!r}")
    return share


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_seed(value: Seed) -> np.random.Generator:
    """A generator for `random_state`. None draws on NumPy's global state, as in scikit-learn."""
    if value is None:
        value = int(np.random.randint(2**31))  # noqa: NPY002
    elif isinstance(value, np.random.RandomState):
        value = int(value.randint(2**31))
    elif not isinstance(value, np.random.Generator):
        value = check_whole(value, "random_state", 0, 2**64 - 1)
    return np.random.default_rng(value)


def check_names(values: Any, what: str) -> None:
    """NumPy would turn a missing value, or a number among words, into one more word."""
    items = list(values)
    kinds = {issubclass(kind, str) for kind in set(map(type, items))}
    if kinds == {True}:
        return
    for position, item in enumerate(items):
        if (
            item is None
            or type(item).__name__ == "NAType"
            or (isinstance(item, Real) and item != item)
        ):
            raise ValueError(f"{what} {position} is missing (NaN or None)")
    if len(kinds) > 1:
        raise ValueError(f"each {what} must be text, or each a number, but they are mixed")
